"""The shipped image policies, with the real encoder. benchmarks/cloth.py runs more episodes."""

from contextlib import closing

import pytest

from benchmarks.cloth import FAULTS, SHIPPED, time_to_hold
from modesuite_ros.evaluation.contract import SEED_STRIDE
from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest
from modesuite_ros.policy import load_policy, make_runner
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task
from sim_bridge.cloth import ClothWorld
from sim_bridge.fast import FastRun


@pytest.fixture(scope='module', params=SHIPPED)
def shipped(request):
    task = load_task(request.param.split('_')[0])
    with closing(ClothWorld(task)) as world:
        yield make_runner(load_policy(request.param), task), world


def test_it_succeeds_from_starts_that_were_never_demonstrated(shipped):
    """The manifest has the sample size. A live episode shows that it describes today's code."""
    runner, world = shipped
    name = runner.policy.path.stem
    manifest = read_manifest(SHARE / 'policies' / 'evaluations' / name / FILE_NAME)
    assert manifest.binding.policy_sha256[name] == runner.policy.sha256
    rows = [row for row in manifest.episodes if row.key[:3] == ('matrix', name, 'nominal')]
    successes = [row for row in rows if row.metrics['success']]
    assert len(rows) >= 40
    assert len(successes) >= 0.85 * len(rows)

    def reproduces(row):
        episode = FastRun(world, runner, SEED_STRIDE * row.seed + row.episode).play()
        return episode.success and episode.steps == pytest.approx(row.metrics['steps'], rel=0.1)

    # Processors round the encoder differently, so one episode may diverge.
    assert any(map(reproduces, successes[:2]))


@pytest.mark.parametrize('fault', FAULTS)
def test_it_holds_within_half_a_second(shipped, fault):
    assert time_to_hold(*shipped, fault, seed=1) <= 0.5


def test_the_policies_are_small_and_each_task_names_one():
    files = [path for path in (SHARE / 'policies').rglob('*') if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 40e6
    assert all(load_task(name.split('_')[0]).policy in SHIPPED for name in SHIPPED)
