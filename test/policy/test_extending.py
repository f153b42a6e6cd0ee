"""Runs the code blocks of docs/extending.md, as a user would."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from policy.samples import make_robot, make_scene

from modesuite_ros.policy.controller import Controller
from modesuite_ros.policy.interface import load_interface
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import Judge, load_task

BLOCKS = re.findall(r'```(\w+)\n(.*?)```', (SHARE / 'docs' / 'extending.md').read_text(), re.DOTALL)


@pytest.fixture
def folder(tmp_path):
    for language, text in BLOCKS:
        if language != 'bash':
            (tmp_path / text.splitlines()[0].removeprefix('# ')).write_text(text)
    return tmp_path


def test_the_term_and_the_rule_do_what_the_guide_says(folder):
    task, drooping = load_task(folder / 'hover.yaml'), make_scene()
    controller = Controller(load_interface(folder / 'hover_interface.yaml'), task)
    controller.reset(make_robot())
    observed = controller.observe(drooping, make_robot())
    assert observed[controller.labels.index('droop.height')] == pytest.approx(0.78 - 0.68)

    def succeeds(slope):
        behind = np.array([0.72, 0.54, 0.3, 0])
        scene = replace(drooping, points=task.goals['mark'] + np.outer(behind, [-1, 0, slope]))
        judge = Judge(task)
        return [judge.update(scene).success for _ in range(10)][-1]

    assert (succeeds(0.1), succeeds(0.2)) == (True, False)


def test_the_commands_train_inspect_and_run_it(folder):
    def run(line):
        command = [sys.executable, '-m', 'modesuite_ros', *shlex.split(line)[1:]]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    results = [run(line) for kind, text in BLOCKS if kind == 'bash' for line in text.splitlines()]
    assert [result.stderr for result in results if result.returncode] == []
    _, inspected, ran = (result.stdout for result in results)
    assert 'droop.height' in inspected
    episode = next(e for e in map(json.loads, ran.splitlines()) if e['event'] == 'episode')
    assert episode['steps'] > 0
    assert episode['rule'] == 'level_at_mark'
    assert 'a task whose plugins register it' in run('modesuite inspect trial.onnx').stderr
