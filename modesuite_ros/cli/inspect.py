"""`modesuite inspect`."""

import json
from typing import Annotated, Any

import typer


def inspect(
    policy: Annotated[str, typer.Argument(help='A policy file, or a shipped policy by name.')],
    task: Annotated[
        str | None, typer.Option(help='Check that it can run on this task, and name its inputs.')
    ] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print one line of JSON.')] = False,
) -> None:
    """List every input and output of a policy, with its name, unit, scale and range."""
    from modesuite_ros.policy import PolicyRunner, load_policy, make_runner
    from modesuite_ros.policy.description import describe
    from modesuite_ros.tasks import load_task

    loaded_policy = load_policy(policy)
    # `run` builds the same runner, so the two commands refuse the same policies.
    runner = make_runner(loaded_policy, load_task(task)) if task else None
    layout = runner.controller.layout if isinstance(runner, PolicyRunner) else None
    description = describe(loaded_policy, layout)
    print(json.dumps({'event': 'policy', **description}) if as_json else _as_text(description))


def _as_text(description: dict[str, Any]) -> str:
    interface, task = description['interface'], description['task']
    facts = [description['provenance'].get('trainer', 'unknown trainer')]
    facts += ['recurrent'] if description['recurrent'] else []
    facts += [f'trained on {task["name"]}'] if task else []
    facts += [f'trained on {image["task"]}'] if (image := description['image']) else []
    facts += [f'interface {interface["name"]} at {interface["rate_hz"]:g} Hz'] if interface else []
    clip = f', clipped to +/-{description["input_clip"]:g}' if description['input_clip'] else ''
    return '\n'.join(
        [
            f'{description["file"]}: {", ".join(facts)}',
            f'sha256 {description["sha256"]}; its test vectors pass',
            f'\nInputs: the network gets value * scale{clip}; range is mean +/- 3 std in training',
            *_table(description['inputs']),
            "\nOutputs: the command is offset + output * scale, before the task's limits",
            *_table(description['outputs']),
            *(f'\n{note}' for note in description['notes']),
        ]
    )


def _table(rows: list[dict[str, Any]]) -> list[str]:
    cells = [['#', *rows[0]]]
    cells += [[str(index), *map(_cell, row.values())] for index, row in enumerate(rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ['  '.join(map(str.ljust, line, widths)).rstrip() for line in cells]


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ' to '.join(map(_cell, value))
    return f'{round(value, 3) + 0.0:g}' if isinstance(value, float) else value or '-'
