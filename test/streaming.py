"""A virtual Motive that streams one still scene, for tests of what receives it."""

import threading
from contextlib import contextmanager

import numpy as np

from modesuite_ros.mocap.client import NatNetClient
from modesuite_ros.mocap.settings import MocapSettings
from sim_bridge.motive import MotiveFaults, VirtualMotive

BASE = np.array([0.4, -0.3, 0.5])
QUAT = np.array([0.8, 0.0, 0.0, 0.6])
SPACING = (0.2, 0.3, 0.4)
POINTS = np.array([[1.0, 0.5, 0.8], [1.2, 0.5, 0.8], [1.5, 0.5, 0.8], [1.9, 0.5, 0.8]])
PATIENCE_S = 20


def settings_for(motive, **more):
    return MocapSettings(
        host=motive.host, command_port=motive.command_port, body_id=motive.body_id, **more
    )


@contextmanager
def sending(motive):
    done = threading.Event()

    def run():
        while not done.wait(1 / motive.rate_hz):
            motive.send(BASE, QUAT, POINTS)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield motive
    finally:
        done.set()
        thread.join()


@contextmanager
def streaming(port=0, multicast=None, **faults):
    with (
        VirtualMotive(port, MotiveFaults(**faults), multicast=multicast) as motive,
        sending(motive),
    ):
        yield motive


@contextmanager
def connected(motive, **more):
    with NatNetClient(settings_for(motive, **more)) as client:
        client.connect(PATIENCE_S)
        yield client


def take(client, count):
    taken = [client.receive(PATIENCE_S) for _ in range(count)]
    assert all(taken), client.counters
    return taken
