"""The conventional stack, as a lab writes it today: `python -m benchmarks.conventional NODE SITE`.

It does less than ours: no tracking, guard or recording, and markers in order of arrival.
"""

import sys
from pathlib import Path

import numpy as np
import rclpy
import yaml
from geometry_msgs.msg import Pose, PoseArray
from rclpy.node import Node
from sensor_msgs.msg import JointState

# A hair over 100 ms, so that the timer's phase sweeps the 8.3 ms frame period every 7 s.
POLICY_PERIOD_S = 0.10012


def mocap(node: Node, site: dict) -> None:
    from natnet import NatNetClient

    publisher = node.create_publisher(PoseArray, 'poses', 1)

    def publish(frame) -> None:
        message = PoseArray()
        message.header.stamp = node.get_clock().now().to_msg()
        body = frame.rigid_bodies[0]
        loose = [marker.pos for marker in frame.labeled_markers if marker.model_id == 0]
        for place in (body.pos, *loose):
            pose = Pose()
            pose.position.x, pose.position.y, pose.position.z = place
            message.poses.append(pose)
        quat = message.poses[0].orientation
        quat.x, quat.y, quat.z, quat.w = body.rot
        publisher.publish(message)

    client = NatNetClient(command_port=site['mocap']['command_port'], use_multicast=False)
    client.on_data_frame_received_event.handlers.append(publish)
    client.connect()
    client.run_async()


def policy(node: Node, site: dict) -> None:
    import torch

    from benchmarks.inference import ACTION_WIDTH, OBSERVATION_WIDTH, make_player

    player, latest = make_player(OBSERVATION_WIDTH, ACTION_WIDTH), {}
    publisher = node.create_publisher(JointState, 'command', 1)
    node.create_subscription(PoseArray, 'poses', lambda m: latest.update(poses=m), 1)
    node.create_subscription(JointState, 'joint_states', lambda m: latest.update(joints=m), 1)

    def act() -> None:
        if len(latest) < 2:
            return
        poses, joints = latest['poses'], latest['joints']
        places = [(pose.position.x, pose.position.y, pose.position.z) for pose in poses.poses]
        values = np.concatenate([np.ravel(places), joints.position, joints.velocity])
        observation = torch.tensor(values[:OBSERVATION_WIDTH], dtype=torch.float32)
        action = player.get_action(observation, is_deterministic=True).numpy()
        arm = np.array(joints.position[12:18]) + 0.001 * action[3:]
        command = JointState(position=arm.tolist(), velocity=(0.01 * action[:3]).tolist())
        command.header.stamp = poses.header.stamp
        publisher.publish(command)

    node.create_timer(POLICY_PERIOD_S, act)


def spot(node: Node, site: dict) -> None:
    import bosdyn.client.util
    from bosdyn.client.lease import LeaseKeepAlive
    from bosdyn.client.robot_command import RobotCommandBuilder, blocking_stand

    settings = site['spot']
    sdk = bosdyn.client.create_standard_sdk('lab', cert_resource_glob=settings['certificate'])
    robot = sdk.create_robot(settings['host'])
    robot.update_secure_channel_port(settings['port'])
    bosdyn.client.util.authenticate(robot)
    robot.time_sync.wait_for_sync()
    node.lease = LeaseKeepAlive(robot.ensure_client('lease'), must_acquire=True)
    commands, states = robot.ensure_client('robot-command'), robot.ensure_client('robot-state')
    robot.power_on()
    blocking_stand(commands)
    publisher = node.create_publisher(JointState, 'joint_states', 1)

    def send(message: JointState) -> None:
        command = RobotCommandBuilder.build_synchro_command(
            RobotCommandBuilder.synchro_velocity_command(*message.velocity),
            RobotCommandBuilder.arm_joint_move_helper([message.position], [0.15]),
            RobotCommandBuilder.claw_gripper_open_fraction_command(0),
        )
        # As ours does, it dates the expiry from its input, which tells the benchmark the frame.
        stamp = message.header.stamp
        commands.robot_command(command, end_time_secs=stamp.sec + stamp.nanosec / 1e9 + 0.25)

    def poll() -> None:
        joints = states.get_robot_state().kinematic_state.joint_states
        publisher.publish(
            JointState(
                name=[joint.name for joint in joints],
                position=[joint.position.value for joint in joints],
                velocity=[joint.velocity.value for joint in joints],
            )
        )

    node.create_subscription(JointState, 'command', send, 1)
    node.create_timer(0.02, poll)


if __name__ == '__main__':
    name, site_file = sys.argv[1:]
    rclpy.init(args=[])
    node = rclpy.create_node(name, namespace='conventional')
    {'mocap': mocap, 'policy': policy, 'spot': spot}[name](
        node, yaml.safe_load(Path(site_file).read_text())
    )
    rclpy.spin(node)
