"""The camera node as the graph starts it, with this test in place of the other nodes."""

import subprocess
import threading
import time
from array import array
from contextlib import closing, contextmanager

import numpy as np
import yaml
from rclpy.qos import qos_profile_sensor_data
from rig import Probe, until
from sensor_msgs.msg import CompressedImage, Image
from software_camera import FOCAL, SoftwareCamera, picture

from modesuite_ros.graph import Graph, Options
from modesuite_ros.nodes import topics
from modesuite_ros.nodes.camera import DEPTH, INFO
from modesuite_ros.nodes.messages import robot_messages, stamped
from modesuite_ros.state import RobotState
from modesuite_ros.tasks import load_task
from modesuite_ros.wire import read_view, stamp_of

SIZE = load_task('curtain').camera.size
DOUBLE = (2 * SIZE[0], 2 * SIZE[1])


class Lab:
    """Plays the robot and a camera driver at 30 Hz. Set its fields to change what they do."""

    def __init__(self, probe):
        self.node, self.driver = probe.node, None
        self.rgb, self.encoding, self.stamp_s, self.speed = picture(0, DOUBLE), 'bgr8', None, 0
        self.views, self.health = probe.listen(topics.VIEW), probe.listen(topics.HEALTH)
        self.listen, self.closed, self.lock = probe.listen, threading.Event(), threading.Lock()

    def play(self):
        robot = topics.JOINT_STATES, topics.ODOMETRY
        publishers = [self.node.create_publisher(t.type, t.name, t.qos) for t in robot]
        position = np.zeros(3)
        while not self.closed.wait(1 / 30):
            position[0] += self.speed / 30
            state = RobotState(0, *np.zeros((2, 19)), np.zeros(3), position, np.eye(4)[0])
            for publisher, message in zip(publishers, robot_messages(state), strict=True):
                publisher.publish(message)
            with self.lock:
                if self.driver and self.rgb is not None:
                    self.driver.publish(self._image(self.rgb))

    def _image(self, rgb):
        image = stamped(Image, time.time() if self.stamp_s is None else self.stamp_s)
        image.height, image.width, _ = rgb.shape
        image.encoding, image.step = self.encoding, rgb[0].nbytes
        image.data = array('B', rgb[..., ::-1].tobytes())
        return image

    def plug(self, qos):
        with self.lock:
            if self.driver:
                self.node.destroy_publisher(self.driver)
            self.driver = qos and self.node.create_publisher(Image, '/usb/image_raw', qos)

    def holds_for(self, words):
        until(lambda: self.health and words in self.health[-1].message)
        assert any(words in each.message and each.level == each.ERROR for each in self.health)

    def recovers(self):
        count = len(self.views)
        until(lambda: len(self.views) > count + 1 and self.health and not self.health[-1].message)
        return read_view(self.views[-1])


@contextmanager
def camera_node(folder, camera, shadow=True):
    (site := folder / 'site.yaml').write_text(
        yaml.safe_dump({'spot': {'host': '127.0.0.1'}, 'camera': camera})
    )
    options = Options(task='curtain', site=site, record=folder, shadow=shadow, demonstrate=True)
    with closing(Graph(options)) as graph, Probe(graph.run.namespace) as probe:
        [node] = [each for each in graph.processes if each.name == 'camera']
        command = [*node.command, '--ros-args', '-r', f'__ns:={graph.run.namespace}']
        lab = Lab(probe)
        lab.graph, lab.process = graph, subprocess.Popen(command, env=node.environment)
        (thread := threading.Thread(target=lab.play)).start()
        try:
            yield lab
        finally:
            lab.closed.set()
            thread.join()
            lab.process.terminate()
            lab.process.wait(30)


def test_a_topic_serves_and_each_fault_is_named_until_it_ends(tmp_path):
    with camera_node(tmp_path, {'topic': '/usb/image_raw'}) as lab:
        other = lab.node.create_publisher(Image, '/other/image', 1)
        lab.holds_for("/usb/image_raw; start the camera's driver, or set camera.topic to /other")
        lab.node.destroy_publisher(other)
        for qos, reliability in ((1, 'RELIABLE'), (qos_profile_sensor_data, 'BEST_EFFORT')):
            lab.plug(qos)
            assert abs(lab.recovers().rgb.astype(int) - picture(0, SIZE)).mean() < 2
            until(
                lambda wanted=reliability: any(
                    info.qos_profile.reliability.name == wanted
                    for info in lab.node.get_subscriptions_info_by_topic('/usb/image_raw')
                )
            )
        for name, value, words in (
            ('rgb', None, 'no images come from the topic /usb/image_raw'),
            ('rgb', 0 * lab.rgb, 'black'),
            ('rgb', picture(0, (640, 480)), '640x480'),
            ('encoding', 'yuv422', 'yuv422'),
            ('stamp_s', time.time(), 'stamps have stopped'),
        ):
            sound = getattr(lab, name)
            setattr(lab, name, value)
            lab.holds_for(words)
            setattr(lab, name, sound)
            lab.recovers()
        assert not any('robot moves' in status.message for status in lab.health)
        lab.speed = 0.3
        lab.holds_for('frozen while the robot moves')
        lab.speed, lab.rgb, lab.stamp_s = 0, picture(99, DOUBLE), 0
        assert lab.recovers().stamp_s > 1e9  # an image with no stamp gets its time of arrival
        lab.plug(None)
        lab.holds_for('nobody publishes')
        lab.node.create_publisher(CompressedImage, '/usb/image_raw', 1)
        lab.holds_for('carries sensor_msgs/msg/CompressedImage')
    assert lab.process.returncode == 0


def test_a_realsense_recording_gives_views_images_depth_and_intrinsics(tmp_path):
    SoftwareCamera(size=DOUBLE).record(tmp_path / 'take.db3', 20)
    with camera_node(tmp_path, {'recording': 'take.db3', 'depth': True}) as lab:
        assert lab.recovers().rgb.shape[1::-1] == SIZE
        heard = [lab.listen(topic) for topic in (topics.IMAGE, DEPTH, INFO)]
        [stamp_s, *_] = until(
            lambda: set.intersection(*({stamp_of(each) for each in list(h)} for h in heard))
        )
    image, depth, info = (next(m for m in h if stamp_of(m) == stamp_s) for h in heard)
    assert image.data.tobytes() == picture(image.data[2], DOUBLE).tobytes()
    assert (depth.encoding, depth.step, depth.height) == ('16UC1', 2 * DOUBLE[0], DOUBLE[1])
    assert np.median(np.frombuffer(depth.data, '<u2')) == 1500
    assert info.k.tolist() == [FOCAL, 0, SIZE[0], 0, FOCAL + 1, SIZE[1], 0, 0, 1]
    assert info.p.reshape(3, 4)[:, :3].ravel().tolist() == info.k.tolist()
    assert lab.process.returncode == 0


def test_a_missing_realsense_holds_the_robot(tmp_path):
    with camera_node(tmp_path, {'serial': '000000000000'}) as lab:
        lab.holds_for('000000000000 is not plugged in')


def test_a_recording_never_drives_a_real_robot(tmp_path):
    with camera_node(tmp_path, {'recording': 'take.db3'}, shadow=False) as lab:
        assert lab.process.wait(30) == 1
        assert '--shadow' in lab.graph.error_of('camera')
