"""Files are made by the real NumPy and torch, as MoDeSuite's teleop script makes them."""

import pickle
import subprocess
import sys
from functools import cache
from io import BytesIO

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from software_camera import picture

from modesuite_ros.demos import inert, pickled
from modesuite_ros.demos.importing import import_demo
from modesuite_ros.errors import ModesuiteError
from modesuite_ros.tasks import load_task
from modesuite_ros.vision.actions import DISCRETE

TASK = load_task('curtain')
# The simulator's keys, with the index and value that each sets, and what they mean.
KEYS = {
    'UP': (0, 2, 'forward'),
    'DOWN': (0, -2, 'back'),
    'LEFT': (1, -2, 'right'),
    'RIGHT': (1, 2, 'left'),
    'M': (2, 2, 'turn_left'),
    'N': (2, -2, 'turn_right'),
    'W': (3, 0.05, 'hand_forward'),
    'S': (3, -0.05, 'hand_back'),
    'A': (4, 0.05, 'hand_left'),
    'D': (4, -0.05, 'hand_right'),
    'Z': (5, 0.05, 'hand_up'),
    'X': (5, -0.05, 'hand_down'),
}


def step(number, key='UP', size=(64, 48), **changes):
    index, value, _ = KEYS.get(key, KEYS['UP'])
    action = torch.zeros(1, 9)
    action[0, index] = value
    obs = torch.from_numpy(picture(20 * number, size))[None]
    return {'obs': obs, 'key': key, 'action': action, **changes}


def saved(steps):
    np.save(file := BytesIO(), np.array(steps, dtype=object))
    return file.getvalue()


def read(content, folder):
    (path := folder / 'demo.npy').write_bytes(content)
    return import_demo(path, TASK, 'theirs')


def test_keys_become_our_actions_and_pictures_the_tasks_views(tmp_path):
    demo = read(saved([step(n, key, (640, 480)) for n, key in enumerate(KEYS)]), tmp_path)
    assert demo.actions.tolist() == [DISCRETE[name].tolist() for *_, name in KEYS.values()]
    assert (demo.task, demo.source, demo.look) == ('curtain', 'imported', 'theirs')
    middle = picture(60, (640, 480))[60:420:2, ::2]
    assert abs(demo.views[3].rgb.astype(int) - middle).mean() < 2


def test_steps_that_share_a_picture_are_one_tick_and_the_gripper_key_toggles(tmp_path):
    keys = [(0, 'UP'), (0, 'W'), (0, 'UP'), (1, 'K'), (2, 'K'), (3, 'UP_n'), (4, 'K')]
    demo = read(saved([step(*each) for each in keys]), tmp_path)
    assert demo.actions[0].tolist() == [1, 0, 0, 1, 0, 0, 0]
    assert demo.actions[:, 6].tolist() == [0, 1, 0, 0, -1]
    assert [view.stamp_s for view in demo.views] == [0, 0.1, 0.2, 0.3, 0.4]


def test_cuda_tensors_are_read_without_torch_or_pickle(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.serialization, 'location_tag', lambda _: 'cuda:0')
    (path := tmp_path / 'demo.npy').write_bytes(saved([step(0, 'M')]))
    assert b'cuda:0' in path.read_bytes()
    script = (
        'import sys, pathlib; from modesuite_ros.demos.importing import import_demo\n'
        'from modesuite_ros.tasks import load_task\n'
        "task, events = load_task('curtain'), set()\n"
        'sys.addaudithook(lambda event, _: events.add(event))\n'
        "demo = import_demo(pathlib.Path(sys.argv[1]), task, '')\n"
        "print(demo.actions[0, 2], 'torch' in sys.modules, 'pickle.find_class' in events)"
    )
    told = subprocess.check_output([sys.executable, '-c', script, path], text=True)
    assert told.split() == ['1.0', 'False', 'False']


@pytest.mark.parametrize('protocol', [3, 4])
@pytest.mark.parametrize(
    'value',
    [
        torch.arange(120).reshape(2, 3, 4, 5)[1, :, 1:, ::2].permute(2, 0, 1),
        torch.linspace(-1, 1, 6, dtype=torch.float16).expand(3, 6),
        torch.ones(4, dtype=torch.float64, requires_grad=True),
        np.arange(12, dtype='>f4').reshape(3, 4),
        np.asfortranarray(np.arange(12, dtype=np.uint8).reshape(3, 4)),
    ],
)
def test_arrays_equal_those_of_the_real_libraries(value, protocol):
    found = inert.read_pickle(BytesIO(pickle.dumps(value, protocol)), pickled.ALLOWED, 100)
    assert pickled.read_array(found).tolist() == value.tolist()


def test_a_file_of_numpy_1_is_read(tmp_path):
    steps, header = np.array([step(0), step(1)], dtype=object), BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(steps))
    old = pickle.dumps(steps, 3).replace(b'numpy._core', b'numpy.core')
    assert len(read(header.getvalue() + old, tmp_path)) == 2


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize('inside_a_tensor', [False, True])
def test_a_forbidden_global_is_named_and_never_called(inside_a_tensor, tmp_path):
    trap = Calls(open, str(tmp_path / 'was_run'), 'w')
    if inside_a_tensor:
        storage = Calls(torch.storage._load_from_bytes, pickle.dumps(trap, 2))
        trap = Calls(torch._utils._rebuild_tensor_v2, storage, 0, (1,), (1,), False, {})
    with pytest.raises(ModesuiteError, match=r"demo\.npy: it holds '_?io\.open'.*could run code"):
        read(saved([step(0, obs=trap)]), tmp_path)
    assert not (tmp_path / 'was_run').exists()


@pytest.mark.parametrize(
    ('offset', 'shape', 'strides'),
    [(0, (9,), (2,)), (5, (9,), (1,)), (0, (9,), (-1,)), (0, (10**7, 10**7), (0, 0))],
)
def test_a_tensor_cannot_reach_outside_its_storage(offset, shape, strides, tmp_path):
    rebuild, (storage, *_) = torch.zeros(9).__reduce_ex__(4)
    action = Calls(rebuild, storage, offset, shape, strides, False, {})
    with pytest.raises(ModesuiteError, match='is damaged'):
        read(saved([step(0, action=action)]), tmp_path)


@pytest.mark.parametrize(
    ('steps', 'words'),
    [
        ([], 'it has 0 steps'),
        ([{'image': 1}], "step 0 needs 'obs' and 'action'"),
        ([{(1, 2): 1}], 'a key that is not text'),
        ([step(0), step(1, obs=torch.zeros(1, 48, 64, 3))], "step 1: 'obs' is float32"),
        ([step(0, obs=torch.zeros(2, 48, 64, 3, dtype=torch.uint8))], 'give one uint8 picture'),
        ([step(0, obs=torch.zeros(1, dtype=torch.uint8).expand(4000, 4000, 3))] * 99, 'split'),
        ([step(0, action=torch.zeros(7))], '9 or 10 finite'),
        ([step(0, action=torch.full((9,), torch.nan))], '9 or 10 finite'),
        ([step(0, action=torch.ones(9))], 'turns the hand'),
    ],
)
def test_other_content_is_named(steps, words, tmp_path):
    with pytest.raises(ModesuiteError, match=words):
        read(saved(steps), tmp_path)


def test_other_and_oversized_files_are_named(tmp_path, monkeypatch):
    np.save(plain := BytesIO(), np.zeros(3))
    for content, words in ((plain.getvalue(), 'plain array'), (b'', 'damaged')):
        with pytest.raises(ModesuiteError, match=words):
            read(content, tmp_path)
    for limit in ('MAX_PARTS', 'MAX_BYTES'):
        monkeypatch.setattr(pickled, limit, 50)
        with pytest.raises(ModesuiteError, match=r'over 50 (parts|bytes)'):
            read(sample(), tmp_path)


@cache
def sample():
    return saved([step(0, size=(2, 2)), step(1, size=(2, 2))])


@given(st.lists(st.tuples(st.floats(0, 0.999), st.binary(max_size=3)), min_size=1, max_size=3))
def test_damage_gives_a_sentence_and_never_a_traceback(tmp_path_factory, changes):
    content = bytearray(sample())
    for place, replacement in changes:
        content[int(place * len(content)) : int(place * len(content)) + 1] = replacement
    try:
        assert len(read(content, tmp_path_factory.getbasetemp())) <= 2
    except ModesuiteError as error:
        assert 'demo.npy' in str(error)
