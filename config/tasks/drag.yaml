# Lift a belt, which is fixed at one end, over a post and stretch it on the far side.
version: 1
name: drag
episode_s: 20
policy: drag_ppo
object: {spacing_m: [0.22, 0.28, 0.34], stretch: 2.2, anchor: [2.2, 0, 0.6]}
material:
  kind: belt
  length_m: 1.0
  first_marker_m: 0.08
  radius_m: 0.02
  stiffness: [20, 60]
  fixed_ends: [[2.2, 0, 0.6]]
goals:
  belt: [1.68, 0.38, 0.6]
  robot: [0.2, 0.9, 0]
obstacles:
  post: {shape: cylinder, centre: [1.7, 0], size: [0.12, 0.12, 0.75]}
  stand: {centre: [2.38, 0], size: [0.3, 0.3, 0.7]}
start: {centre: [0.3, -0.55, 0], spread: [0.15, 0.12, 0.12]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: near_goal, goal: belt, of: [1, 2], within_m: 0.12}
        - {check: near_goal, goal: robot, of: body, within_m: 0.3, measure: plan}
        - {check: stretched, ratio: 1.15}
        - {check: never_through, obstacle: post}
    released:
      hold_s: 0
      needs:
        - {check: inside_box, of: [0, 1, 2, 3], at_least: 2, lower: [-5, 0.38, 0], upper: [5, 5, 5]}
        - {check: near_goal, goal: robot, of: body, within_m: 0.3, measure: plan_l1}
fence: {lower: [-1.2, -1.6, 0.1], upper: [2.3, 2.2, 1.8]}
training:
  ppo_steps: 400000
  sac_steps: 250000
  routes:
    - of: [1, 2]
      through: [[1.65, -0.25, 0.65], [1.65, -0.2, 0.95], [1.65, 0.2, 0.95], [1.68, 0.38, 0.6]]
    - {of: body, through: [[0.2, 0.9, 0.52]]}
