# Grasp a cloth by its handle, draw it over the gap between two boxes, and let go.
version: 1
name: cover
episode_s: 25
policy: cover_retrieval
camera: {position: [0.05, -0.25, 0.55], pitch_rad: 0.42, yaw_rad: 0.12}
material:
  kind: cloth
  length_m: 0.9
  radius_m: 0.01
  mass_kg: 0.15
  stiffness: [200, 600]
  friction: [0.8, 1.2]
  sheet: {width_m: 0.44, centre: [2.0, 0.63, 0.46], grid: [9, 5], spread_m: 0.03}
goals:
  handle: [2.0, -0.38, 0.53]
obstacles:
  left_box: {centre: [2.0, 0.62], size: [0.52, 1.04, 0.45]}
  right_box: {centre: [2.0, -0.4], size: [0.52, 0.6, 0.45]}
start: {centre: [0.2, 0, 0], spread: [0.3, 0.45, 0.3], arm: [-0.1, -0.8, 1.65, 0, -0.55, 0]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: covered, lower: [1.85, -0.1, 0.33], upper: [2.15, 0.1, 0.6], at_least: 0.9}
        - {check: near_goal, of: handle, goal: handle, within_m: 0.15}
        - {check: let_go}
        - {check: still, of: handle}
fence: {lower: [-1.4, -2.0, 0.1], upper: [3.4, 2.0, 1.6]}
training: {expert: cover}
