"""The floor under any graph: `python -m benchmarks.floor SITE`.

One process answers each tick's frame with a fixed command. It has no ROS, tracker, policy or guard.
"""

import sys
import time
from pathlib import Path

import numpy as np

from modesuite_ros.mocap.client import NatNetClient
from modesuite_ros.mocap.scene import Ticker
from modesuite_ros.priority import hurry
from modesuite_ros.site import load_site
from modesuite_ros.spot.body import ARM
from modesuite_ros.spot.driver import Driver
from modesuite_ros.spot.link import Link
from modesuite_ros.state import Command
from modesuite_ros.tasks import load_task

site, task = load_site(Path(sys.argv[1])), load_task('place')
driver = Driver(Link(site.spot, 10), task, take_lease=True, hold_estop=False)
for _ in driver.stand_up():
    time.sleep(0.05)
    driver.poll()
rest = np.zeros(3), driver.status.state.joint_position[ARM]
client, ticker = NatNetClient(site.motive), Ticker(task.rate_hz)
client.connect()
hurry()
while received := client.receive(5):
    if ticker.due(received.frame.time_s):
        driver.move(Command(received.stamp_s, *rest))
        driver.check_in()
