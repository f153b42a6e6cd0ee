"""Works through the schedule, and keeps the ledger from which a crashed day resumes."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

from modesuite_ros.console import say
from modesuite_ros.errors import ModesuiteError, sentence
from modesuite_ros.evaluation.journal import Entry, Journal
from modesuite_ros.evaluation.manifest import Binding, Conditions, Manifest, Row
from modesuite_ros.evaluation.metrics import action_clip
from modesuite_ros.evaluation.subject import Subject, changes, load_subject
from modesuite_ros.evaluation.trials.outcome import (
    NOTE_NAME,
    Note,
    Outcome,
    conditions_of,
    read_note,
    weakest,
    write_note,
)
from modesuite_ros.evaluation.trials.recorded import read_recorded
from modesuite_ros.evaluation.trials.schedule import Slot, Ticket, schedule
from modesuite_ros.evaluation.verdict import conclude
from modesuite_ros.policy import load_policy

LEDGER_NAME = 'ledger.jsonl'


class Lab(Protocol):
    rehearsal: bool
    interrupted: bool

    def run_trial(self, subject: Subject, ticket: Ticket, record: Path, ledger: int) -> None: ...
    def choose(self, question: str, answers: Sequence[str]) -> str: ...


class Day:
    """Every attempt that moved the robot is in the ledger, whether or not it counts."""

    def __init__(self, ledger: Journal, lab: Lab, subjects: Sequence[Subject]) -> None:
        self._ledger, self._lab, self._folder = ledger, lab, ledger.path.parent
        if not ledger.entries:
            self._write('day', version=1, day=secrets.token_hex(6), rehearsal=lab.rehearsal)
        if ledger.entries[0]['rehearsal'] != lab.rehearsal:
            raise ModesuiteError(
                f'{self._folder} would mix a rehearsal with a lab day: give another folder with -o.'
            )
        for subject in subjects:
            if not self._entries('contract', subject):
                self._write('contract', subject, binding=subject.binding.model_dump(mode='json'))
            self._check_unchanged(subject)

    def run(self, subject: Subject) -> Manifest:
        """Run the trials that are left, and judge them all."""
        slots = schedule(subject.contract)
        if open_entry := self._left_open(subject):
            say('The last trial was cut short by a crash.')
            ticket = self._ticket(subject, slots[open_entry['trial'] - 1])
            self._settle(subject, ticket, crashed=True)
        for slot in slots:
            while all(entry['row']['void'] for entry in self._attempts(subject, slot)):
                self._attempt(subject, slot, len(slots))
        ended = self._entries('ended', subject)
        rows = [Row.model_validate(entry['row']) for entry in ended]
        heard = [Conditions.model_validate(e['conditions']) for e in ended if e['conditions']]
        # A version-1 ledger has no plugin hashes, so its manifest must claim none.
        binding = Binding(**self._entries('contract', subject)[0]['binding'])
        return conclude(replace(subject, binding=binding), rows, weakest(heard))

    def _attempt(self, subject: Subject, slot: Slot, total: int) -> None:
        if self._lab.interrupted:
            raise KeyboardInterrupt
        self._check_unchanged(load_subject(subject.contract_file))
        ticket = self._ticket(subject, slot)
        again = f', attempt {ticket.attempt}' * (ticket.attempt > 1)
        note = subject.contract.scenarios[slot.scenario].note
        say(
            f'\n{subject.contract.name}, trial {slot.number} of {total}{again}: '
            f'{slot.policy}, {slot.scenario}. {note}'.rstrip()
        )
        self._write('started', subject, trial=slot.number, attempt=ticket.attempt)
        try:
            self._lab.run_trial(subject, ticket, self._record(ticket), self._ledger.fileno())
        finally:
            began = self._settle(subject, ticket, crashed=False)
        if not (began or self._lab.interrupted):
            raise ModesuiteError(
                f'The graph ended before trial {slot.number} began: mend the cause above, and '
                'run the same command to resume.'
            )

    def _settle(self, subject: Subject, ticket: Ticket, crashed: bool) -> bool:
        """Enter an attempt's outcome. Return whether the policy was started at all."""
        where = {'trial': ticket.slot.number, 'attempt': ticket.attempt}
        bag = min(self._record(ticket).glob('*/'), default=None)
        if bag is None:
            self._write('not_begun', subject, **where)
            return False
        try:
            recorded = read_recorded(bag)
        except ModesuiteError as error:
            recorded = None
            say(str(error))
        # Written first, so that a crash at the questions cannot pass for one in the trial.
        if not (bag / NOTE_NAME).exists():
            write_note(Note(crashed=crashed, interrupted=self._lab.interrupted), bag)
        note = read_note(bag)
        grounds = subject.contract.rules.operator_voids
        if grounds and Outcome(ticket, recorded, note).open_to_void:
            answer = self._lab.choose('Does a rule void it?', ('no', *grounds))
            note = note.model_copy(update={'void': '' if answer == 'no' else answer})
        if Outcome(ticket, recorded, note).needs_operator:
            answer = self._lab.choose('You judge this trial. Did it succeed?', ('no', 'yes'))
            note = note.model_copy(update={'success': answer == 'yes'})
        write_note(note, bag)
        row = Outcome(ticket, recorded, note).row(str(bag.relative_to(self._folder)))
        self._write(
            'ended',
            subject,
            **where,
            conditions=recorded and conditions_of(recorded).model_dump(mode='json'),
            row=row.model_dump(mode='json'),
        )
        outcome = (
            f'VOID ({row.void})'
            if row.void
            else ('FAILURE', 'SUCCESS')[row.metrics['success'] == 1]
        )
        say(f'Trial {ticket.slot.number}: {outcome}: {sentence(row.reason)}')
        return True

    def _ticket(self, subject: Subject, slot: Slot) -> Ticket:
        voids = sum(bool(entry['row']['void']) for entry in self._entries('ended', subject))
        return Ticket(
            day=self._ledger.entries[0]['day'],
            contract=subject.contract,
            binding=subject.binding,
            slot=slot,
            attempt=len(self._attempts(subject, slot)) + 1,
            may_void=voids < subject.contract.rules.max_voids,
            action_clip=action_clip(load_policy(subject.files[slot.policy])),
        )

    def _record(self, ticket: Ticket) -> Path:
        attempt = f'{ticket.slot.number:03}.{ticket.attempt}'
        return self._folder / ticket.contract.name / attempt

    def _check_unchanged(self, subject: Subject) -> None:
        frozen = self._entries('contract', subject)
        changed = 'the contract changed'
        if frozen and not (changed := changes(Binding(**frozen[0]['binding']), subject.binding)):
            return
        raise ModesuiteError(
            f'The trials in {self._folder} began before {changed}: restore it, or give another '
            'folder with -o.'
        )

    def _left_open(self, subject: Subject) -> Entry | None:
        last = [e for e in self._ledger.entries if e.get('contract') == subject.contract.name][-1]
        return last if last['event'] == 'started' else None

    def _attempts(self, subject: Subject, slot: Slot) -> list[Entry]:
        return [entry for entry in self._entries('ended', subject) if entry['trial'] == slot.number]

    def _entries(self, event: str, subject: Subject) -> list[Entry]:
        wanted = event, subject.contract.name
        return [e for e in self._ledger.entries if (e['event'], e.get('contract')) == wanted]

    def _write(self, event: str, subject: Subject | None = None, **values: Any) -> None:
        now = datetime.now().astimezone().isoformat(timespec='seconds')
        named = {'contract': subject.contract.name} if subject else {}
        self._ledger.append({'event': event, 'time': now, **named, **values})
