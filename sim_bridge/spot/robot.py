"""The virtual Spot: its power, what it refuses, and what it reports."""

import threading
from itertools import cycle
from typing import Any

import numpy as np
from bosdyn.api.estop_pb2 import ESTOP_LEVEL_CUT, ESTOP_LEVEL_NONE
from bosdyn.api.power_pb2 import STATUS_ESTOPPED, STATUS_FAULTED, STATUS_SUCCESS
from bosdyn.api.power_pb2 import STATUS_KEEPALIVE_MOTORS_OFF as STATUS_KEEPALIVE

from modesuite_ros.clock import advance, now
from modesuite_ros.geometry import turn, yaw_of
from modesuite_ros.spot.body import GRIPPER_OPEN_RAD, JOINTS
from modesuite_ros.state import Array
from sim_bridge.spot.commands import Refusal, fill_feedback, read_command
from sim_bridge.spot.estop import Estop
from sim_bridge.spot.faults import SpotFaults
from sim_bridge.spot.lease import TABLET, Keepalive, Leases
from sim_bridge.spot.motion import Motion
from sim_bridge.spot.session import Clock
from sim_bridge.world import World

# What the tablet's operator goes through: height, roll, pitch and yaw.
POSTURES = [0.2 * sign * axis for axis in np.eye(4)[1:] for sign in (1, -1)]
POSTURE_S = 2.0


class VirtualSpot:
    """It starts sitting with its motors off. Hold `lock` for everything but `step`."""

    def __init__(self, world: World) -> None:
        self._world = world
        self.lock = threading.RLock()
        self.faults = SpotFaults()
        self.clock = Clock()
        self.motion = Motion(world)
        self.leases = Leases(on_new_owner=self.motion.stop)
        self.keepalive = Keepalive(self.leases)
        self.estop = Estop(motors_on=lambda: self.powered)
        self.powered = False
        self._powering_off = False
        self._sensed_s = now()
        self._command_id, self._kind = 0, ''
        self._postures, self._posed_s = cycle(POSTURES), 0.0

    def set_faults(self, faults: SpotFaults) -> None:
        before, self.faults = self.faults, faults
        self.clock.jump_s = faults.clock_jump_s
        if faults.lease_taken != before.lease_taken:
            self.leases.hand_to(TABLET if faults.lease_taken else '')
        if (faults.estop, faults.no_estop) != (before.estop, before.no_estop):
            self.estop.set_tablet(held=not faults.no_estop, pressed=faults.estop)
        if faults.tablet_stands and not before.tablet_stands:
            self._pose(np.zeros(4))
        if faults.behavior_fault:
            self.motion.stop()

    def _pose(self, posture: Array) -> None:
        self.powered, self._powering_off = True, False
        self.motion.stand(posture)

    def step(self, dt_s: float) -> None:
        with self.lock:
            if self.faults.tablet_poses and now() > self._posed_s + POSTURE_S:
                self._posed_s = now()
                self._pose(next(self._postures))
            if self.powered:
                self._watch_power()
            self.motion.apply(dt_s)
        self._world.step(dt_s)
        state = self._world.robot()
        with self.lock:
            advance(dt_s)
            self.motion.state, self._sensed_s = state, now()

    def PowerCommand(self, request: Any, response: Any) -> None:
        if not self.leases.use(request.lease, response.lease_use_result):
            return
        response.status, response.power_command_id = STATUS_SUCCESS, 1
        if request.request != request.REQUEST_ON_MOTORS:
            self._power_off(at_once=True)
        elif self.estop.level != ESTOP_LEVEL_NONE:
            response.status = STATUS_ESTOPPED
        elif self.keepalive.motors_off:
            response.status = STATUS_KEEPALIVE
        elif self.faults.system_fault:
            response.status = STATUS_FAULTED
        else:
            self.powered, self._powering_off = True, False

    def PowerCommandFeedback(self, request: Any, response: Any) -> None:
        response.status = STATUS_FAULTED if self.faults.system_fault else STATUS_SUCCESS

    def RobotCommand(self, request: Any, response: Any) -> None:
        if not self.leases.use(request.lease, response.lease_use_result):
            return
        command = request.command
        kind = command.full_body_command.WhichOneof('command')
        try:
            if not self.clock.knows(request.clock_identifier):
                raise Refusal(response.STATUS_NO_TIMESYNC, 'synchronise the clock first')
            if not self.powered or self._powering_off:
                raise Refusal(response.STATUS_NOT_POWERED_ON, 'the motors are off')
            if self.faults.behavior_fault and kind != 'safe_power_off_request':
                raise Refusal(response.STATUS_BEHAVIOR_FAULT, 'clear the behaviour fault')
            steps = read_command(command, self.motion, self.clock)
        except Refusal as refusal:
            response.status, response.message = refusal.status, refusal.message
            return
        for step in steps:
            step()
        self._powering_off = kind == 'safe_power_off_request'
        self._kind = kind or command.synchronized_command.arm_command.WhichOneof('command')
        self._command_id += 1
        response.status, response.robot_command_id = response.STATUS_OK, self._command_id

    def RobotCommandFeedback(self, request: Any, response: Any) -> None:
        fill_feedback(response.feedback, self.motion, self._kind, self.powered)

    def ClearBehaviorFault(self, request: Any, response: Any) -> None:
        if self.leases.use(request.lease, response.lease_use_result):
            self.faults = self.faults.model_copy(update={'behavior_fault': False})
            response.status = response.STATUS_CLEARED

    def GetRobotState(self, request: Any, response: Any) -> None:
        state, faults = response.robot_state, self.faults
        self._report_kinematics(state.kinematic_state)
        power = state.power_state
        power.motor_power_state = power.STATE_ON if self.powered else power.STATE_OFF
        power.locomotion_charge_percentage.value = faults.battery_percent
        state.battery_states.add().charge_percentage.value = faults.battery_percent
        stop = state.estop_states.add(name='software_estop', type='TYPE_SOFTWARE')
        running = self.estop.level == ESTOP_LEVEL_NONE
        stop.state = stop.STATE_NOT_ESTOPPED if running else stop.STATE_ESTOPPED
        behavior = state.behavior_state
        if not self.motion.standing:
            behavior.state = behavior.STATE_TRANSITION if self.powered else behavior.STATE_NOT_READY
        else:
            walking = self.motion.walking
            behavior.state = behavior.STATE_STEPPING if walking else behavior.STATE_STANDING
        hand = state.manipulator_state
        hand.gripper_open_percentage = 100 * self.motion.state.joint_position[-1] / GRIPPER_OPEN_RAD
        hand.is_gripper_holding_item = bool(self._world.holding)
        if faults.behavior_fault:
            state.behavior_fault_state.faults.add(
                behavior_fault_id=1, cause='CAUSE_FALL', status='STATUS_CLEARABLE'
            )
        if faults.system_fault:
            state.system_fault_state.faults.add(name='motor_driver', severity='SEVERITY_CRITICAL')

    def _report_kinematics(self, kinematics: Any) -> None:
        state = self.motion.state
        self.clock.stamp(kinematics.acquisition_timestamp, self._sensed_s)
        angles, speeds = state.joint_position.tolist(), state.joint_velocity.tolist()
        for name, angle, speed in zip(JOINTS, angles, speeds, strict=True):
            joint = kinematics.joint_states.add(name=name.replace('_', '.'))
            joint.position.value, joint.velocity.value = angle, speed
        edges = kinematics.transforms_snapshot.child_to_parent_edge_map
        edges['odom'].parent_frame_name = ''
        for child, parent in (('vision', 'odom'), ('body', 'odom')):
            edges[child].parent_frame_name = parent
            edges[child].parent_tform_child.rotation.w = 1
        position, quat = (body := edges['body'].parent_tform_child).position, body.rotation
        position.x, position.y, position.z = state.odom_position.tolist()
        quat.w, quat.x, quat.y, quat.z = state.odom_quat_wxyz.tolist()
        velocity = turn(state.base_velocity, yaw_of(state.odom_quat_wxyz)).tolist()
        for twist in (kinematics.velocity_of_body_in_odom, kinematics.velocity_of_body_in_vision):
            twist.linear.x, twist.linear.y, twist.angular.z = velocity

    def _watch_power(self) -> None:
        level = self.estop.level
        if level == ESTOP_LEVEL_CUT or self.faults.system_fault:
            self._power_off(at_once=True)
        elif self._powering_off:
            self.powered = not self.motion.sitting
        elif level != ESTOP_LEVEL_NONE or self.keepalive.motors_off:
            self._power_off(at_once=False)

    def _power_off(self, at_once: bool) -> None:
        self.motion.stop()
        self.motion.sit()
        self.powered, self._powering_off = self.powered and not at_once, True
