"""Scores a trial by its contract's rules, from its bag and the note in the bag's folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from modesuite_ros.evaluation.contract import Fault
from modesuite_ros.evaluation.manifest import Conditions, Row, Trace
from modesuite_ros.evaluation.metrics import Values
from modesuite_ros.evaluation.trials.recorded import NO_RESULT, Recorded
from modesuite_ros.evaluation.trials.schedule import Ticket
from modesuite_ros.evaluation.trials.start import start_problem
from modesuite_ros.files import write_whole
from modesuite_ros.settings import Settings, read_settings
from modesuite_ros.stop_codes import StopCode

NOTE_NAME = 'trial_note.json'
# The stops that are a fault of the rig. Any other is the policy's failure.
RIG_FAULTS: dict[StopCode | None, Fault] = {
    StopCode.NODE_SILENT: 'crash',
    StopCode.COMPUTER_STALLED: 'crash',
    StopCode.RECORDING_FAILED: 'crash',
    StopCode.TRACKING_LOST: 'lost_track',
    StopCode.MOCAP_JUMP: 'lost_track',
    StopCode.MOCAP_TIMEOUT: 'mocap_stream',
    StopCode.MOCAP_SILENT: 'mocap_stream',
    StopCode.MOCAP_LATE: 'mocap_stream',
    # Not a black or unfamiliar image: the policy can bring the cloth before the lens.
    StopCode.CAMERA_TIMEOUT: 'camera_stream',
    StopCode.CAMERA_STREAM: 'camera_stream',
    StopCode.CAMERA_FROZEN: 'camera_stream',
    StopCode.ROBOT_LINK: 'robot_link',
    StopCode.ROBOT_CLOCK: 'robot_link',
    StopCode.BATTERY: 'battery',
}


class Note(Settings):
    """What only the operator, or the command that resumed the day, can know."""

    version: Literal[1] = 1
    crashed: bool = False  # modesuite trials died during this trial
    interrupted: bool = False  # the operator pressed Ctrl-C during it
    success: bool | None = None
    void: str = ''


def read_note(bag: Path) -> Note:
    return read_settings(Note, bag / NOTE_NAME) if (bag / NOTE_NAME).exists() else Note()


def write_note(note: Note, bag: Path) -> None:
    write_whole(bag / NOTE_NAME, note.model_dump_json() + '\n')


def classify_stop(code: StopCode | None, crashed: bool = False) -> Fault | None:
    """`crashed` says that `modesuite trials` died, which shuts the graph down."""
    return 'crash' if crashed and code is StopCode.SHUTDOWN else RIG_FAULTS.get(code)


class Outcome:
    """A bad start is a failure and a takeover is one, unless the start voids the trial."""

    def __init__(self, ticket: Ticket, recorded: Recorded | None, note: Note) -> None:
        rules = ticket.contract.rules
        self._ticket, self._rules, self._recorded, self._note = ticket, rules, recorded, note
        self._takeover = bool(recorded and recorded.takeover)
        self._bad_start = ''
        if recorded and recorded.first_scene:
            run = recorded.run
            self._bad_start = start_problem(
                run.task, run.rule, rules.object_start, recorded.first_scene
            )
        self._fault = classify_stop(recorded.stop_code, note.crashed) if recorded else 'crash'
        if note.interrupted and not (recorded and recorded.result):
            self._fault = None  # the operator killed the nodes, which is no fault of the rig
        self._only_operator_sees = bool(
            recorded and recorded.run.task.camera and not recorded.run.simulator
        )

    @property
    def void(self) -> str:
        """The contract's rule by which the trial does not count, or ''."""
        faults = ['bad_start'] * bool(self._bad_start)
        if not self._takeover:
            faults += [self._fault or '', self._note.void]
        allowed = (*self._rules.voids, *self._rules.operator_voids) if self._ticket.may_void else ()
        return next((fault for fault in faults if fault in allowed), '')

    @property
    def open_to_void(self) -> bool:
        return self._ticket.may_void and not (self.void or self._takeover)

    @property
    def needs_operator(self) -> bool:
        """Whether the outcome is open, and only the operator can judge it."""
        unseen = self._only_operator_sees and not (self._recorded and self._recorded.witnessed)
        blind = (
            self._rules.judge == 'operator'
            or unseen
            or self._fault in ('lost_track', 'mocap_stream')
        )
        return blind and not (self.void or self._takeover or self._bad_start)

    def row(self, bag: str) -> Row:
        recorded, slot = self._recorded, self._ticket.slot
        metrics: Values = recorded.metrics() if recorded else {'success': 0, 'survived': 0}
        reason = recorded.reason if recorded else NO_RESULT
        metrics['by_operator'] = self.needs_operator or self._only_operator_sees
        if self.needs_operator:
            metrics['success'] = bool(self._note.success)
            reason = f'by the word of the operator; for the graph, {reason}'
        elif self._bad_start:
            metrics['success'], reason = False, f'it began while {self._bad_start}'
        return Row(
            stage='matrix',
            **slot.model_dump(exclude={'number'}),
            metrics=metrics,
            reason=reason,
            void=self.void,
            bag=bag,
            trace=Trace.of(recorded.ticks, recorded.latency_ms) if recorded else None,
        )


def conditions_of(recorded: Recorded) -> Conditions:
    run = recorded.run
    return Conditions(
        source='lab' if recorded.on_robot else 'simulation',
        rule=run.rule or run.task.success.default,
        speed=run.speed,
        speed_reasons=(run.speed_reason,) if run.speed_reason else (),
        calibration_sha256=(run.calibration.digest(),),
        site_sha256=(run.site_sha256,) if run.site_sha256 else (),
    )


def weakest(trials: Iterable[Conditions]) -> Conditions:
    """Return the conditions of a whole day, which claim no more than any one trial's."""
    each = list(trials)
    return Conditions(
        source='lab' if each and all(one.source == 'lab' for one in each) else 'simulation',
        rule=each[0].rule if each else '',
        speed=min((one.speed for one in each), default=1.0),
        speed_reasons=tuple(sorted({reason for one in each for reason in one.speed_reasons})),
        calibration_sha256=tuple(sorted({sha for one in each for sha in one.calibration_sha256})),
        site_sha256=tuple(sorted({sha for one in each for sha in one.site_digests})),
    )
