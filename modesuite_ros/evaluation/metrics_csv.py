"""Reads episode metrics that another robot or simulator wrote, one episode to a row."""

import csv
import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import isfinite
from pathlib import Path
from typing import Any
from unicodedata import normalize

from charset_normalizer import from_bytes

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.contract import MAX_EPISODES, Contract
from modesuite_ros.evaluation.manifest import Row, Stage
from modesuite_ros.files import read_whole

MAX_BYTES = 50_000_000
MAX_TITLE_LINES = 50
KEYS = ('policy', 'scenario', 'seed', 'episode', 'horizon_s')
# What nearly every cell is, by the file's decimal mark.
PLAIN_NUMBER = dict.fromkeys(('', '.'), re.compile(r'-?\d{1,15}(\.\d+)?')) | {
    ',': re.compile(r'-?\d{1,15}')
}
WORDS = {
    **dict.fromkeys(('true', 'yes', 'y', 'pass', 'passed', 'success'), 1.0),
    **dict.fromkeys(('false', 'no', 'n', 'fail', 'failed', 'failure'), 0.0),
    **dict.fromkeys(('', '-', 'na', 'n/a', '#n/a', 'null', 'none', '#div/0!', '#num!'), None),
}


def read_metrics(path: Path, contract: Contract) -> tuple[list[Row], str]:
    """Return the episodes and the file's SHA-256. No row is dropped: it may be one that fails."""
    content = read_whole(path, MAX_BYTES)
    text = str(from_bytes(content, cp_isolation=['utf_8', 'utf_16', 'cp1252']).best() or '')
    table = _Table(io.StringIO(text.lstrip('\ufeff'), newline=None).readlines(), contract)
    try:
        return list(table.rows()), hashlib.sha256(content).hexdigest()
    except (ValueError, csv.Error) as error:
        where = f', line {table.line}' if table.line else ''
        raise ModesuiteError(f'{path}{where}: {error}.') from error


@lru_cache(4096)  # names and small numbers come again in every row
def _plain(name: object) -> str:
    return re.sub(r'[\s_-]+', '_', normalize('NFKC', str(name)).strip().casefold())


@lru_cache(4096)
def _digits(cell: str) -> str:
    return re.sub(r"[\s']", '', normalize('NFKC', cell).casefold()).replace('\N{MINUS SIGN}', '-')


@lru_cache(4096)
def _decimal_mark(number: str) -> str:
    """Return the decimal mark that a number shows for certain, or '': 1,234 shows none."""
    if re.fullmatch(r'[-+]?[1-9]\d{0,2}([.,]\d{3})%?', number):
        return ''
    marks = re.findall('[.,]', number) if re.fullmatch(r'[-+.,e%\d]+', number) else []
    if len(marks) > 1 and len(set(marks)) == 1:
        return '.' if marks[0] == ',' else ','
    return marks[-1] if marks else ''


class _Table:
    def __init__(self, lines: list[str], contract: Contract) -> None:
        self._lines, self._contract, self.line = lines, contract, 0
        self._gated = [gate.metric for gate in contract.gates]
        self._metrics = dict.fromkeys([*contract.metrics, 'success', 'steps', 'seconds'])

    def rows(self) -> Iterator[Row]:
        contract, seen = self._contract, set()
        counts: Counter[tuple[Any, ...]] = Counter()
        records, names = list(self._records()), list(map(_plain, self._metrics))
        numbers = {row.get(name, '') for _, row in records for name in names}
        marks = {_decimal_mark(_digits(number)) for number in numbers}
        self._decimal = '' if {'.', ','} <= marks else max(marks, default='')
        for self.line, cells in records:
            policy = self._choice(cells, 'policy', contract.policies)
            scenario = self._choice(cells, 'scenario', list(contract.scenarios))
            seed = self._choice(cells, 'seed', contract.seeds)
            cell = self._stage(cells), policy, scenario, seed
            episode = self._whole(cells, 'episode') if 'episode' in cells else counts[cell]
            counts[cell] += 1
            if (cell, episode) in seen:
                raise ValueError(f'episode {episode} of {policy} is there twice; keep one')
            seen.add((cell, episode))
            metrics = {n: self._number(cells, n) for n in self._metrics if _plain(n) in cells}
            if metrics.get('success') not in (0, 1, None):
                raise ValueError(f'success is {cells["success"][:60]!r}; give 0 or 1')
            yield Row(
                stage=cell[0],
                policy=policy,
                scenario=scenario,
                seed=seed,
                episode=episode,
                metrics=metrics,
            )

    def _records(self) -> Iterator[tuple[int, dict[str, str]]]:
        if sum(map(bool, map(str.strip, self._lines))) > MAX_EPISODES + MAX_TITLE_LINES:
            raise ValueError(f'there are over {MAX_EPISODES:,} episodes; give fewer')
        start, header = self._header()
        for name in map(_plain, (*KEYS, *self._metrics)):
            if header.count(name) > 1:
                raise ValueError(f"the column '{name}' is there twice; keep one")
        reader = csv.reader(self._lines[start:], delimiter=self._delimiter, skipinitialspace=True)
        self.line = start
        for row in reader:
            lines = self._lines[self.line : start + reader.line_num]
            self.line, row = self.line + 1, [cell.strip() for cell in row]
            if len(lines) > 1:
                self._check_quotes(lines)
                self.line += len(lines) - 1
            if any(row[len(header) :]):
                raise ValueError('it has more cells than the header; quote any decimal comma')
            if any(row) and (_plain(row[0]) != header[0] or list(map(_plain, row)) != header):
                yield self.line, dict(zip(header, row + [''] * len(header), strict=False))

    def _check_quotes(self, lines: list[str]) -> None:
        """A note may span lines, but a stray quote would swallow the episodes after it."""
        try:
            next(csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            raise ValueError('a quotation is not closed; close it') from None

    def _header(self) -> tuple[int, list[str]]:
        """Find the row that names the most columns that we know, under any title."""
        known = set(map(_plain, (*KEYS, *self._metrics)))
        options = [
            (len(known & set(names)), -number, names, delimiter)
            for number, line in enumerate(self._lines[:MAX_TITLE_LINES], 1)
            for delimiter in ',;\t|'
            for row in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
            if set(names := list(map(_plain, row))) & set(map(_plain, self._gated))
        ]
        if not options:
            raise ValueError(f"no column is named '{self._gated[0]}'; name one for each metric")
        _, number, header, self._delimiter = max(options, key=lambda option: option[:2])
        return -number, header

    def _stage(self, cells: dict[str, str]) -> Stage:
        """An episode that was cut shorter than the contract asks is no evidence for its gates."""
        if not ((full_s := self._contract.horizons.full_s) and 'horizon_s' in cells):
            return 'matrix'
        if (horizon_s := self._number(cells, 'horizon_s')) is None:
            raise ValueError('horizon_s has no value; give one in every row')
        return 'screen' if horizon_s < full_s else 'matrix'

    def _choice(self, cells: dict[str, str], column: str, choices: Sequence[Any]) -> Any:
        if column not in cells and len(choices) == 1:
            return choices[0]
        known = ' or '.join(map(str, choices))
        if column not in cells:
            raise ValueError(f"there is no column '{column}'; add one that says {known}")
        given = self._whole(cells, column) if column == 'seed' else cells[column]
        if given in choices:
            return given
        matches = [each for each in choices if _plain(each) == _plain(given)]
        if not matches:
            raise ValueError(f'the contract has no {column} {str(given)[:60]!r}; use {known}')
        return matches[0]

    def _whole(self, cells: dict[str, str], column: str) -> int:
        number = self._number(cells, column)
        if number is None or number % 1:
            raise ValueError(f'{column} is {cells[column][:60]!r}; give a whole number')
        return int(number)

    def _number(self, cells: dict[str, str], column: str) -> float | None:
        given = cells[_plain(column)]
        if PLAIN_NUMBER[self._decimal].fullmatch(given):
            return float(given)
        text = _digits(given)
        if text in WORDS:
            return WORDS[text]
        decimal = _decimal_mark(text) or self._decimal
        if not decimal and ',' in text:
            raise ValueError(f'{column} is {given[:60]!r}, which reads two ways; drop its comma')
        group = '.' if decimal == ',' else ','
        if re.match(rf'[-+]?\d{{1,3}}(\{group}\d{{3}})+(?!\d)', text):
            text = text.replace(group, '')
        text = text.replace(',', '.') if decimal == ',' else text
        try:
            number = float(f'{text[:-1]}e-2' if text.endswith('%') else text)
        except ValueError:
            raise ValueError(f'{column} is {given[:60]!r}; give a number, true or false') from None
        return number if isfinite(number) else None
