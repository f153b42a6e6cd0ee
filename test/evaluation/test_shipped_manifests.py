"""When one of these fails, docs/evaluation.md gives the command that writes the manifests anew."""

import pytest
import yaml
from evidence import modesuite, write_contract

from modesuite_ros.evaluation.contract import find_contract
from modesuite_ros.evaluation.manifest import read_manifest
from modesuite_ros.evaluation.promoted import find_promoted
from modesuite_ros.evaluation.promotion import permit
from modesuite_ros.evaluation.qualification import find_unmet_requirement
from modesuite_ros.evaluation.subject import load_subject
from modesuite_ros.share import SHARE

POLICIES = sorted((SHARE / 'policies').glob('*.onnx'))
CONTRACTS = sorted((SHARE / 'config' / 'contracts').glob('*.yaml'))


@pytest.mark.parametrize('policy', POLICIES, ids=lambda path: path.stem)
def test_each_policy_has_a_manifest_that_fits_it_and_its_contract(policy):
    subject, folder = load_subject(policy.stem), policy.parent / 'evaluations' / policy.stem
    assert subject.files[subject.contract.candidate[0]] == policy
    assert modesuite('evaluate', policy.stem, '--check', '-o', folder).exit_code == 0
    [manifest] = map(read_manifest, find_promoted(folder))
    assert 'not run' not in manifest.stages.values()
    is_accepted = manifest.decision == 'subsystem_accepted'
    speed = 0.5 if is_accepted and 'site_speed' in manifest.stages else 0.3
    assert permit(policy, subject.task, 'a site').speed == speed
    assert speed == 0.5 or subject.task.camera


@pytest.mark.parametrize('path', CONTRACTS, ids=lambda path: path.stem)
def test_each_contract_can_be_run(path):
    assert load_subject(path.stem).contract.name == path.stem


@pytest.mark.parametrize('name', ['place_lab', 'drag_lab', 'curtain_lab'])
def test_each_lab_contract_can_earn_speed(name):
    assert find_unmet_requirement(load_subject(name).contract) is None


def test_a_manifest_still_fits_when_the_scenarios_are_listed_in_another_order(tmp_path):
    values = yaml.safe_load(find_contract('place_ppo').read_text())
    values['scenarios'] = dict(reversed(values['scenarios'].items()))
    contract, folder = write_contract(tmp_path, **values), SHARE / 'policies/evaluations/place_ppo'
    assert modesuite('evaluate', contract, '--check', '--strict', '-o', folder).exit_code == 0
