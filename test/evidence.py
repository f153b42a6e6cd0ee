"""Contracts and tables of episodes, for the tests of evaluation."""

import csv
from types import SimpleNamespace

import typer
import yaml
from typer.testing import CliRunner

from modesuite_ros.cli.evaluate import evaluate
from modesuite_ros.cli.replay import replay
from modesuite_ros.cli.report import report
from modesuite_ros.cli.trials import trials
from modesuite_ros.evaluation.manifest import FILE_NAME, read_manifest

ANYWHERE = {'lower': [-9, -9, -9], 'upper': [9, 9, 9]}
SURVIVES = {'metric': 'survived', 'min': 1}

app = typer.Typer()
for command in (evaluate, trials, replay, report):
    app.command()(command)


def modesuite(*arguments):
    """Run a command in this process. A ModesuiteError is raised, and not printed."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def write_contract(folder, **values):
    defaults = {
        'name': 'deal',
        'task': 'place',
        'candidate': 'place_ppo',
        'scope': {'earns': 'subsystem', 'covers': 'walking on a flat floor'},
        'episodes': 2,
        'gates': [SURVIVES],
    }
    values = defaults | values
    path = folder / f'{values["name"]}.yaml'
    path.write_text(yaml.safe_dump(values, sort_keys=False))
    return path


def write_table(folder, rows):
    path = folder / 'metrics.csv'
    with path.open('w', newline='') as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def gate_table(folder, rows, *options, **values):
    """Gate these episodes as a user would, and return the manifest and what was printed."""
    contract = write_contract(folder, **{'evidence': 'table', 'candidate': 'new', **values})
    table, output = write_table(folder, rows), folder / 'out'
    result = modesuite('evaluate', contract, '--metrics', table, '-o', output, *options)
    manifest = read_manifest(output / FILE_NAME)
    failed = [check for check in manifest.checks if not check.passed]
    return SimpleNamespace(**dict(manifest), failed=failed, result=result, folder=output)
