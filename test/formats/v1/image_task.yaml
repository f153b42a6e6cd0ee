# Slide a hanging curtain aside with the arm, and walk through its frame without touching either.
version: 1
name: cloth
episode_s: 1.5
policy: image_policy.onnx
camera: {position: [-0.35, -0.18, 0.55], pitch_rad: 0.12}
material:
  kind: cloth
  length_m: 1.0
  radius_m: 0.01
  mass_kg: 0.25
  stiffness: [200, 600]
  friction: [0.3, 0.7]
  sheet: {width_m: 1.1, centre: [2.0, 0.13, 0.75], hangs: true, grid: [9, 7]}
goals:
  doorway: [2.0, 0, 0]
  beyond: [2.6, 0, 0]
obstacles:
  right_post: {centre: [2.0, -0.7], size: [0.08, 0.08, 1.36]}
  left_post: {centre: [2.0, 0.7], size: [0.08, 0.08, 1.36]}
  # Once the frame is behind the camera, this is all that it sees of the task.
  bollard: {shape: cylinder, centre: [4.6, -0.3], size: [0.25, 0.25, 1.0], colour: [1, 0.35, 0.05]}
start: {centre: [0.1, 0, 0], spread: [0.35, 0.5, 0.3], arm: [-0.1, -1.15, 1.45, 0, -0.95, 0]}
success:
  default: paper
  rules:
    paper:
      hold_s: 0
      needs:
        - {check: past, of: body, goal: beyond, towards: +x}
        - {check: near_goal, when: once, of: body, goal: doorway, within_m: 0.5, measure: plan}
        - {check: body_off_cloth}
# Odometry starts from start.centre wherever the robot stands, so the fence allows for the spread.
fence: {lower: [-1.5, -2.6, 0.1], upper: [4.8, 2.6, 1.26]}
training: {expert: curtain}
