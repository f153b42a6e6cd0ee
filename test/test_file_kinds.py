"""Every reader names a recognisable file of another kind, and its own damaged file by the fault."""

import shutil
import warnings
import zipfile
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from modesuite_ros.cli.main import app
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import load_contract
from modesuite_ros.file_kinds import identify_file
from modesuite_ros.mocap.calibration import load_calibration
from modesuite_ros.mocap.motive_csv import read_take
from modesuite_ros.policy import load_policy
from modesuite_ros.policy.importing import import_policy
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.site import load_site
from modesuite_ros.tasks import load_task
from modesuite_ros.vision.demo import load_demos
from modesuite_ros.vision.training.recipe import load_recipe

STORED = Path(__file__).parent / 'formats' / 'v1'
READERS = {
    'a task file': load_task,
    'a site file': load_site,
    'an evaluation contract': load_contract,
    'an interface file': load_interface,
    'a calibration': load_calibration,
    'a training recipe': load_recipe,
    'an ONNX policy': load_policy,
    'a torch checkpoint': lambda path: import_policy(path, None, None, path.parent / 'new.onnx'),
    'a CSV export from Motive': read_take,
    'a demonstration': lambda path: load_demos([path]),
    'a ROS 2 bag': lambda path: CliRunner().invoke(
        app, ['replay', str(path)], catch_exceptions=False
    ),
}


@pytest.fixture(scope='module')
def files(tmp_path_factory):
    directory = tmp_path_factory.mktemp('files')
    torch.save({'model': {}}, directory / 'run.pth')
    # The members of torch.jit.save's archive, which current torch releases cannot write.
    with zipfile.ZipFile(directory / 'policy.pt', 'w') as archive:
        for name in ('data.pkl', 'constants.pkl', 'version'):
            archive.writestr(f'policy/{name}', '3')
    (directory / 'take.csv').write_text('Format Version,1.23,Length Units,Meters\n')
    (directory / 'take.tak').write_bytes(bytes(range(256)))
    (directory / 'pointer.onnx').write_text('version https://git-lfs.github.com/spec/v1\n')
    stored = {
        'a task file': 'state_task.yaml',
        'a site file': 'site.yaml',
        'an evaluation contract': 'contract.yaml',
        'an interface file': 'interface.yaml',
        'a calibration': 'calibration.yaml',
        'a training recipe': 'recipe.yaml',
        'an evaluation manifest': 'evaluation/evaluation_manifest.json',
        'an ONNX policy': 'state_policy.onnx',
        'a demonstration': 'demos/*.npz',
        'a ROS 2 bag': 'state_bag/*/*.mcap',
    }
    return {
        **{kind: Path(shutil.copy(*STORED.glob(name), directory)) for kind, name in stored.items()},
        'a torch checkpoint': directory / 'run.pth',
        'a TorchScript export': directory / 'policy.pt',
        'a CSV export from Motive': directory / 'take.csv',
        "a take in Motive's binary format": directory / 'take.tak',
        'a Git LFS pointer': directory / 'pointer.onnx',
    }


@pytest.mark.parametrize('expected', READERS)
def test_each_reader_names_every_other_kind(files, expected):
    for kind, path in files.items():
        if kind == expected or (kind, expected) == ('an ONNX policy', 'a torch checkpoint'):
            continue
        with warnings.catch_warnings(), pytest.raises(ModesuiteError, match=f'{path} is {kind}'):
            warnings.simplefilter('error', UserWarning)
            READERS[expected](path)


def test_a_bag_directory_is_named():
    with pytest.raises(ModesuiteError, match='is a ROS 2 bag, not a CSV export'):
        read_take(next(STORED.glob('state_bag/*')))


def test_a_stray_key_of_another_kind_is_reported_as_a_key(tmp_path):
    (path := tmp_path / 'task.yaml').write_text(
        (STORED / 'state_task.yaml').read_text() + 'spot: 1'
    )
    with pytest.raises(ModesuiteError, match="unknown key 'spot'"):
        load_task(path)


@given(st.sampled_from([b'', b'PK\x03\x04', b'a: [', b'? ']), st.binary(max_size=40))
def test_arbitrary_bytes_raise_nothing(tmp_path_factory, prefix, content):
    (path := tmp_path_factory.getbasetemp() / 'arbitrary').write_bytes(prefix + b'\x00' + content)
    assert identify_file(path) is None
