"""The recorder under failures of its own thread. The `mcap` library reads what it leaves."""

import resource
import shutil
import threading
from types import SimpleNamespace

import pytest
import yaml
from mcap.reader import make_reader
from rosbags.rosbag2 import Reader

from modesuite_ros.evaluation import recorder as recorder_module
from modesuite_ros.evaluation.bag import BagWriter
from modesuite_ros.evaluation.recorder import MIN_FREE_BYTES, Message, Recorder
from modesuite_ros.stop_codes import StopCode

TOPIC = '/sim/data'


@pytest.fixture
def recorder(tmp_path):
    run = SimpleNamespace(policy=None, record=tmp_path / 'bags', task=SimpleNamespace(name='place'))
    recorder = Recorder(run, {TOPIC: 'std_msgs/msg/String'})
    recorder.begin()
    record_messages(recorder, b'first')
    assert recorder.error is None
    yield recorder
    recorder.close()


def record_messages(recorder, *payloads, topic=TOPIC):
    """Add the messages, and run one whole tick."""
    recorder._job.result()
    for payload in payloads:
        recorder.add(Message(topic, 1, payload))
    recorder.tick()
    recorder._job.result()


def end_episode(recorder):
    directories = []
    recorder.end(directories.append)
    record_messages(recorder)
    return directories[0]


def read_payloads(directory):
    """Return the messages of a bag, on which two libraries and its metadata must agree."""
    with next(directory.glob('*.mcap')).open('rb') as file:
        payloads = [message.data for _, _, message in make_reader(file).iter_messages()]
    with Reader(directory) as reader:
        assert [bytes(cdr) for _, _, cdr in reader.messages()] == payloads
    metadata = yaml.safe_load((directory / 'metadata.yaml').read_text())
    assert metadata['rosbag2_bagfile_information']['message_count'] == len(payloads)
    return payloads


def assert_failed(recorder, expected_text):
    record_messages(recorder)
    assert recorder.error.code is StopCode.RECORDING_FAILED
    assert expected_text in recorder.error.message


def test_any_write_error_is_kept_and_leaves_a_valid_bag(recorder, capsys):
    record_messages(recorder, b'second', topic='/unregistered')
    assert_failed(recorder, 'KeyError')
    record_messages(recorder, b'third')
    assert read_payloads(end_episode(recorder)) == [b'first']
    assert_failed(recorder, 'KeyError')
    assert 'KeyError' in capsys.readouterr().err


def test_a_partial_record_is_removed_and_its_error_outlasts_the_space_check(recorder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    # The limit applies to pytest's own output files too, so it is larger than those.
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000_000, limits[1]))
    try:
        record_messages(recorder, bytes(21_000_000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    record_messages(recorder, b'third')
    assert read_payloads(end_episode(recorder)) == [b'first']
    assert_failed(recorder, 'File too large')


def test_an_error_while_closing_is_kept(recorder, monkeypatch):
    monkeypatch.setattr('mcap.writer.Writer.finish', lambda _: 1 / 0)
    record_messages(recorder, b'second')
    assert read_payloads(end_episode(recorder)) == [b'first', b'second']
    assert_failed(recorder, 'ZeroDivisionError')


def test_an_error_in_the_callback_is_kept(recorder, tmp_path):
    recorder.end(lambda _: 1 / 0)
    assert_failed(recorder, 'result cannot be reported (ZeroDivisionError')
    assert read_payloads(next(tmp_path.glob('bags/*'))) == [b'first']


def test_a_bag_that_is_deleted_during_its_episode_is_an_error(recorder, tmp_path):
    shutil.rmtree(tmp_path / 'bags')
    assert_failed(recorder, 'No such file')


def test_low_space_is_an_error_during_an_episode_and_loses_nothing(recorder, monkeypatch):
    usage = SimpleNamespace(free=MIN_FREE_BYTES - 1)
    monkeypatch.setattr(shutil, 'disk_usage', lambda _: usage)
    assert_failed(recorder, 'only 99 MB')
    record_messages(recorder, b'the stop')
    assert read_payloads(end_episode(recorder)) == [b'first', b'the stop']
    assert_failed(recorder, 'only 99 MB')
    usage.free = MIN_FREE_BYTES
    record_messages(recorder)
    assert recorder.error is None


def test_a_missing_directory_is_an_error_until_it_is_restored(recorder, tmp_path):
    end_episode(recorder)
    directory = tmp_path / 'bags'
    directory.rename(tmp_path / 'moved')
    directory.touch()
    assert_failed(recorder, 'not available')
    directory.unlink()
    record_messages(recorder)
    assert recorder.error is None


def test_a_stalled_disk_is_an_error_until_it_responds(recorder, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(recorder_module, 'MAX_WAITING_S', -1)
    monkeypatch.setattr(BagWriter, 'flush', lambda _: released.wait(30))
    recorder.tick()
    error = recorder.error
    released.set()
    record_messages(recorder)
    assert 'stalled' in error.message
    assert recorder.error is None
