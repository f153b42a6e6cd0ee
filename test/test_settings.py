import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import replacing
from modesuite_ros.settings import Settings, Vector3, read_settings
from modesuite_ros.share import SHARE
from modesuite_ros.tasks import load_task


class Device(Settings):
    port: int
    serial: str = ''
    gain: float = 1.0


class Room(Settings):
    device: Device
    corner: Vector3 = (0, 0, 0)


CLEAN = "device:\n  port: 10\n  serial: '012345'\n  gain: 0.001\ncorner: [1, 2, 3]\n"


@pytest.fixture(scope='module')
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp('settings') / 'room.yaml'

    def read(text, encoding='utf-8'):
        path.write_bytes(text.encode(encoding))
        return read_settings(Room, path)

    return read


@pytest.mark.parametrize(
    ('old', 'new'),
    [
        ('port: 10', 'port: 010'),
        ('port: 10', 'Port: "10"'),
        ('port: 10', 'port: 0xA'),
        ("'012345'", '012345'),
        ('0.001', '1e-3'),
        ('0.001', '1e\N{MINUS SIGN}3'),
        ('  ', '\t'),
        (' ', '\N{NO-BREAK SPACE}'),
        ('\n', '  \r\n'),
    ],
)
def test_a_file_as_typed_reads_as_the_clean_one(read, old, new):
    assert read(CLEAN.replace(old, new)) == read(CLEAN)


@pytest.mark.parametrize('encoding', ['utf-8-sig', 'utf-16'])
def test_notepads_encodings_are_read(read, encoding):
    assert read(f'# 90°\n{CLEAN}', encoding) == read(CLEAN)


@pytest.mark.parametrize('text', ['2027-01-04', '2027-13-45', '12:30'])
def test_what_looks_like_a_date_or_a_time_stays_text(read, text):
    assert read(CLEAN.replace("'012345'", text)).device.serial == text


@pytest.mark.parametrize(
    ('old', 'new', 'message'),
    [
        ('0.001', '1:30', "device.gain: .* not '1:30'"),
        ('0.001', '0,001', "device.gain: .* not '0,001'"),
        ('0.001', '.nan', 'device.gain: .*finite'),
        ('0.001', '', 'device.gain: this has no value'),
        ('0.001', '!!bool x', 'line 4: tags'),
        ('0.001', '*other', 'line 4: aliases'),
        ('  gain', ' gain', 'line 4: .*check the indentation'),
        ('gain', 'port', "line 4: 'port' is given twice"),
        ('gain', 'gian', "unknown key 'gian'; use gain"),
        ('  port: 10\n', '', 'device.port: this is required'),
        ('[1, 2, 3]', '[1, 2]', r'corner: \[1, 2\] has too few values'),
        ('[1, 2, 3]', '[1,5, 2, 3]', 'corner: give at most 3 values, not 4'),
        ('[1, 2, 3]', '(1, 2, 3)', 'corner: give a list in square brackets'),
        ('[1, 2, 3]', '[' * 1000, 'nested more than'),
    ],
)
def test_a_mistake_is_named(read, old, new, message):
    with pytest.raises(ModesuiteError, match=f'room.yaml.*{message}'):
        read(CLEAN.replace(old, new))


@given(st.integers(0, len(CLEAN)), st.text('019_xeb.:-+,[]{}!&*?<=~"\' \n\t', max_size=6))
def test_no_slip_of_the_hand_gives_a_traceback(read, place, slip):
    try:
        assert isinstance(read(CLEAN[:place] + slip + CLEAN[place + 1 :]), Room)
    except ModesuiteError as error:
        assert 'room.yaml' in str(error)


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / 'points.csv').write_text('old')
    with pytest.raises(ModesuiteError, match='No space'), replacing(path) as partial:
        partial.write_text('ne')
        raise OSError(28, 'No space left on device')
    assert [file.read_text() for file in tmp_path.iterdir()] == ['old']


def test_a_choice_is_read_in_any_letter_case_and_other_text_as_it_is(tmp_path):
    text = (SHARE / 'config' / 'tasks' / 'drag.yaml').read_text()
    (path := tmp_path / 'task.yaml').write_text(
        text.replace('kind: belt', 'kind: BELT').replace('name: drag', 'name: Drag')
    )
    task = load_task(path)
    assert (task.material.kind, task.name) == ('belt', 'Drag')
