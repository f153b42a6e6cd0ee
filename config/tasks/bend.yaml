# Bring a long rod round the corner of an L-shaped corridor, which it passes only by bending.
# The floor steps up before the corner. Without the step, the base could do it all with a still arm.
version: 1
name: bend
episode_s: 25
policy: bend_ppo
object: {spacing_m: [0.5, 0.6, 0.75], anchor: gripper}
material:
  kind: rod
  length_m: 2.0
  first_marker_m: 0.15
  stiffness: [1.0, 2.5]
  friction: [0.2, 0.5]
goals:
  target: [3.83, -1.65, 0.35]
obstacles:
  outer_wall: {centre: [2.55, 0.7], size: [3.5, 0.3, 1.5]}
  end_wall: {centre: [4.15, -0.775], size: [0.3, 2.65, 1.5]}
  inner_wall: {centre: [2.225, -0.7], size: [2.85, 0.3, 1.5]}
  passage_wall: {centre: [3.5, -1.475], size: [0.3, 1.25, 1.5]}
  step: {centre: [3.675, -0.775], size: [0.65, 2.65, 0.3]}
start: {centre: [-0.8, 0, 0], spread: [0.3, 0.15, 0.12], arm: [0, -0.9, 1.8, 0, -0.7, 0]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: near_goal, goal: target, within_m: 0.3}
        # The corridor's headroom. A rigid rod could be stood on end to turn the corner.
        - {check: inside_box, when: always, of: [0, 1, 2, 3], lower: [-3, -3, -1], upper: [5, 3, 1.2]}
        - {check: outside_obstacles}
    released:
      hold_s: 0
      needs:
        - {check: near_goal, goal: target, within_m: 0.3, measure: plan_l1}
fence: {lower: [-2.3, -1.6, 0.1], upper: [4.0, 1.0, 1.8]}
obstacle_padding_m: 0.05
training:
  ppo_steps: 700000
  # The long rod swings, and a policy that has only known short delays pumps the swing up.
  late_share: 0.5
  # Room for softer and stiffer rods: clear the step early, and stay well under the headroom.
  margins:
    - {check: outside_box, of: [-1], lower: [3, -1, -1], upper: [3.4, 2, 0.5]}
    - {check: inside_box, of: [0, 1, 2, 3], lower: [-4, -4, -1], upper: [7, 4, 1.0]}
  routes:
    - through: [[2.0, 0, 0.65], [3.4, -0.25, 0.65], [3.97, -0.45, 0.4], [3.97, -1.65, 0.33]]
    # From the outer side the tip meets the end wall at a slant, and slides along it.
    - {of: [0], through: [[1, 0.2, 0.8], [2.3, 0.35, 0.8], [3.3, -0.1, 0.65]]}
    # While the tip drags on the floor, only the middle shows that the rod is being raised.
    - {of: [1, 2], through: [[1, 0.1, 0.9], [2.8, 0.1, 0.9], [3.5, -0.1, 0.75], [3.8, -0.6, 0.5]]}
