"""Reads the markers in a CSV export from Motive, as exported or as a spreadsheet saved it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, dropwhile, islice
from math import isfinite, nan
from operator import not_
from pathlib import Path
from typing import NamedTuple

import numpy as np
from charset_normalizer import from_bytes
from numpy.typing import NDArray

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.file_kinds import FileKind, expect_file_kind
from modesuite_ros.state import Array

MAX_HEADER_LINES = 50
MAX_LEGACY_HEADER_CHARACTERS = 20_000
MAX_LINE_CHARACTERS = 30_000_000
METRES_PER = {'meters': 1.0, 'centimeters': 0.01, 'millimeters': 0.001}
EXPORT_AGAIN = 'export the take from Motive as CSV, with its header and markers'

_AXES_ROW = re.compile(r'(?:^|[\s",;|])frame["\s]*?([,;\t|])["\s]*time', re.IGNORECASE)
_LEGACY_INFO_ROW = re.compile(
    r'^\W{0,3}info["\s]*?([,;\t|])["\s]*(version|framecount)', re.I | re.M
)
_GROUPED = re.compile(r'-?[1-9]\d{0,2}(,\d{3})+')
_BLANKS = ('', 'nan', 'na', 'n/a', '#n/a', 'null', '-')


class Exposure(NamedTuple):
    frame: int
    time_s: float
    markers: Array  # (n, 3) metres, in the export's axes
    ids: NDArray[np.int64]  # (n,) indices into the take's names


@dataclass(frozen=True)
class Take:
    names: list[str]
    on_body: NDArray[np.bool_]  # whether each marker belongs to a rigid body
    exposures: list[Exposure]


def read_take(path: Path) -> Take:
    """Read a take. Time and memory grow with the cells that are filled, not with the columns."""
    with expect_file_kind(path, FileKind.MOTIVE_CSV):
        return _read_csv(path)


def _read_csv(path: Path) -> Take:
    try:
        with path.open('rb') as file:
            text = from_bytes(file.read(4096), cp_isolation=['utf_8', 'utf_16', 'cp1252']).best()
        with path.open(encoding=text.encoding if text else 'utf_8', errors='replace') as file:
            legacy_row = _LEGACY_INFO_ROW.search(file.read(MAX_LEGACY_HEADER_CHARACTERS))
            file.seek(0)
            lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), '')
            if legacy_row:
                return _LegacyReader(path, lines).read_take(delimiter=legacy_row[1])
            return _Reader(path, lines).take()
    except OSError as error:
        raise ModesuiteError(f'Cannot read {path}: {error.strerror}.') from error
    except (csv.Error, UnicodeError) as error:
        raise ModesuiteError(f'{path} is not a CSV file ({error}): {EXPORT_AGAIN}.') from error


class _LineReader:
    """Counts lines for error messages, and parses numbers in any locale."""

    def __init__(self, path: Path, lines: Iterator[str]) -> None:
        self._path, self._line = path, 0
        self._lines = self._counted(lines)
        self._comma_groups = False  # whether the times show that 1,234 is over a thousand

    def _counted(self, lines: Iterator[str]) -> Iterator[str]:
        for self._line, line in enumerate(lines, 1):
            if len(line) >= MAX_LINE_CHARACTERS:
                raise self._error(f'over {MAX_LINE_CHARACTERS:,} characters; export a shorter take')
            yield line

    def _error(self, problem: str) -> ModesuiteError:
        return ModesuiteError(f'{self._path}, line {self._line}: {problem}.')

    def _number(self, cell: str) -> float:
        text = cell
        if ',' in cell:
            # Only grouped digits (2,659.74 or 2.659,74) hold both marks; the last is the decimal.
            grouped = self._comma_groups and _GROUPED.fullmatch(cell)
            text = cell.replace(',' if grouped or cell.rfind('.') > cell.rfind(',') else '.', '')
        value = _float(text)
        if not isfinite(value):
            found = f"'{cell[:30]}'" if cell else 'an empty cell'
            raise self._error(f'{found} stands where a number should; correct or delete the row')
        return value


class _Reader(_LineReader):
    """Formats 1.21 and later: a header, then one row a frame with three columns a marker."""

    def __init__(self, path: Path, lines: Iterator[str]) -> None:
        super().__init__(path, lines)
        header = []
        for line in islice(self._lines, MAX_HEADER_LINES):
            header.append(line.lstrip('\ufeff'))
            if found := _AXES_ROW.search(header[-1][:200]):
                break
        else:
            raise ModesuiteError(
                f"{path} has no row that starts 'Frame,Time', as exports of format 1.21 and later "
                f'have: {EXPORT_AGAIN}.'
            )
        self._delimiter = found[1]
        rows = csv.reader(header, delimiter=self._delimiter, skipinitialspace=True)
        self._header = [[cell.strip() for cell in row] for row in rows if any(row)]
        # One match skips a whole run of empty cells.
        self._cell = re.compile(f'([{found[1]}]*)( *"[^"]*" *|[^{found[1]}]+)')

    def take(self) -> Take:
        scale = METRES_PER.get(self._setting('length units').replace('tre', 'ter'))
        if scale is None:
            raise ModesuiteError(
                f"{self._path} does not give 'Length Units' as Meters, Centimeters or Millimeters "
                f'in its first row: {EXPORT_AGAIN}.'
            )
        names, on_body, columns = self._columns()
        marker_at = {column: n // 3 for n, column in enumerate(columns)}
        first = [cell.lower() for cell in self._header[-1]].index('frame')
        frames: list[int] = []
        times_s, seen = [], []
        for line in self._lines:
            cells = self._cells(line)
            if not cells:
                continue
            self._comma_groups |= '.' in cells.get(first + 1, '') and ',' not in cells[first + 1]
            frame, time_s = (self._number(cells.get(column, '')) for column in (first, first + 1))
            if frame % 1 or (frames and frame <= frames[-1]):
                raise self._error(f'frame {frame:g} is out of order; sort the rows by frame')
            if max(cells) >= len(self._header[-1]):
                raise self._error(f'there are more cells than the header has; {EXPORT_AGAIN}')
            ids = sorted({marker_at[column] for column in cells if column in marker_at})
            filled = [cells.get(column, '') for n in ids for column in columns[3 * n : 3 * n + 3]]
            values = [self._number(cell) for cell in filled]
            frames.append(int(frame))
            times_s.append(time_s)
            seen.append((np.array(values).reshape(-1, 3) * scale, np.array(ids, np.int64)))
        if not frames:
            raise ModesuiteError(f'{self._path} has a header but no frames: {EXPORT_AGAIN}.')
        rows = zip(frames, self._times(np.array(frames), np.array(times_s)), seen, strict=True)
        return Take(names, on_body, [Exposure(n, time_s, *view) for n, time_s, view in rows])

    def _setting(self, key: str) -> str:
        for row in self._header:
            cells = [' '.join(cell.lower().replace('_', ' ').split()) for cell in row[:60]]
            if key in cells[:-1]:
                return cells[cells.index(key) + 1]
        return ''

    def _columns(self) -> tuple[list[str], NDArray[np.bool_], list[int]]:
        """Return the markers' names, which are on bodies, and their X, Y and Z columns."""
        width = len(self._header[-1])
        rows = [row + [''] * (width - len(row)) for row in self._header]
        lower = [[cell.lower() for cell in row] for row in rows]
        top = next(
            (n for n, row in enumerate(lower[:-2]) if {'marker', 'rigid body'} & {*row}), None
        )
        if top is None:
            raise ModesuiteError(f"{self._path} has no columns of type 'Marker': {EXPORT_AGAIN}.")
        kinds, labels, axes = lower[top], rows[top + 1], lower[-1]
        bodies = {labels[column] for column in range(width) if kinds[column] == 'rigid body'}
        # 'Rigid Body Marker' columns are solved from the body's pose, so they are no measurements.
        columns = [n for n in range(width) if kinds[n] == 'marker' and axes[n] in ('x', 'y', 'z')]
        if [axes[column] for column in columns] != ['x', 'y', 'z'] * (len(columns) // 3):
            raise self._error(f"a marker's X, Y and Z do not follow each other; {EXPORT_AGAIN}")
        names = [labels[column] for column in columns[::3]]
        on_body = [':' in name and name.rpartition(':')[0] in bodies for name in names]
        return names, np.array(on_body, bool), columns

    def _cells(self, line: str) -> dict[int, str]:
        """Return a row's filled cells by column."""
        cells, column = {}, 0
        for skipped, cell in self._cell.findall(line.rstrip(f'{self._delimiter}\n\x1a')):
            column += len(skipped)
            if (cell := cell.strip().strip('"').strip()).lower() not in _BLANKS:
                cells[column] = cell
        return cells

    def _times(self, frames: NDArray[np.integer], written_s: Array) -> list[float]:
        """Return times from the frame numbers, since Motive and spreadsheets round the column."""
        for key in ('export frame rate', 'capture frame rate'):
            rate_hz = _float(self._setting(key))
            if rate_hz > 0 and np.ptp(late_s := written_s - frames / rate_hz) < 0.011:
                return (frames / rate_hz + (late_s[0] if abs(late_s[0]) > 0.006 else 0)).tolist()
        if (np.diff(written_s) <= 0).any():
            raise ModesuiteError(
                f"{self._path} has times that neither rise nor match its 'Export Frame Rate': "
                f'{EXPORT_AGAIN}.'
            )
        return written_s.tolist()


class _LegacyReader(_LineReader):
    """Format 1.1, in metres. The first cell of each row gives the row's type.

    A `frame` row has the index, the time, a count of rigid bodies and their cells, and then a
    count of markers and their cells.
    """

    ROW_TYPES = ('comment', 'info', 'frame', 'rigidbody', 'trackable')
    BODY_CELL_COUNT = 11  # id, position, quaternion, Euler angles
    MARKER_CELL_COUNT = 5  # x, y, z, id, name

    def read_take(self, delimiter: str) -> Take:
        indices: dict[tuple[str, str], int] = {}  # by marker id and name
        exposures: list[Exposure] = []
        for row in csv.reader(self._lines, delimiter=delimiter, skipinitialspace=True):
            cells = list(dropwhile(not_, (cell.strip('\ufeff" \t') for cell in row)))
            row_type = ''.join(cells[:1]).lower()
            # A title has few cells. Anything longer is data, which must not be skipped.
            if row_type not in self.ROW_TYPES and any(cells[self.MARKER_CELL_COUNT :]):
                raise self._error(f"'{cells[0][:30]}' is not a row type; correct or delete the row")
            if row_type == 'lefthanded':
                raise self._error('the axes are left-handed; export with right-handed axes')
            if row_type != 'frame':
                continue
            frame, time_s = self._parse_count(cells, 1), self._number(''.join(cells[2:3]))
            if exposures and (frame <= exposures[-1].frame or time_s <= exposures[-1].time_s):
                raise self._error(f'frame {frame} at {time_s:g} s is out of order; {EXPORT_AGAIN}')
            markers = self._split_markers(cells)
            positions = np.array([[*map(self._number, marker[:3])] for marker in markers])
            ids = [indices.setdefault((marker[3], marker[4]), len(indices)) for marker in markers]
            exposures.append(
                Exposure(frame, time_s, positions.reshape(-1, 3), np.array(ids, np.int64))
            )
        if not exposures:
            raise ModesuiteError(f'{self._path} has a header but no frames: {EXPORT_AGAIN}.')
        return Take([name for _, name in indices], np.zeros(len(indices), bool), exposures)

    def _split_markers(self, cells: list[str]) -> list[tuple[str, ...]]:
        """Return the cells of each visible marker in a `frame` row."""
        start = 5 + self.BODY_CELL_COUNT * self._parse_count(cells, 3)
        marker_count = self._parse_count(cells, start - 1)
        end = start + self.MARKER_CELL_COUNT * marker_count
        if len(cells) < end or any(cells[end:]):
            raise self._error(f'the row does not hold its {marker_count} markers; {EXPORT_AGAIN}')
        markers = batched(cells[start:end], self.MARKER_CELL_COUNT)
        # Windows prints NaN as 1.#QNAN or -1.#IND.
        return [each for each in markers if '#' not in each[0] and each[0].lower() not in _BLANKS]

    def _parse_count(self, cells: list[str], index: int) -> int:
        value = self._number(cells[index] if index < len(cells) else '')
        if value < 0 or value % 1:
            raise self._error(f'cell {index + 1} is {value:g}, not a count; {EXPORT_AGAIN}')
        return int(value)


def _float(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        try:
            return float(''.join(text.replace(',', '.').replace('\u2212', '-').split()))
        except ValueError:
            return nan
