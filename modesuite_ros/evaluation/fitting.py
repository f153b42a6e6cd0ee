"""Refuses what a contract asks for and its task or evidence would ignore, or could never give."""

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import (
    MUJOCO,
    RANDOMISED,
    REHEARSED_SPEED,
    Contract,
    Scenario,
    Versus,
)
from modesuite_ros.evaluation.qualification import find_unmet_requirement
from modesuite_ros.tasks import Task

MARKER_METRICS = ('max_point_error_m', 'false_success')
FRACTIONS = (
    'success', 'by_operator', 'speed', 'survived', 'stopped',
    'collided', 'takeover', 'saturation', 'false_success',
)  # fmt: skip
MUJOCO_KEYS = ('stiffness_factor', 'friction_factor', 'step_s')


def check_fit(contract: Contract, task: Task | None) -> None:
    for name, scenario in contract.staged.items():
        for key in scenario.model_dump(exclude_defaults=True, exclude={'note'}):
            if why := _ignored(key, scenario, contract, task):
                raise ModesuiteError(f'{field_of(name)}.{key}: {why}; remove it.')
    if not contract.baseline and contract.versus != Versus():
        raise ModesuiteError('versus: there is no baseline to compare with; name one.')
    if contract.site_speed not in (REHEARSED_SPEED, None):
        if contract.evidence != 'simulation':
            raise ModesuiteError("site_speed: this goes with 'evidence: simulation'; remove it.")
        if requirement := find_unmet_requirement(contract):
            raise ModesuiteError(
                f'site_speed: the contract can earn no speed, because {requirement}; correct '
                'that, or remove site_speed.'
            )
    if task is None:
        return
    bounds = [(gate.metric, bound) for gate in contract.gates for bound in (gate.min, gate.max)]
    for metric, bound in (*bounds, (contract.versus.metric, contract.versus.margin)):
        if metric in FRACTIONS and not 0 <= (bound or 0) <= 1:
            raise ModesuiteError(
                f'{metric} runs from 0 to 1, so {bound:g} tests nothing; write 0.8 or 80%.'
            )
    for metric in contract.metrics:
        if task.camera and metric in MARKER_METRICS:
            raise ModesuiteError(
                f"{task.name} has no markers, so no '{metric}'; use another metric."
            )
    if contract.trials and bool(contract.trials.object_start) == bool(task.camera):
        remedy = 'has no markers to check; remove' if task.camera else 'needs this box; add'
        raise ModesuiteError(f'trials.object_start: {task.name} {remedy} it.')


def field_of(scenario: str) -> str:
    return 'versus.physics' if scenario == RANDOMISED else f'scenarios.{scenario}'


def _ignored(key: str, scenario: Scenario, contract: Contract, task: Task | None) -> str:
    if contract.evidence != 'simulation' or task is None:
        return f'this is for a simulator, and the evidence is from a {contract.evidence}'
    if key == ('mocap' if task.camera else 'camera'):
        return f'{task.name} uses no {key}'
    if key in MUJOCO_KEYS and scenario.simulator != MUJOCO:
        return 'Isaac Lab keeps its own material and step'
    return ''
