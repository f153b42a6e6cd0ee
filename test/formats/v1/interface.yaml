format: 1
name: rod_interface
rate_hz: 10
joints: [arm0_sh0, arm0_sh1, arm0_el0, arm0_el1, arm0_wr0, arm0_wr1]
observation:
  - {term: object_points, frame: base}
  - {term: goals, frame: base}
  - base_yaw
  - joint_positions
  - joint_velocities
  - arm_target_error
  - base_velocity
  - last_action
action:
  base_scale: [0.5, 0.3, 0.5]  # m/s forward, m/s left, rad/s
  arm_mode: increment
  arm_scale_rad: 0.05
