"""The contract: what a policy must pass, fixed before any episode is run."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from modesuite_ros.control.limits import Fence
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.hashes import digest
from modesuite_ros.evaluation.metrics import METRICS, Family
from modesuite_ros.settings import AnyCase, Settings, read_settings
from modesuite_ros.share import find

STILL = 'still'  # the baseline that never moves
RANDOMISED = 'randomised'  # the scenario of the paired stage
MUJOCO, ISAAC = 'mujoco', 'isaac'
MAX_EPISODES = 100_000
MAX_PER_SEED = 10_000
# The simulator's seed for episode n of the contract's seed s is s * SEED_STRIDE + n.
SEED_STRIDE = 100_000
# Fractions of the task's speed limits on a site: without evidence, and the most that simulation
# or a subsystem contract can earn.
UNPROVEN_SPEED = 0.3
REHEARSED_SPEED = 0.5

T = TypeVar('T')


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else () if given is None else (given,)


def _distinct[T](values: tuple[T, ...]) -> tuple[T, ...]:
    if len(set(values)) < len(values):
        raise ValueError('a value is given twice; keep one')
    return values


def _span(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else (given, given)


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError('give the lower end first')
    return span


def _folder_name(name: str) -> str:
    name = normalize('NFC', name)  # macOS gives an accent as a character of its own
    if not re.fullmatch(r'\w[\w .-]{0,79}', name):
        raise ValueError(
            'it names a folder, so use up to 80 letters, digits, spaces, dots or dashes'
        )
    return name


def _simulator(name: str) -> str:
    if name.lower() in (MUJOCO, ISAAC):
        return name.lower()
    if not name.lower().endswith(('.yaml', '.yml')):
        raise ValueError(f"there is no simulator '{name}'; use {MUJOCO}, {ISAAC} or a mapping file")
    return name


def _percent(given: Any) -> Any:
    is_percent = isinstance(given, str) and given.endswith('%')
    return float(f'{given[:-1].strip()}e-2') if is_percent else given


Text = Annotated[str, Field(min_length=1, max_length=500)]
Number = Annotated[float, BeforeValidator(_percent)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), AfterValidator(_distinct)]
Span = Annotated[tuple[T, T], BeforeValidator(_span), AfterValidator(_rising)]
Count = Annotated[int, Field(ge=1, le=MAX_PER_SEED)]
Evidence = Literal['simulation', 'lab', 'table']
Fault = Literal[
    'bad_start', 'crash', 'mocap_stream', 'lost_track', 'camera_stream', 'robot_link', 'battery'
]


class Scenario(Settings):
    """Each episode draws from every range. The factors scale the task's own ranges."""

    note: str = ''  # in the lab, what the operator is told to set up
    simulator: Annotated[Text, AfterValidator(_simulator)] = MUJOCO  # isaac, or a mapping file
    stiffness_factor: Span[Annotated[float, Field(ge=0.01, le=100)]] = (1.0, 1.0)
    friction_factor: Span[Annotated[float, Field(ge=0.01, le=10)]] = (1.0, 1.0)
    extra_delay_s: Span[Annotated[float, Field(ge=0, le=1)]] = (0.0, 0.0)
    step_s: Annotated[float, Field(ge=0.0005, le=0.02)] = 0.02
    mocap: dict[str, Any] = Field(default_factory=dict)  # faults of the virtual Motive
    camera: dict[str, Any] = Field(default_factory=dict)  # the look, and the camera's faults


class Gate(Settings):
    """Bounds on a metric, which hold apart for each scenario, seed and candidate."""

    metric: Annotated[Text, AnyCase]
    of: Literal['every', 'mean', 'interval'] = 'every'
    min: Number | None = None
    max: Number | None = None
    scenarios: Several[str] = ()  # none means all
    family: Family | None = None  # for a metric of your own

    @model_validator(mode='after')
    def _can_pass(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError('give min, max or both')
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError('min is above max, so nothing can pass; swap them')
        return self

    @property
    def kind(self) -> Family:
        return self.family or (METRICS[self.metric].family if self.metric in METRICS else 'task')

    def __str__(self) -> str:
        bounds = (('>=', self.min), ('<=', self.max))
        limits = ' and '.join(f'{sign} {bound:g}' for sign, bound in bounds if bound is not None)
        of = {'every': 'every', 'mean': 'mean', 'interval': '95% interval of'}[self.of]
        return f'{of} {self.metric} {limits}'


class Versus(Settings):
    """How the candidate is compared with the baseline."""

    metric: Annotated[Text, AnyCase] = 'success'
    better: Literal['higher', 'lower'] = 'higher'
    needs: Literal['better', 'no_worse', 'nothing'] = 'better'
    alpha: Annotated[Number, Field(gt=0, le=0.2)] = 0.05
    margin: Annotated[Number, Field(ge=0)] = 0.1
    episodes: Count | None = None  # pairs for each seed, in simulation
    physics: Scenario = Scenario(
        stiffness_factor=(0.7, 1.4), friction_factor=(0.7, 1.4), extra_delay_s=(0.0, 0.05)
    )


class Scope(Settings):
    """What passing earns, and what it is a claim about."""

    earns: Literal['candidate', 'subsystem', 'parent']
    covers: Text
    excludes: Several[Text] = ()


class Horizons(Settings):
    screen_s: Annotated[float, Field(ge=1, le=600)] = 5.0
    full_s: Annotated[float, Field(ge=1, le=600)] | None = None  # None takes the task's


class Trials(Settings):
    """The rules of a lab day."""

    object_start: Fence | None = None  # it holds every marker of the object at the start
    judge: Literal['mocap', 'operator'] = 'mocap'
    voids: Several[Annotated[Fault, AnyCase]] = ('bad_start',)
    operator_voids: Several[Text] = ()
    max_voids: Annotated[int, Field(ge=0)] = 5  # after these, a fault counts as a failure


class Contract(Settings):
    """Several candidates, or baselines, are one method trained from several seeds."""

    version: Literal[1] = 1
    name: Annotated[str, AfterValidator(_folder_name)]
    evidence: Evidence = 'simulation'
    task: Text
    rule: str | None = None
    candidate: Annotated[Several[Text], Field(min_length=1, max_length=50)]
    baseline: Several[Text] = ()
    scope: Scope
    scenarios: Annotated[
        dict[Text, Annotated[Scenario, BeforeValidator(lambda given: given or {})]],
        Field(min_length=1, max_length=100),
    ] = Field(default_factory=lambda: {'nominal': Scenario()})
    seeds: Annotated[
        Several[Annotated[int, Field(ge=0, le=10**9)]], Field(min_length=1, max_length=100)
    ] = (1,)
    episodes: Count  # for each scenario, seed and policy
    horizons: Horizons = Horizons()
    gates: Annotated[tuple[Gate, ...], Field(min_length=1, max_length=100)]
    versus: Versus = Versus()
    # The speed of the site_speed stage. None omits the stage, and so earns no speed.
    site_speed: Annotated[Number, Field(ge=UNPROVEN_SPEED, le=REHEARSED_SPEED)] | None = (
        REHEARSED_SPEED
    )
    trials: Trials | None = None

    @property
    def policies(self) -> tuple[str, ...]:
        return *self.candidate, *self.baseline

    @property
    def metrics(self) -> list[str]:
        """Every metric that the decision rests on."""
        compared = [self.versus.metric] if self.baseline else []
        return list(dict.fromkeys([*(gate.metric for gate in self.gates), *compared]))

    @property
    def staged(self) -> dict[str, Scenario]:
        """Every scenario that is run, with the paired stage's."""
        paired = self.baseline and self.evidence == 'simulation'
        return self.scenarios | ({RANDOMISED: self.versus.physics} if paired else {})

    @property
    def rules(self) -> Trials:
        if self.trials is None:
            raise ModesuiteError(
                f"The contract '{self.name}' is not for a lab: run it with modesuite evaluate."
            )
        return self.trials

    @property
    def sha256(self) -> str:
        return digest(self.model_dump(mode='json', exclude_defaults=True))

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each candidate with its baseline."""
        return list(zip(self.candidate, self.baseline * len(self.candidate), strict=False))

    @model_validator(mode='after')
    def _fits_together(self) -> Self:
        if len(self.baseline) not in (0, 1, len(self.candidate)):
            raise ValueError('baseline: give one, or one for each candidate')
        if len(set(self.policies)) < len(self.policies):
            raise ValueError('baseline: it is also a candidate; name another policy')
        if self.evidence == 'simulation' and self.scope.earns == 'parent':
            raise ValueError(
                'scope.earns: a simulator is only part of the system, so it cannot earn parent; '
                'use subsystem'
            )
        if (self.evidence == 'lab') != (self.trials is not None):
            raise ValueError("trials: this section goes with 'evidence: lab'; give both or neither")
        if self.trials and self.horizons.full_s:
            raise ValueError("horizons.full_s: a lab trial lasts the task's episode_s; remove it")
        if self.baseline and RANDOMISED in self.scenarios:
            raise ValueError(f"scenarios: '{RANDOMISED}' names the paired stage; use another name")
        each = len(self.scenarios) * self.episodes + (self.versus.episodes or 0)
        if each * len(self.seeds) * len(self.policies) > MAX_EPISODES:
            raise ValueError(f'episodes: this makes over {MAX_EPISODES:,} in all; ask for fewer')
        self._check_metric('versus', self.versus.metric)
        for index, gate in enumerate(self.gates):
            self._check_metric(f'gates.{index}', gate.metric)
            if unknown := [name for name in gate.scenarios if name not in self.scenarios]:
                known = ' or '.join(self.scenarios)
                raise ValueError(f"gates.{index}: there is no scenario '{unknown[0]}'; use {known}")
        for name in self.scenarios:
            if all(gate.scenarios and name not in gate.scenarios for gate in self.gates):
                raise ValueError(f"gates: none covers the scenario '{name}'; add one")
        return self

    def _check_metric(self, field: str, name: str) -> None:
        known = [key for key, metric in METRICS.items() if metric.only_in in (None, self.evidence)]
        if self.evidence != 'table' and name not in known:
            near = ' or '.join(difflib.get_close_matches(name, known, 1) or known)
            raise ValueError(f"{field}: {self.evidence} evidence has no '{name}'; use {near}")


def find_contract(name_or_path: str | Path) -> Path:
    return find('contract', name_or_path, 'config/contracts', '.yaml')


def load_contract(name_or_path: str | Path) -> Contract:
    return read_settings(Contract, find_contract(name_or_path))
