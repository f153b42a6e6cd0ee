# Raise a belt that is strung between two walls, and walk under it.
version: 1
name: lift
episode_s: 20
policy: lift_ppo
object: {spacing_m: [0.45, 0.3, 0.38], stretch: 2.0, anchor: [1.0, -0.72, 0.6], anchor_distance_m: 0.3}
material:
  kind: belt
  length_m: 1.4
  first_marker_m: 0.1
  radius_m: 0.02
  stiffness: [15, 45]
  fixed_ends: [[1.0, -0.72, 0.6], [1.0, 0.72, 0.6]]
goals:
  belt: [1.1, 0, 1.1]
  robot: [1.55, 0, 0]
obstacles:
  right_wall: {centre: [1.0, -0.85], size: [0.8, 0.2, 0.9]}
  left_wall: {centre: [1.0, 0.85], size: [0.8, 0.2, 0.9]}
start: {centre: [-0.1, 0, 0], spread: [0.15, 0.12, 0.12]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: near_goal, goal: robot, of: body, within_m: 0.2, measure: plan}
        - {check: near_goal, goal: belt, of: [1, 2], within_m: 0.12}
    released:
      hold_s: 0
      needs:
        - {check: near_goal, goal: belt, of: [1, 2], within_m: 0.1}
fence: {lower: [-1.4, -1.2, 0.1], upper: [3.0, 1.2, 1.8]}
training:
  ppo_steps: 600000
  routes:
    - {of: [1, 2], through: [[1.1, 0, 1.1]]}
    - {of: body, through: [[1.55, 0, 0.52]]}
