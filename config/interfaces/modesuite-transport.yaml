# MoDeSuite's own Spot Transport policies. docs/policies.md marks the parts that are inferred.
format: 1
name: modesuite-transport
rate_hz: 10
training_rate_hz: 100
# The simulator lists joints breadth first, so the arm's lie between the legs'.
joints: [
  arm0_sh0, fl_hx, fr_hx, hl_hx, hr_hx,
  arm0_sh1, fl_hy, fr_hy, hl_hy, hr_hy,
  arm0_el0, fl_kn, fr_kn, hl_kn, hr_kn,
  arm0_el1, arm0_wr0, arm0_wr1,
]
optional_joints: [arm0_f1x]
quaternion_order: wxyz
task_origin_m: [0, 0, 0]
observation:
  - {term: object_points, frame: task, count: 4}
  - base_position
  - base_quaternion
  - {term: goals, frame: task, names: [target]}
  - {term: goals, frame: task, names: [waypoint], optional: true}
  - joint_positions
  - joint_velocities
action:
  base_scale: [0.1, 0.1, 0.1]  # as in the authors' robot script, at 10 Hz
  arm_mode: absolute
  arm_scale_rad: 1.06
