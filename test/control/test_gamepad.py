"""The layouts are those that the `joy` package documents, and that its users report."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modesuite_ros.control.gamepad import Gamepad
from modesuite_ros.errors import ModesuiteError

# Axes at rest, button count, right stick's axes, and buttons in the order of their indices.
SUPPORTED = {
    'game_controller_node': (
        [0.0] * 6,
        21,
        (2, 3),
        'A B X Y Back Guide Start L3 R3 LB RB Up Down Left Right',
    ),
    'xbox_usb': ([0, 0, 1, 0, 0, 1, 0, 0], 11, (3, 4), 'A B X Y LB RB Back Start Guide L3 R3'),
}
UNSUPPORTED = {
    'xbox_bluetooth': ([0, 0, 0, 0, 1, 1, 0, 0], 15),
    'ps4': ([0, 0, 1, 0, 0, 1, 0, 0], 13),
    'logitech_direct_input': ([0] * 6, 12),
    'other_triggers_in_the_size_of_xbox': ([0, 0, 0, 0, 1, 1, 0, 0], 11),
    'other_triggers_in_the_size_of_sdl': ([0, 0, 1, 0, 0, 1], 21),
    'no_axes': ([], 2),
}


@pytest.fixture(params=SUPPORTED)
def send(request):
    """Return a function that sends held buttons and sticks to an identified gamepad."""
    rest_axes, button_count, right_axes, names = SUPPORTED[request.param]
    gamepad = Gamepad()

    def send(held='', left=(0, 0), right=(0, 0)):
        axes, buttons = list(rest_axes), [0] * button_count
        for index, value in zip((0, 1, *right_axes), (*left, *right), strict=True):
            axes[index] = value
        for name in held.split():
            if name in names.split():
                buttons[names.split().index(name)] = 1
            else:
                axes[7] = {'Up': 1, 'Down': -1}[name]
        return gamepad.update(axes, buttons)

    send()
    return send


def test_lb_drives_the_base_and_rb_the_hand(send):
    sticks = {'left': (0.1, 0.2), 'right': (0.3, 0.4)}
    assert send('A', **sticks) == send(**sticks) == send()
    assert send().base_velocity is None
    walk, reach = send('LB', **sticks), send('RB', **sticks)
    assert (walk.base_velocity.tolist(), walk.hand_velocity) == ([0.2, 0.1, 0.3], None)
    assert (reach.base_velocity.any(), reach.hand_velocity.tolist()) == (False, [0.2, 0.1, 0.4])
    assert [send(held).gripper_opening for held in ('LB A', 'RB X', 'LB')] == [0, 1, None]


@pytest.mark.parametrize(
    ('held', 'service'),
    [
        *[('B', 'stop'), ('Y', 'resume'), ('Back', 'stand'), ('Start', 'start')],
        *[('L3 R3', 'teleop'), ('B Start', 'stop'), ('B LB', 'stop'), ('B L3 R3', 'stop')],
        *[(held, None) for held in ('L3', 'R3', 'LB L3 R3', 'RB L3 R3', 'Guide', 'LB', 'RB')],
    ],
)
def test_a_press_requests_its_service_once(send, held, service):
    assert [send(held).service, send(held).service] == [service, None]


def test_nothing_starts_or_moves_while_stop_is_held(send):
    send('B')
    assert send('B Start LB', left=(1, 1)) == send('B Y') == send()


def test_releasing_lb_with_both_sticks_clicked_does_not_end_a_stop(send):
    send('LB L3 R3')
    assert send('L3 R3').service is None


def test_the_dpad_gives_the_verdict(send):
    verdicts = [send(held).success for held in ('Up', 'Up', '', 'Down')]
    assert verdicts == [True, None, None, False]


@pytest.mark.parametrize('name', UNSUPPORTED)
@given(data=st.data())
def test_an_unidentified_layout_can_only_stop(name, data):
    rest_axes, button_count = UNSUPPORTED[name]
    gamepad, previous = Gamepad(), set()
    presses = st.lists(st.sets(st.integers(0, button_count - 1), max_size=2), max_size=5)
    for held in [set(), *data.draw(presses)]:
        request = gamepad.update(rest_axes, [int(index in held) for index in range(button_count)])
        assert request.service == ('stop' if held - previous else None)
        assert request.base_velocity is request.gripper_opening is request.success is None
        previous = held


def test_a_gamepad_is_identified_only_at_rest_and_again_when_its_size_changes():
    gamepad, start = Gamepad(), [int(index == 6) for index in range(21)]
    assert gamepad.update([0] * 6, start).service == 'stop'
    gamepad.update([0] * 6, [0] * 21)
    assert gamepad.update([0] * 6, start).service == 'start'
    ps4_axes = UNSUPPORTED['ps4'][0]
    gamepad.update(ps4_axes, [0] * 13)
    assert gamepad.update(ps4_axes, start[:13]).service == 'stop'


@pytest.mark.parametrize('value', [float('nan'), float('inf'), -1.5])
def test_an_axis_out_of_range_is_refused(send, value):
    with pytest.raises(ModesuiteError, match=r'axes\[1\]'):
        send('LB', left=(0, value))
