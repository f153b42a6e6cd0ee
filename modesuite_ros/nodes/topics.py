"""Every topic of the graph, relative to its namespace. docs/graph.md describes them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseArray
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image, JointState, PointCloud2
from std_msgs.msg import Bool, String, UInt8MultiArray

from modesuite_ros.poses import Poses
from modesuite_ros.wire import Name

NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
EVERY = QoSProfile(depth=50)
LATCHED = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@dataclass(frozen=True)
class Topic:
    name: str
    type: Any
    latched: bool = False
    decode: Callable[[bytes], Any] | None = None  # from CDR, in place of rclpy's own

    @property
    def type_name(self) -> str:
        return f'{self.type.__module__.partition(".")[0]}/msg/{self.type.__name__}'

    def read(self, cdr: bytes) -> Any:
        return self.decode(cdr) if self.decode else deserialize_message(cdr, self.type)

    @property
    def qos(self) -> QoSProfile:
        """How it is published. Any subscriber matches this, and the control path takes NEWEST."""
        return LATCHED if self.latched else EVERY


RUN = Topic(Name.RUN, String, latched=True)
CLOCK = Topic(Name.CLOCK, Clock)
SCENE = Topic(Name.SCENE, PoseArray, decode=Poses.decode)
POINTS = Topic(Name.POINTS, PointCloud2)
PACKETS = Topic(Name.PACKETS, UInt8MultiArray)
IMAGE = Topic(Name.IMAGE, Image)
VIEW = Topic(Name.VIEW, CompressedImage)
OBSERVATION = Topic(Name.OBSERVATION, JointState)
ACTION = Topic(Name.ACTION, JointState)
PROPOSED = Topic(Name.PROPOSED, JointState)
TELEOP = Topic(Name.TELEOP, JointState)
SENT = Topic(Name.SENT, JointState)
RAMP = Topic(Name.RAMP, JointState)
MODE = Topic(Name.MODE, DiagnosticStatus, latched=True)
JOINT_STATES = Topic(Name.JOINT_STATES, JointState)
ODOMETRY = Topic(Name.ODOMETRY, Odometry)
HEALTH = Topic(Name.HEALTH, DiagnosticStatus)
WITNESS = Topic(Name.WITNESS, DiagnosticStatus)
VERDICT = Topic(Name.VERDICT, String)
RESULT = Topic(Name.RESULT, String)
TRUTH = Topic(Name.TRUTH, Bool)
COLLISION = Topic(Name.COLLISION, Bool)
FAULT = Topic(Name.FAULT, String)

# What each node adds to the bag.
RECORDED = {
    'sim_bridge': (TRUTH, COLLISION),
    'spot': (SENT, RAMP, MODE, JOINT_STATES, ODOMETRY),
    'judge': (RUN, HEALTH, VERDICT, RESULT),
    'policy': (OBSERVATION, ACTION, PROPOSED),
    'mocap': (SCENE, POINTS, PACKETS),
    'camera': (VIEW, WITNESS),
    'teleop': (TELEOP,),
}


def recorded(nodes: Iterable[str]) -> list[Topic]:
    return [topic for node in nodes for topic in RECORDED[node]]
