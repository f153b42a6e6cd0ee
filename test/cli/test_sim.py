"""`modesuite sim`, used by outside clients alone."""

import os
import pty
import time
from pathlib import Path

import bosdyn.client
import natnet
import numpy as np
import pytest
from bosdyn.client import robot_command as commands
from bosdyn.client.exceptions import InvalidRequestError, LeaseUseError
from bosdyn.client.lease import LeaseKeepAlive
from rig import Command, until

from modesuite_ros.mocap.client import NatNetClient
from modesuite_ros.site import load_site

Builder = commands.RobotCommandBuilder


@pytest.fixture
def ready():
    with Command('sim', 'place', '--json') as sim:
        yield sim.ready()
    assert sim.process.returncode == 0


@pytest.fixture
def robot(ready):
    spot = ready['spot']
    sdk = bosdyn.client.create_standard_sdk('test', cert_resource_glob=spot['certificate'])
    robot = sdk.create_robot(spot['host'])
    robot.update_secure_channel_port(spot['port'])
    robot.authenticate(spot['username'], spot['password'])
    robot.time_sync.wait_for_sync()
    yield robot
    robot.stop_time_sync()
    robot.shutdown()


def test_bosdyn_client_walks_the_virtual_spot_and_natnet_sees_it(ready, robot):
    frames = []
    mocap = natnet.NatNetClient(command_port=ready['natnet']['command_port'], use_multicast=False)
    mocap.on_data_frame_received_event.handlers.append(frames.append)
    assert robot.time_sync.get_robot_clock_skew().seconds == 1000
    assert robot.has_arm() and not robot.is_estopped()
    client = robot.ensure_client('robot-command')

    def position():
        frames.clear()
        until(lambda: mocap.update_sync() or frames)
        return np.array(frames[-1].rigid_bodies[0].pos)

    with (
        mocap,
        LeaseKeepAlive(robot.ensure_client('lease'), must_acquire=True, return_at_exit=True),
    ):
        sitting = position()
        robot.power_on()
        commands.blocking_stand(client)
        standing = position()
        assert standing[1] > sitting[1] + 0.2  # Y is up

        client.robot_command(Builder.synchro_velocity_command(0.4, 0, 0), time.time() + 1.5)
        deadline_s = time.monotonic() + 2.5
        while time.monotonic() < deadline_s:
            walked = np.linalg.norm((position() - standing)[[0, 2]])
        assert walked == pytest.approx(0.6, abs=0.12)

        assert commands.block_until_arm_arrives(
            client, client.robot_command(Builder.arm_ready_command()), 10
        )
        robot.power_off(cut_immediately=False)
        assert position()[1] < standing[1] - 0.2


def test_the_virtual_spot_refuses_what_the_robot_refuses(robot):
    client, leases = robot.ensure_client('robot-command'), robot.ensure_client('lease')
    walk, soon = Builder.synchro_velocity_command(0.1, 0, 0), time.time() + 30
    old = leases.acquire()
    with pytest.raises(commands.NotPoweredOnError):
        client.robot_command(walk, soon)
    robot.power_on()
    for command, end_s, error in (
        (walk, time.time() - 0.1, commands.ExpiredError),
        (walk, None, commands.ExpiredError),
        (walk, soon + 1000, commands.TooDistantError),
        (
            Builder.synchro_velocity_command(0.1, 0, 0, frame_name='map'),
            soon,
            commands.UnknownFrameError,
        ),
        (Builder.synchro_velocity_command(np.nan, 0, 0), soon, InvalidRequestError),
    ):
        with pytest.raises(error):
            client.robot_command(command, end_s)
    leases.take()
    with pytest.raises(LeaseUseError):
        client.robot_command(walk, soon, lease=old.lease_proto)


def test_in_its_terminal_enter_lays_out_a_new_start_and_a_fault_can_be_typed():
    outer, inner = pty.openpty()
    with Command('sim', 'place', '--json', stdin=inner) as sim:
        settings = load_site(Path(sim.ready()['site'])).motive

        def obey(line, answer):
            os.write(outer, line + b'\n')
            until(lambda: answer in sim.text)
            with NatNetClient(settings) as client:
                client.connect()
                return client.receive(5).frame.pose(settings.body_id)

        first = obey(b'oclusion=1', "There is no fault 'oclusion' for place: use occlusion.")
        second = obey(b'', 'seed 1')
        assert np.linalg.norm(np.subtract(first[:3], second[:3])) > 0.05
        assert obey(b'body_lost', 'Set body_lost.') is None
    os.close(outer)
    os.close(inner)
