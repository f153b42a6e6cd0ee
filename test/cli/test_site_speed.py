"""From `modesuite evaluate` on the real simulator to the speed and the checks of a site launch."""

import csv
import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
import yaml
from evidence import modesuite, write_contract
from rig import scripted_policy

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest
from modesuite_ros.graph import Graph, Options
from modesuite_ros.mocap.calibration import Calibration, save_calibration
from modesuite_ros.tasks import load_task
from sim_bridge.lab import VirtualLab

SITE = {'spot': {'host': '127.0.0.1'}, 'mocap': {'host': '127.0.0.1', 'body_id': 1}, 'camera': {}}
RESIDUALS = {'landmark_rms_mm': 0.4, 'posture_rms_mm': 0.6}
GATES = [{'metric': 'success', 'of': 'mean', 'min': 0.8}, {'metric': 'collided', 'max': 0}]
PLUGIN = """
import numpy as np
from modesuite_ros.tasks import Check, success_check

@success_check('body_faster_than')
class BodyFasterThan(Check):
    min_m_s: float

    def shortfall(self, task, scene, before):
        step_m = np.linalg.norm(scene.base_position - before.base_position, axis=-1)
        return self.min_m_s / task.rate_hz - step_m
"""


def write_site(directory, residuals=RESIDUALS, **values):
    if residuals is not None:
        save_calibration(Calibration(residuals=residuals), directory / 'calibration.yaml')
        values['calibration'] = 'calibration.yaml'
    path = directory / 'site.yaml'
    path.write_text(yaml.safe_dump(SITE | values))
    return path


def prepare_run(site, task='place', **options):
    """Return the configuration that launch would give its nodes. Nothing is started."""
    namespace, record = f'evidence{os.getpid()}', site.parent / 'runs'
    options = Options(task=str(task), site=site, namespace=namespace, record=record, **options)
    with closing(Graph(options)) as graph:
        return graph.run


def get_launch_speed(directory):
    return prepare_run(write_site(directory), directory / 'task.yaml').speed


def write_project(directory, min_m_s):
    """The policy walks at its speed limit of 0.5 m/s, and succeeds above `min_m_s`."""
    scripted_policy(directory / 'walk.onnx', [1] + [0] * 8)
    (directory / 'plugin.py').write_text(PLUGIN)
    rule = {'hold_s': 0, 'needs': [{'check': 'body_faster_than', 'min_m_s': min_m_s}]}
    task = load_task('place').model_dump(mode='json') | {
        'plugins': ['plugin.py'],
        'policy': 'walk.onnx',
        'episode_s': 1,
        'success': {'default': 'speed', 'rules': {'speed': rule}},
    }
    (directory / 'task.yaml').write_text(yaml.safe_dump(task))


def evaluate(*options, **values):
    """Evaluate in the working directory, with the default output directory."""
    defaults = {'task': 'task.yaml', 'candidate': 'walk.onnx', 'episodes': 20, 'gates': GATES}
    contract = write_contract(Path.cwd(), **defaults | values)
    assert modesuite('evaluate', contract, '--workers', 1, *options).exit_code == 0
    return read_manifest(Path('evaluations', contract.stem, FILE_NAME))


@pytest.fixture(scope='module')
def evaluated_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp('evaluated')
    write_project(directory, min_m_s=0.15)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        assert evaluate().decision == 'subsystem_accepted'
    return directory


@pytest.fixture
def project(evaluated_directory, tmp_path, monkeypatch):
    """A policy's directory, in which it has passed a contract but has not been promoted."""
    shutil.copytree(evaluated_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_only_promote_raises_the_speed_and_later_output_does_not_lower_it(project):
    assert get_launch_speed(project) == 0.3
    evaluate('--check', '--promote')
    assert get_launch_speed(project) == 0.5
    assert evaluate('--fresh', '--until', 'smoke').decision == 'candidate'
    assert get_launch_speed(project) == 0.5


def test_an_edited_plugin_invalidates_the_acceptance_and_the_journal(project):
    evaluate('--check', '--promote')
    (project / 'plugin.py').write_text(PLUGIN.replace('- step_m', '- 9 * step_m'))
    assert get_launch_speed(project) == 0.3
    for options in (['--check'], []):
        with pytest.raises(ModesuiteError, match='before a plugin changed'):
            evaluate(*options)


def test_the_report_lists_the_episodes_at_site_speed_separately(project):
    modesuite('report', 'evaluations')
    full, half = csv.DictReader(Path('report/report.csv').read_text().splitlines())
    assert (full['evidence'], full['count']) == ('MuJoCo simulation', '20')
    assert (half['evidence'], half['count']) == ('MuJoCo simulation at 50% speed', '20')
    html = Path('report/report.html').read_text()
    assert 'Gates of the matrix stage' in html and 'Gates of the site_speed stage' in html


def test_a_policy_that_fails_only_at_half_speed_does_not_earn_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path, min_m_s=0.38)
    manifest = evaluate('--promote')
    assert manifest.stages['matrix'] == 'passed'
    assert get_launch_speed(tmp_path) == 0.3
    assert (manifest.stages['site_speed'], manifest.decision) == ('failed', 'rejected')
    rows = [row for row in manifest.episodes if row.stage == 'site_speed']
    assert [row.metrics['seconds'] for row in rows] == pytest.approx([2] * 20, abs=0.2)
    assert max(row.metrics['max_base_speed_m_s'] for row in rows) < 0.3

    gates, horizons = [{'metric': 'steps', 'min': 1}], {'full_s': 1}
    trivial = evaluate('--promote', name='trivial', episodes=1, gates=gates, horizons=horizons)
    assert trivial.decision == 'subsystem_accepted'
    assert get_launch_speed(tmp_path) == 0.3


@pytest.mark.parametrize(
    ('residuals', 'remedy'),
    [
        (None, 'run modesuite calibrate, and name its file'),
        ({}, 'run modesuite calibrate, and name its file'),
        ({'landmark_rms_mm': 0.4}, 'run modesuite calibrate --only body'),
        ({'posture_rms_mm': 0.6}, 'run modesuite calibrate --only frame'),
    ],
)
def test_a_mocap_policy_needs_a_complete_calibration_except_in_shadow(tmp_path, residuals, remedy):
    site = write_site(tmp_path, residuals)
    for options in ({}, {'full_speed': 'a test'}):
        with pytest.raises(ModesuiteError, match=rf'site\.yaml: calibration: .*{remedy}'):
            prepare_run(site, **options)
    assert prepare_run(site, shadow=True).shadow
    assert prepare_run(site, demonstrate=True).policy is None


def test_the_virtual_lab_writes_a_calibrated_site(tmp_path):
    with VirtualLab(load_task('place'), tmp_path) as lab:
        run = prepare_run(lab.site_file)
    assert (run.speed, run.calibration.missing_steps) == (0.5, [])
    assert run.site_sha256 == run.calibration.sha256


def test_image_sites_need_no_calibration_and_have_distinct_digests(tmp_path, monkeypatch):
    def get_digest(name, **values):
        (tmp_path / name).mkdir(exist_ok=True)
        site = write_site(tmp_path / name, None, **values)
        return prepare_run(site, 'curtain', demonstrate=True).site_sha256

    digests = [get_digest('a'), get_digest('b'), get_digest('a', camera={'serial': '123'})]
    assert get_digest('a', connect_timeout_s=9) == digests[0]
    monkeypatch.setattr('socket.gethostname', lambda: 'another-computer')
    assert len({*digests, get_digest('a'), Calibration().digest()}) == 5
    assert prepare_run(tmp_path / 'a' / 'site.yaml', 'curtain').policy.stem.startswith('curtain')
