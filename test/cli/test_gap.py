import json

import numpy as np
import pytest
from matplotlib.image import imsave
from PIL import Image
from typer.testing import CliRunner

from modesuite_ros.cli.main import app
from modesuite_ros.state import View
from modesuite_ros.vision.demo import Demo


def gap(*arguments):
    return CliRunner().invoke(app, ['gap', *map(str, arguments)])


def blocks(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return coarse.repeat(20, 0).repeat(20, 1)


def test_another_kind_of_picture_has_a_gap_and_the_same_kind_none(tmp_path):
    for episode in range(2):
        views = tuple(View.of(0, blocks((episode, number))) for number in range(5))
        Demo('curtain', 'scripted', '', views, np.zeros((5, 7))).save(tmp_path / f'a/{episode}.npz')
    found = {}
    for name, draw in (('same', blocks), ('other', lambda seed: blocks(seed)[::20].repeat(30, 1))):
        (tmp_path / name).mkdir()
        for number in range(5):
            Image.fromarray(draw(number + 9)).save(tmp_path / name / f'{number}.jpg', quality=90)
        result = gap(tmp_path / 'a', tmp_path / name, '-o', tmp_path / f'{name}.png', '--json')
        found[name] = json.loads(result.stdout)
        assert Image.open(found[name]['plot']).size == (1200, 840)
    assert found['same']['gap'] == pytest.approx(1, abs=0.3)
    assert found['other']['gap'] > 2
    assert (found['other']['outside'], found['other']['images']) == (1, [10, 5])


@pytest.mark.parametrize(
    ('options', 'words'),
    [('-o gap.txt', 'end its name in .png'), ('--policy place_ppo', 'no image'), ('', 'no images')],
)
def test_bad_arguments_are_named(options, words):
    assert words in str(gap('absent', 'absent', *options.split()).exception)


@pytest.mark.parametrize(
    ('name', 'message'), [('photo', 'already exists'), ('a/0', 'input images')]
)
def test_the_plot_replaces_no_photo_and_no_input(tmp_path, name, message):
    (tmp_path / 'a').mkdir()
    Image.fromarray(blocks(0)).save(tmp_path / 'photo.png')
    for number in range(5):
        imsave(tmp_path / 'a' / f'{number}.png', blocks(number))
    output = tmp_path / f'{name}.png'
    expected = output.read_bytes()
    result = gap(tmp_path / 'a', tmp_path / 'a', '-o', output)
    assert output.read_bytes() == expected
    assert message in str(result.exception)
