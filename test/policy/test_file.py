import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from policy.samples import make_policy, make_robot, make_scene

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.policy import PolicyRunner, load_policy
from modesuite_ros.tasks import load_task

GRU = {'name': 'gru', 'units': 6, 'layers': 1}


@pytest.fixture(scope='module')
def policy(tmp_path_factory):
    return make_policy(tmp_path_factory.mktemp('policy'), 'native', 47, rnn=GRU)


def saved(model, folder):
    onnx.save(model, folder / 'changed.onnx')
    return folder / 'changed.onnx'


def with_manifest(policy, folder, change):
    model = onnx.load(policy.path)
    manifest = json.loads(model.metadata_props[0].value)
    change(manifest)
    model.metadata_props[0].value = json.dumps(manifest)
    return saved(model, folder)


def test_changed_weights_fail_the_test_vectors(policy, tmp_path):
    model = onnx.load(policy.path)
    tensor = next(tensor for tensor in model.graph.initializer if tensor.dims == [9, 6])
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * 1.01, tensor.name))
    with pytest.raises(ModesuiteError, match='misses its own test vectors'):
        load_policy(saved(model, tmp_path))


def test_a_file_that_is_no_policy_says_what_to_do(policy, tmp_path):
    model = onnx.load(policy.path)
    del model.metadata_props[:]
    with pytest.raises(ModesuiteError, match='bare ONNX network'):
        load_policy(saved(model, tmp_path))
    with pytest.raises(ModesuiteError, match='format 2'):
        load_policy(with_manifest(policy, tmp_path, lambda manifest: manifest.update(format=2)))
    for size in (0, 500):
        (tmp_path / 'cut.onnx').write_bytes(policy.path.read_bytes()[:size])
        with pytest.raises(ModesuiteError, match='modesuite import'):
            load_policy(tmp_path / 'cut.onnx')


def test_a_term_in_a_policy_file_imports_nothing(policy, tmp_path, monkeypatch):
    (tmp_path / 'own_terms.py').write_text('raise SystemExit')
    monkeypatch.syspath_prepend(tmp_path)

    def name_a_module(manifest):
        manifest['interface']['observation'][0] = 'own_terms.height'
        manifest['provenance']['task'] = {'plugins': ['own_terms']}

    with pytest.raises(ModesuiteError, match='a task whose plugins register it'):
        PolicyRunner(
            load_policy(with_manifest(policy, tmp_path, name_a_module)), load_task('place')
        )


def test_loading_needs_no_heavy_library_and_starts_no_thread(policy):
    code = (
        'import os, sys, numpy, modesuite_ros.policy as p; '
        "threads = os.listdir('/proc/self/task'); policy = p.load_policy(sys.argv[1]); "
        "print({'torch', 'onnx', 'scipy'} & set(sys.modules), "
        "len(os.listdir('/proc/self/task')) - len(threads))"
    )
    assert subprocess.check_output([sys.executable, '-c', code, policy.path]) == b'set() 0\n'


def test_a_bad_input_leaves_the_memory_as_it_was(policy):
    expected = policy.infer_sequence(np.ones((2, 47)))
    first = policy.infer(np.ones(47))
    for bad in (np.ones(46), np.full(47, np.inf)):
        with pytest.raises(ModesuiteError):
            policy.infer(bad)
    np.testing.assert_array_equal([first, policy.infer([1] * 47)], expected)


def test_a_reset_repeats_a_run_and_a_check_does_not_disturb_it(policy):
    runner = PolicyRunner(policy, load_task('place'))

    def arms(between):
        runner.reset()
        for _ in range(3):
            between(make_scene(y=0.0), make_robot(np.zeros(6)))
            yield runner.step(make_scene(), make_robot()).arm_position

    np.testing.assert_array_equal(list(arms(lambda *_: None)), list(arms(runner.check)))


def test_a_lost_point_is_named(policy):
    runner, scene = PolicyRunner(policy, load_task('place')), make_scene()
    lost = replace(scene, points=scene.points * [[1], [1], [np.nan], [1]])
    for call in (runner.check, runner.step):
        with pytest.raises(ModesuiteError, match=r'object_points\.point2\.x'):
            call(lost, make_robot())


def test_a_policy_that_does_not_suit_the_task_cannot_run(policy, tmp_path):
    with pytest.raises(ModesuiteError, match='47 inputs, and its interface gives 50'):
        PolicyRunner(policy, load_task('drag'))
    with pytest.raises(ModesuiteError, match='no interface'):
        PolicyRunner(make_policy(tmp_path, None, 47), load_task('place'))


def test_goals_keep_their_inputs_whatever_order_the_task_lists_them_in(tmp_path):
    task = load_task('drag')
    reordered = task.model_copy(update={'goals': dict(reversed(task.goals.items()))})
    policy = make_policy(tmp_path, 'native', 50, task=task)
    assert PolicyRunner(policy, reordered).labels == PolicyRunner(policy, task).labels
