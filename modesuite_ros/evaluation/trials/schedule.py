"""The order of the trials, and the ticket that ties each bag to its place in it."""

from itertools import product
from random import Random
from typing import Literal

from modesuite_ros.evaluation.contract import Contract
from modesuite_ros.evaluation.manifest import Binding
from modesuite_ros.evaluation.statistics import fisher_test, wilson
from modesuite_ros.settings import Settings


class Slot(Settings):
    number: int  # from 1
    policy: str
    scenario: str
    seed: int
    episode: int


class Ticket(Settings):
    """A trial's label, which its bag holds, so that the bag can be judged with nothing else."""

    version: Literal[1] = 1
    day: str
    contract: Contract
    binding: Binding
    slot: Slot
    attempt: int  # from 1: a void trial is tried again
    may_void: bool
    action_clip: float


def schedule(contract: Contract) -> list[Slot]:
    """Each round has every policy once, so that drift in the rig or the battery favours none.

    The order within a round is drawn from the contract's hash, and so is fixed with the contract.
    That hash ignores the order in which the scenarios are written, so they go by name.
    """
    rng, slots = Random(contract.sha256), list[Slot]()
    for scenario, seed, episode in product(
        sorted(contract.scenarios), contract.seeds, range(contract.episodes)
    ):
        for policy in sorted(contract.policies, key=lambda _: rng.random()):
            slots.append(
                Slot(
                    number=len(slots) + 1,
                    policy=policy,
                    scenario=scenario,
                    seed=seed,
                    episode=episode,
                )
            )
    return slots


def describe_plan(contract: Contract, episode_s: float) -> str:
    """Return the schedule, what it costs, and the most that it could show."""
    slots = schedule(contract)
    count = len(slots) // len(contract.policies)
    lines = [f'{slot.number:4}  {slot.policy}  {slot.scenario}' for slot in slots]
    lines.append(
        f'{contract.name}: {len(slots)} trials, with at most {len(slots) * episode_s / 60:.0f} '
        f'minutes of motion at full speed. {count} successes in {count} would show a rate of at '
        f'least {wilson(count, count)[0]:.0%}.'
    )
    if contract.baseline:
        beaten = (
            wins
            for wins in reversed(range(count))
            if fisher_test([1] * count, [1] * wins + [0] * (count - wins)) <= contract.versus.alpha
        )
        wins = next(beaten, None)
        lines.append(
            'No result could then tell the two policies apart.'
            if wins is None
            else f'That would beat a baseline only if it had {wins} or fewer.'
        )
    return '\n'.join(lines)
