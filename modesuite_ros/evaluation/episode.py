"""The episodes of the live graph, each from its start to its result. Time is passed in."""

from dataclasses import dataclass
from math import inf

from modesuite_ros.control.mode import Mode
from modesuite_ros.errors import sentence
from modesuite_ros.state import Scene, View
from modesuite_ros.stop_codes import StopCause, StopCode
from modesuite_ros.tasks import Judge, Task, Verdict
from modesuite_ros.tasks.judge import COLLISION

# How long an episode goes on after its end, so that its bag shows the robot stopping.
AFTER_HOLD_S = 3.0
AFTER_VERDICT_S = 0.5
# A rule that holds within this many verdicts held at the start, where noise may hide it briefly.
FIRST_VERDICTS = 3

ALREADY_DONE = Verdict(
    StopCode.ALREADY_DONE, 'the task was already done when the episode began; reset the object'
)
FALSE_SUCCESS = Verdict(
    StopCode.FALSE_SUCCESS, "the judge saw a success, but the simulator's ground truth did not"
)


@dataclass(frozen=True)
class Result:
    success: bool
    reason: str
    reason_code: StopCode
    rule: str
    steps: int  # commands sent for the policy
    missed_ticks: int  # ticks between its first command and its last for which none was sent
    seconds: float
    stop_cause: str | None
    stop_code: StopCode | None
    takeover: bool
    began_in_start_region: bool | None  # None if mocap did not tell
    truth: bool | None  # None with no simulator to tell
    collided: bool | None

    @property
    def has_valid_start(self) -> bool:
        """An episode that was resumed part of the way through is no test of the policy."""
        is_outside = self.began_in_start_region is False
        return not (is_outside or self.reason_code is StopCode.ALREADY_DONE)


class Episode:
    """The time limit counts only while the policy is in control.

    `driver` is the policy, or teleop in a demonstration. `after_success` says that it resumes
    an episode that had succeeded.
    """

    def __init__(
        self,
        task: Task,
        rule: str | None,
        now_s: float,
        driver: Mode = Mode.POLICY,
        after_success: bool = False,
    ) -> None:
        self._task, self._judge, self._driver = task, Judge(task, rule), driver
        unjudged = 'nobody called it a success' if task.camera else 'nothing was seen'
        self._verdict = Verdict(StopCode.NOT_JUDGED, unjudged)
        self._after_success = after_success
        self._started_s = self._mode_s = now_s
        self._mode = driver
        self._policy_s = 0.0
        self._steps = self._missed = self._judged_count = 0
        self._sent_s: float | None = None
        self._takeover = False
        self._in_region: bool | None = None
        self._stop_cause: StopCause | None = None
        self._ended_s = self.over_s = inf  # when it was decided, and when its record ends

    @property
    def decided(self) -> bool:
        return self._ended_s < inf

    @property
    def reason(self) -> str:
        return (self._stop_cause or self._verdict).message

    @property
    def stop_code(self) -> StopCode | None:
        return self._stop_cause.code if self._stop_cause else None

    @property
    def left_task_done(self) -> bool:
        return (
            self._verdict.success
            or self._verdict is ALREADY_DONE
            or (self._after_success and not self._in_region)
        )

    def hear_mode(self, mode: Mode, cause: StopCause, now_s: float) -> None:
        if self.decided:
            return
        if self._mode is Mode.POLICY:
            self._policy_s += now_s - self._mode_s
        self._mode, self._mode_s, self._sent_s = mode, now_s, None
        self._takeover |= mode is Mode.TELEOP and mode is not self._driver
        if not mode.moves:
            self.stop(cause, now_s)

    def hear_sent(self, stamp_s: float) -> None:
        """Count a command that was sent for the driver."""
        if self._sent_s is not None:
            self._missed += max(round((stamp_s - self._sent_s) * self._task.rate_hz) - 1, 0)
        self._steps, self._sent_s = self._steps + 1, stamp_s

    def hear_scene(self, scene: Scene, now_s: float) -> None:
        if self.decided:
            return
        if self._in_region is None:
            self._in_region = self._task.start.contains(scene)
        self.hear_verdict(self._judge.update(scene), now_s)

    def hear_view(self, now_s: float) -> None:
        """A picture decides nothing, but time can run out while the witness is silent."""
        self.hear_verdict(self._verdict, now_s)

    def hear_verdict(self, verdict: Verdict, now_s: float) -> None:
        if self.decided:
            return
        self._judged_count += verdict.code is not StopCode.NOT_JUDGED
        is_first = self._judged_count <= FIRST_VERDICTS
        holds = verdict.code in (StopCode.SUCCESS, StopCode.RULE_HOLDING)
        if (is_first and holds) or (self._after_success and not self._in_region):
            verdict = ALREADY_DONE
        self._verdict = verdict
        driven_s = self._policy_s + (now_s - self._mode_s) * (self._mode is Mode.POLICY)
        if verdict.success or verdict.failed:
            self._end(now_s, AFTER_VERDICT_S)
        elif driven_s >= self._task.episode_s:
            self._verdict = Verdict(StopCode.TIMEOUT, f'time ran out, and {verdict.message}')
            self._end(now_s, AFTER_VERDICT_S)

    def stop(self, cause: StopCause, now_s: float) -> None:
        if not self.decided:
            self._stop_cause = cause
            self._end(now_s, AFTER_HOLD_S)

    def revise_stop_cause(self, cause: StopCause) -> None:
        """Replace the cause of the stop with one that later evidence singles out."""
        self._stop_cause = cause

    def result(self, truth: bool | None = None, collided: bool | None = None) -> Result:
        """In simulation, a success needs the simulator's `truth` too, and no collision."""
        verdict = self._verdict
        if collided and verdict is not ALREADY_DONE:
            verdict = COLLISION
        elif verdict.success and truth is False:
            verdict = FALSE_SUCCESS
        cause = self._stop_cause or verdict
        return Result(
            success=verdict.success,
            reason=cause.message,
            reason_code=cause.code,
            rule=self._judge.rule,
            steps=self._steps,
            missed_ticks=self._missed,
            seconds=round(self._ended_s - self._started_s, 2),
            stop_cause=self._stop_cause.message if self._stop_cause else None,
            stop_code=self.stop_code,
            takeover=self._takeover,
            began_in_start_region=self._in_region,
            truth=truth,
            collided=collided,
        )

    def _end(self, now_s: float, after_s: float) -> None:
        self._ended_s, self.over_s = now_s, now_s + after_s


class Episodes:
    """Tells, from the modes of a run, where each episode begins."""

    def __init__(self, task: Task, rule: str | None, demonstrate: bool = False) -> None:
        self._task, self._rule = task, rule
        self.driver = Mode.TELEOP if demonstrate else Mode.POLICY
        self.current: Episode | None = None

    @property
    def undecided(self) -> Episode | None:
        return None if self.current is None or self.current.decided else self.current

    def hear_mode(self, mode: Mode, cause: StopCause, now_s: float) -> bool:
        """Return whether a new episode has begun, in place of any that was decided."""
        if episode := self.undecided:
            episode.hear_mode(mode, cause, now_s)
        elif mode is self.driver:
            was_done = self.current is not None and self.current.left_task_done
            after_success = was_done and cause.code is StopCode.RESUMED
            self.current = Episode(self._task, self._rule, now_s, mode, after_success)
            return True
        return False

    def weigh(self, evidence: Scene | View | Verdict | None, now_s: float) -> Episode | None:
        """Return the episode, if this has decided it."""
        if not (episode := self.undecided):
            return None
        match evidence:
            case Scene():
                episode.hear_scene(evidence, now_s)
            case View():
                episode.hear_view(now_s)
            case Verdict():
                episode.hear_verdict(evidence, now_s)
        return episode if episode.decided else None

    def hear_sent(self, source: str, stamp_s: float) -> None:
        if self.current and source == self.driver:
            self.current.hear_sent(stamp_s)


def describe(number: int, success: bool, steps: int, reason: str, rule: str, how: str = '') -> str:
    """Return an episode's result as a person reads it."""
    outcome = f'{"SUCCESS" if success else "FAILURE"}{how} after {steps} steps'
    return f"Episode {number}: {outcome}, by the '{rule}' rule: {sentence(reason)}"


def tally(successes: int, count: int, invalid_start_count: int = 0) -> str:
    """`count` leaves out the episodes that had no valid start."""
    line = f'The policy succeeded in {successes} of {count} episode{"s" * (count != 1)}.'
    if invalid_start_count:
        line += f' {invalid_start_count} more had no valid start, and did not count.'
    return line
