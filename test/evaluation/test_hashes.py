from itertools import chain
from typing import Any

import pytest
from pydantic import create_model

from modesuite_ros.evaluation.hashes import ALWAYS_HASHED, task_digest
from modesuite_ros.settings import parse_settings
from modesuite_ros.tasks import Check, Task, load_task
from modesuite_ros.tasks.checks import CHECKS
from modesuite_ros.tasks.plugins import hash_plugins, import_plugin
from modesuite_ros.tasks.task import Rule, Success

VALUES = {
    'name': 'mine',
    'object': {'spacing_m': [0.2, 0.3]},
    'material': {'kind': 'rod', 'length_m': 0.8, 'first_marker_m': 0.1, 'stiffness': [0.4, 1.2]},
    'goals': {'table': [1.5, 1.5, 0.8]},
    'obstacles': {'table': {'centre': [1.5, 1.5], 'size': [1.0, 0.8, 0.8]}},
    'start': {'centre': [0, 0, 0]},
    'success': {'default': 'a', 'rules': {'a': {'needs': [{'check': 'still'}]}}},
    'fence': {'lower': [-2, -2, 0], 'upper': [2, 2, 2]},
}
FIRST_HASH = '24602dde778fda4a300e75ce20319997628069e5c0e9f57f44e9cd3ecd20e3dc'
SHIPPED_HASHES = {
    'place': '8583435bd6a5c4bf',
    'drag': '7dabd4bf7bae5a06',
    'lift': '99db3aefc9b327cc',
    'bend': 'b3325fd0044ef264',
    'transport': '11affbd0eb6d0ad8',
    'curtain': '662f623447b0e136',
    'cover': '14ced2885cbb6781',
    'uncover': 'e44832cd42ae4cda',
}
BUILT_IN_CHECKS = [
    check.__name__ for check in CHECKS.values() if check.__module__.startswith('modesuite_ros.')
]


def test_a_task_keeps_the_hash_that_its_manifests_hold():
    assert task_digest(parse_settings(Task, VALUES, 'mine')) == FIRST_HASH


def test_a_field_of_a_later_release_counts_only_once_it_is_used():
    later = type('Task', (Task,), {'__annotations__': {'wind_m_s': float}, 'wind_m_s': 0.0})
    assert task_digest(later(**VALUES)) == task_digest(later(**VALUES, wind_m_s=0)) == FIRST_HASH
    assert task_digest(later(**VALUES, wind_m_s=3)) != FIRST_HASH


def add_later_field(value, class_name, later):
    """Rebuild `value` as a release would hold it whose `class_name` has the field `later`."""
    if f'{class_name}(' not in repr(value):
        return value
    if isinstance(value, dict):
        return {key: add_later_field(item, class_name, later) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(add_later_field(item, class_name, later) for item in value)
    model = type(value)
    values = {key: add_later_field(item, class_name, later) for key, item in value}
    fields = {key: (Any, model.model_fields[key]) for key in values}
    if model.__name__ == class_name:
        values['later'], fields['later'] = later, (int, 0)
    extended = create_model(model.__name__, __base__=model, __module__=model.__module__, **fields)
    return extended.model_construct(**values)


@pytest.mark.parametrize('class_name', ['Camera', 'Sheet', *BUILT_IN_CHECKS])
def test_a_later_field_of_a_camera_sheet_or_check_counts_only_once_it_is_used(class_name):
    check = {'check': 'outside_box', 'of': [0], 'lower': [0, 0, 0], 'upper': [1, 1, 1]}
    custom = Task(**VALUES | {'success': {'default': 'a', 'rules': {'a': {'needs': [check]}}}})
    task = next(
        task
        for task in chain([custom], map(load_task, SHIPPED_HASHES))
        if f'{class_name}(' in repr((task.camera, task.material, task.success))
    )
    assert task_digest(add_later_field(task, class_name, 0)) == task_digest(task)
    assert task_digest(add_later_field(task, class_name, 1)) != task_digest(task)


@pytest.mark.parametrize('name', SHIPPED_HASHES)
def test_a_shipped_task_keeps_its_version_1_hash(name):
    assert task_digest(load_task(name)).startswith(SHIPPED_HASHES[name])


def test_every_class_of_a_task_has_its_always_hashed_fields_listed():
    names = {*Task.model_json_schema()['$defs'], *BUILT_IN_CHECKS}
    assert names - ALWAYS_HASHED.keys() == {'Training', 'Route', 'Fence'}  # which are not hashed


def test_a_plugin_check_hashes_its_own_defaults_even_under_a_built_in_class_name():
    def get_digest(default):
        check = create_model('Still', __base__=Check, __module__='plugin', gain=(int, default))
        rule = Rule(needs=[check(check='custom')])
        task = parse_settings(Task, VALUES, 'mine')
        return task_digest(
            task.model_copy(update={'success': Success(default='a', rules={'a': rule})})
        )

    assert get_digest(1) != get_digest(2)


def test_the_hash_of_a_module_plugin_covers_its_package(tmp_path, monkeypatch):
    package = tmp_path / 'hashed_plugin_package'
    package.mkdir()
    (package / 'checks.py').write_text('from . import constants\n')
    (package / 'constants.py').write_text('TOLERANCE_M = 0.1\n')
    monkeypatch.syspath_prepend(tmp_path)
    names = [import_plugin('hashed_plugin_package.checks', tmp_path)]
    before = hash_plugins(names)
    assert hash_plugins(names) == before
    (package / 'constants.py').write_text('TOLERANCE_M = 9\n')
    assert hash_plugins(names) != before
