"""The minimum that a contract must test before its acceptance can raise a site's speed limit."""

from modesuite_ros.evaluation.contract import Contract, Gate

MIN_SUCCESS_RATE = 0.8
# Episodes of each candidate, summed over the seeds and the qualifying scenarios.
MIN_EPISODE_COUNTS = {'simulation': 20, 'lab': 10}
# No sensor reports contact in a lab, so the operator's takeover stands for a collision.
COLLISION_METRICS = {'simulation': 'collided', 'lab': 'takeover'}


def find_unmet_requirement(contract: Contract) -> str | None:
    """Return, as a clause, why passing `contract` can earn no speed, or None if it can."""
    if contract.evidence == 'table':
        return 'its evidence is a table'
    if contract.scope.earns == 'candidate':
        return 'its scope.earns is candidate'
    metric, min_count = COLLISION_METRICS[contract.evidence], MIN_EPISODE_COUNTS[contract.evidence]
    success_gates = [gate for gate in contract.gates if _requires_success(gate)]
    collision_gates = [gate for gate in contract.gates if _forbids_collision(gate, metric)]
    if not success_gates:
        return f'it has no gate on success with a min of at least {MIN_SUCCESS_RATE:g}'
    if not collision_gates:
        return f'it has no gate on {metric} with a max of 0'
    scenarios = _get_scenarios(success_gates, contract) & _get_scenarios(collision_gates, contract)
    episode_count = len(scenarios) * len(contract.seeds) * contract.episodes
    if episode_count < min_count:
        return (
            f'it gates both success and {metric} on {episode_count} of the required '
            f'{min_count} episodes'
        )
    return None


def _requires_success(gate: Gate) -> bool:
    return gate.metric == 'success' and (gate.min or 0) >= MIN_SUCCESS_RATE


def _forbids_collision(gate: Gate, metric: str) -> bool:
    return (gate.metric, gate.max) == (metric, 0) or (gate.metric, gate.min) == ('survived', 1)


def _get_scenarios(gates: list[Gate], contract: Contract) -> set[str]:
    return {name for gate in gates for name in gate.scenarios or contract.scenarios}
