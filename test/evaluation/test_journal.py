import resource
from contextlib import closing

import pytest

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.evaluation.journal import Journal


def append(path, *numbers):
    with closing(Journal(path)) as journal:
        journal.append(*({'n': number} for number in numbers))
        return [entry['n'] for entry in journal.entries]


def test_a_crash_at_any_byte_loses_only_the_unfinished_line_and_removes_nothing(tmp_path):
    path = tmp_path / 'ledger.jsonl'
    append(path, 0, 1)
    whole = path.read_bytes()
    for length in range(len(whole) // 2 - 2, len(whole) + 1):
        path.write_bytes(whole[:length])
        append(path, 9)
        assert append(path) == [*range(whole[:length].count(b'\n')), 9]
        assert path.read_bytes().startswith(whole[:length])


@pytest.mark.parametrize(
    'edit',
    [
        lambda lines: [lines[0], lines[2]],
        lambda lines: [lines[0], lines[2], lines[1]],
        lambda lines: [lines[0], lines[1].replace('"n": 1', '"n": 7'), lines[2]],
        lambda lines: [lines[0], '[]\n'],
    ],
)
def test_a_line_that_was_removed_moved_or_changed_is_found(tmp_path, edit):
    path = tmp_path / 'ledger.jsonl'
    append(path, 0, 1, 2)
    path.write_text(''.join(edit(path.read_text().splitlines(keepends=True))))
    with pytest.raises(ModesuiteError, match='line 2'):
        Journal(path)


def test_only_one_command_writes_at_a_time(tmp_path):
    with closing(Journal(tmp_path / 'a')), pytest.raises(ModesuiteError, match='Another command'):
        Journal(tmp_path / 'a')


def test_a_full_disk_is_told_in_a_sentence_and_loses_nothing_earlier(tmp_path):
    path, limits = tmp_path / 'ledger.jsonl', resource.getrlimit(resource.RLIMIT_FSIZE)
    append(path, 0)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + 9, limits[1]))
    try:
        with pytest.raises(ModesuiteError, match='Cannot write'):
            append(path, 1)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert append(path, 2) == [0, 2]
