import sys
from dataclasses import make_dataclass

import pytest
import yaml

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task
from sim_bridge.isaac import check_ready, install
from sim_bridge.isaac.mapping import match_joints
from sim_bridge.isaac.modesuite_isaac.misfit import MappingError
from sim_bridge.isaac.modesuite_isaac.worker import change

EXAMPLE = yaml.safe_load((SHARE / 'config/isaac/example.yaml').read_text())


@pytest.fixture(autouse=True)
def no_install(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_DATA_HOME', str(tmp_path / 'data'))


def ready(folder, /, **changes):
    (folder / 'mine.yaml').write_text(
        yaml.safe_dump(EXAMPLE | {'python': sys.executable} | changes)
    )
    return check_ready(load_task('place'), folder / 'mine.yaml')


@pytest.mark.parametrize(
    ('changes', 'cause'),
    [
        ({'markers': [1, 2, 3]}, 'markers: .* has 4, and 3 are given'),
        ({'joints': {'elbow': 'a'}}, "joints: Spot has no joint 'elbow'"),
        ({'joints': {'arm0_sh0': 'arm0_sh1'}}, "joints: 'arm0_sh1' stands for two"),
        ({'base': {'scale': [1, 0, 1]}}, 'base.scale: it cannot be 0'),
        ({'base': {'scale': [1, 1, 1], 'actions': [0, 0, 1]}}, 'base.actions: .* an action each'),
        ({'python': './absent -p'}, 'python: there is no program .*absent'),
        ({'python': '"python'}, 'python: a quotation'),
        ({'device': 'gpu'}, "device: there is no device 'gpu'"),
        ({'step_timeout_s': 9_999_999}, 'step_timeout_s: .* 86400'),
        ({'folder': 'absent'}, 'folder: there is no folder'),
        ({'gymid': 'a'}, "unknown key 'gymid'; use gym_id"),
    ],
)
def test_a_bad_field_is_named(tmp_path, changes, cause):
    with pytest.raises(ModesuiteError, match=f'mine.yaml: {cause}'):
        ready(tmp_path, **changes)


@pytest.mark.parametrize('typed', ['"./my lab/python" -p', 'my lab/python', '~/my lab/python'])
def test_paths_are_relative_to_the_file_and_may_hold_spaces(tmp_path, monkeypatch, typed):
    monkeypatch.setenv('HOME', str(tmp_path))
    (tmp_path / 'my lab').mkdir()
    (tmp_path / 'my lab/python').symlink_to(sys.executable)
    mapping = ready(tmp_path, python=typed, folder='my lab')
    assert mapping.folder == tmp_path / 'my lab'
    assert mapping.command() == [str(tmp_path / 'my lab/python'), *['-p'] * typed.endswith('-p')]


@pytest.mark.parametrize('typed', ['sim.dt: 0.005', 'sim.dt: 5e-3', 'sim: {dt: 0.005}'])
def test_a_change_to_the_config_reads_the_same_however_it_is_typed(typed):
    sim = make_dataclass('SimulationCfg', ['dt', 'device'])(0.01, 'cpu')
    cfg = make_dataclass('EnvCfg', ['sim'])(sim)
    change(cfg, *yaml.safe_load(typed).popitem())
    assert vars(cfg.sim) == {'dt': 0.005, 'device': 'cpu'}
    with pytest.raises(MappingError, match=r'config\.sim\.dt: give a number'):
        change(cfg, 'sim.dt', '5 ms')
    with pytest.raises(MappingError, match=r'config\.sim\.devise: .* use device'):
        change(cfg, 'sim', {'devise': 'cpu'})


def test_legs_and_gripper_may_be_absent_but_no_joint_of_the_arm(tmp_path):
    mapping, arm = ready(tmp_path), list(EXAMPLE['joints'].values())[:6]
    with pytest.raises(MappingError, match=r"joints\.arm0_f1x: there is no 'arm_f1x'"):
        match_joints(mapping, arm)
    plain, arm = ready(tmp_path, joints={}), list(EXAMPLE['joints'])[:6]
    assert match_joints(plain, arm[::-1]) == dict(zip(arm, range(5, -1, -1), strict=True))
    with pytest.raises(MappingError, match=r"no 'arm0_el0'; use arm_el0"):
        match_joints(plain, [name.replace('arm0_el0', 'arm_el0') for name in arm])


def test_a_missing_install_and_a_cloth_task_are_named():
    with pytest.raises(ModesuiteError, match='run modesuite isaac install'):
        check_ready(load_task('place'))
    with pytest.raises(ModesuiteError, match='takes rods and belts'):
        check_ready(load_task('curtain'))


def test_an_install_needs_conda_and_counts_only_once_it_is_whole(tmp_path, monkeypatch):
    monkeypatch.setenv('PATH', str(tmp_path))
    with pytest.raises(ModesuiteError, match='install micromamba'):
        install.install()
    manager = tmp_path / 'conda'
    script = '#!/bin/sh\n/bin/mkdir -p "$3/bin"; /bin/ln -s /bin/{} "$3/bin/python"'
    manager.write_text(script.format('false'))
    manager.chmod(0o755)
    with pytest.raises(ModesuiteError, match='Installing Warp and Newton failed'):
        install.install()
    assert not install.is_installed()
    manager.write_text(script.format('true'))
    folder = install.install()
    manager.unlink()
    assert install.install() == folder == tmp_path / 'data/modesuite/isaac'
