import json
import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import BitImageProcessorPil
from vision.scenes import tiny_model

from benchmarks.image_encoder import photograph, reference
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.vision.encoder import Encoder, EncoderSettings, fit_image

PHOTO = photograph()


def cosines(ours, theirs):
    return (ours * theirs).sum(-1) / np.linalg.norm(ours, axis=-1) / np.linalg.norm(theirs, axis=-1)


def in_a_new_process(settings, home, **variables):
    script = f"""
import sys
sys.addaudithook(lambda event, _: event == 'socket.connect' and print('connected', flush=True))
from modesuite_ros.vision.encoder import Encoder, EncoderSettings
print(Encoder(EncoderSettings(**{settings})).width, *sys.modules)
"""
    variables |= {'HOME': str(home), 'PYTHONPATH': os.pathsep.join(sys.path)}
    return subprocess.run(
        [sys.executable, '-c', script], env=variables, capture_output=True, text=True
    )


def test_the_published_model_gives_what_transformers_gives():
    encoder = Encoder()
    theirs = reference('facebook/dinov2-small')(fit_image(PHOTO, encoder.settings))
    assert cosines(encoder(PHOTO), theirs[0]) > 0.999


@pytest.mark.parametrize(
    ('size', 'grid'), [((70, 42), None), ((70, 42), (5, 3)), ((98, 70), (3, 2)), ((56, 56), (1, 1))]
)
def test_every_size_and_grid_agrees_with_transformers(tmp_path, size, grid):
    settings = EncoderSettings(model=tiny_model(tmp_path), size=size, fit='squash', grid=grid)
    tokens = reference(settings.model)(np.asarray(Image.fromarray(PHOTO).resize(size)))
    wanted = tokens[0]
    if grid:
        patches = torch.tensor(tokens[1:].T).reshape(-1, size[1] // 14, size[0] // 14)
        cells = torch.nn.functional.adaptive_avg_pool2d(patches, grid[::-1])
        wanted = np.append(wanted, cells.flatten(1).T.numpy())
    assert Encoder(settings, bfloat16=False)(PHOTO) == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize('size', [(640, 480), (320, 180), (333, 517)])
def test_the_default_crop_is_that_of_transformers(size):
    image = Image.fromarray(PHOTO).resize(size)
    processor = BitImageProcessorPil(
        size={'shortest_edge': 256}, do_rescale=False, do_normalize=False
    )
    theirs = np.asarray(processor(image)['pixel_values'][0]).transpose(1, 2, 0)
    np.testing.assert_array_equal(fit_image(np.asarray(image), EncoderSettings()), theirs)


def test_cached_weights_need_no_network_and_nothing_reports_home(tmp_path):
    repository = tmp_path / '.cache/huggingface/hub/models--lab--dino'
    tiny_model(repository / 'snapshots' / ('a' * 40))
    (repository / 'refs').mkdir()
    (repository / 'refs' / 'main').write_text('a' * 40)
    for exported in (False, True):
        result = in_a_new_process({'model': 'lab/dino'}, tmp_path, HF_ENDPOINT='http://127.0.0.1:0')
        width, *loaded = result.stdout.split()
        assert width == '32', result.stderr
        assert not {'connected', 'torch', 'openvino_telemetry'} & set(loaded)
        assert ('onnx' in loaded) != exported
    assert {path.name for path in tmp_path.iterdir()} == {'.cache'}
    assert {path.name for path in tmp_path.glob('.cache/*')} == {'huggingface', 'modesuite_ros'}


@pytest.mark.parametrize('silent', [False, True])
def test_absent_weights_with_no_network_are_named(tmp_path, silent):
    with socket.socket() as hub:
        hub.bind(('127.0.0.1', 0))
        if silent:
            hub.listen()
        result = in_a_new_process(
            {}, tmp_path, HF_ENDPOINT='http://{}:{}'.format(*hub.getsockname())
        )
    assert "'facebook/dinov2-small' are not on this computer" in result.stderr
    assert result.stdout.count('connected') == 1


def test_a_folder_stands_in_for_a_name_only_if_its_weights_are_the_same(tmp_path, monkeypatch):
    trained = Encoder(EncoderSettings(model=tiny_model(tmp_path / 'first'), size=(28, 28)))
    shutil.move(tmp_path / 'first', tmp_path / 'moved')
    with pytest.raises(ModesuiteError, match='set MODESUITE_DINOV2 to a folder'):
        Encoder(trained.settings)
    monkeypatch.setenv('MODESUITE_DINOV2', str(tmp_path / 'moved'))
    np.testing.assert_array_equal(Encoder(trained.settings)(PHOTO), trained(PHOTO))
    monkeypatch.setenv('MODESUITE_DINOV2', tiny_model(tmp_path / 'other', seed=1))
    with pytest.raises(ModesuiteError, match=f'trained with {trained.settings.sha256[:12]}'):
        Encoder(trained.settings)


@pytest.mark.parametrize(
    ('name', 'content', 'words'),
    [
        ('model.safetensors', 'version https://git-lfs', 'not hold a whole DINOv2'),
        ('config.json', '{', 'not hold a whole DINOv2'),
        ('config.json', json.dumps({'model_type': 'vit'}), 'another model'),
    ],
)
def test_a_wrong_folder_is_named(tmp_path, name, content, words):
    model = tiny_model(tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(ModesuiteError, match=words):
        Encoder(EncoderSettings(model=model))


def test_wrong_sizes_pixels_and_a_damaged_export_are_named(tmp_path):
    model = tiny_model(tmp_path)
    with pytest.raises(ModesuiteError, match='multiples of 14'):
        Encoder(EncoderSettings(model=model, size=(30, 28)))
    encoder = Encoder(EncoderSettings(model=model, size=(14, 28)))
    with pytest.raises(ModesuiteError, match='uint8 pixels'):
        encoder(PHOTO / 255)
    encoder.path.write_bytes(encoder.path.read_bytes()[:999])
    with pytest.raises(ModesuiteError, match='damaged: delete it'):
        Encoder(encoder.settings)
