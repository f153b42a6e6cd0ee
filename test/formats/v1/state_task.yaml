# Lay the far end of an elastic rod on a table that is out of reach from the start.
version: 1
name: rod
episode_s: 20
policy: state_policy.onnx
object: {spacing_m: [0.18, 0.24, 0.3], anchor: gripper}
material: {kind: rod, length_m: 0.85, first_marker_m: 0.13, stiffness: [0.4, 1.2]}
goals:
  table: [1.5, 1.5, 0.83]
obstacles:
  table: {shape: table, centre: [1.5, 1.5], size: [1.0, 0.8, 0.83]}
start: {centre: [-0.8, -0.3, 0.5], spread: [0.3, 0.3, 0.5]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: rests_on, obstacle: table}
        - {check: still}
        # The rod lies on the table, and is not stood on its tip.
        - {check: inside_box, of: [-2], lower: [0, 0, 0.8], upper: [3, 3, 1.05]}
        - {check: outside_obstacles}
    released:
      hold_s: 0
      needs:
        - {check: inside_box, of: [-1], lower: [0.94, 1.1, 0.83], upper: [2.06, 1.9, 0.98]}
fence: {lower: [-2.2, -1.7, 0.1], upper: [2.3, 2.2, 1.8]}
training:
  ppo_steps: 400000
  sac_steps: 200000
  routes:
    - through: [[0.7, 0.8, 1.05], [1.25, 1.3, 1.0], [1.4, 1.42, 0.83]]
