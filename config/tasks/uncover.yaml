# Grasp a table's cover by its handle, and pull it off to the left, past the far side.
version: 1
name: uncover
episode_s: 25
policy: uncover_retrieval
camera: {position: [0.05, -0.25, 0.55], pitch_rad: 0.42, yaw_rad: 0.12}
material:
  kind: cloth
  length_m: 0.7
  radius_m: 0.01
  mass_kg: 0.15
  stiffness: [200, 600]
  friction: [0.4, 0.8]
  sheet: {width_m: 0.5, centre: [2.0, 0.08, 0.51], grid: [7, 5], spread_m: 0.03}
goals:
  far_side: [2.0, 0.45, 0.9]
obstacles:
  table: {shape: table, centre: [2.0, 0], size: [0.5, 0.64, 0.5]}
start: {centre: [0.2, 0, 0], spread: [0.3, 0.45, 0.3], arm: [-0.1, -0.8, 1.65, 0, -0.55, 0]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: past, of: handle, goal: far_side, towards: +y}
        - {check: covered, lower: [1.75, -0.32, 0.48], upper: [2.25, 0.32, 1.5], at_most: 0.05}
fence: {lower: [-1.4, -2.0, 0.1], upper: [3.4, 2.4, 1.6]}
training: {expert: uncover}
