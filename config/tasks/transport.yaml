# As Bend, with a pillar in the corridor that the robot must pass by way of a waypoint.
version: 1
name: transport
episode_s: 30
policy: transport_ppo
object: {spacing_m: [0.5, 0.6, 0.75], anchor: gripper}
material:
  kind: rod
  length_m: 2.0
  first_marker_m: 0.15
  stiffness: [1.0, 2.5]
  friction: [0.2, 0.5]
goals:
  target: [5.23, -1.65, 0.35]
  waypoint: [2.4, 0.85, 0]
obstacles:
  pillar: {shape: cylinder, centre: [2.4, -0.2], size: [0.75, 0.75, 1.5]}
  outer_wall: {centre: [3.55, 1.7], size: [4.3, 0.3, 1.5]}
  end_wall: {centre: [5.55, -0.275], size: [0.3, 3.65, 1.5]}
  inner_wall: {centre: [3.225, -0.7], size: [3.65, 0.3, 1.5]}
  passage_wall: {centre: [4.9, -1.475], size: [0.3, 1.25, 1.5]}
  step: {centre: [5.075, -0.275], size: [0.65, 3.65, 0.3]}
start: {centre: [-1.3, 0.1, 0], spread: [0.2, 0.3, 0.15], arm: [0, -0.9, 1.8, 0, -0.7, 0]}
success:
  default: paper
  rules:
    paper:
      needs:
        - {check: near_goal, goal: target, within_m: 0.3}
        - {check: near_goal, when: once, goal: waypoint, of: body, within_m: 0.4, measure: plan}
        - {check: inside_box, when: always, of: [0, 1, 2, 3], lower: [-4, -4, -1], upper: [7, 4, 1.2]}
        - {check: outside_obstacles}
    released:
      hold_s: 0
      needs:
        - {check: near_goal, goal: target, within_m: 0.5, measure: plan}
fence: {lower: [-2.7, -1.6, 0.1], upper: [5.4, 2.0, 1.8]}
obstacle_padding_m: 0.05
training:
  ppo_steps: 1000000
  # The long rod swings, and a policy that has only known short delays pumps the swing up.
  late_share: 0.5
  # Room for softer and stiffer rods: clear the step early, and stay well under the headroom.
  margins:
    - {check: outside_box, of: [-1], lower: [4.4, -1, -1], upper: [4.8, 2, 0.5]}
    - {check: inside_box, of: [0, 1, 2, 3], lower: [-4, -4, -1], upper: [7, 4, 1.0]}
  routes:
    - through: [[1.5, 0.7, 0.65], [3.5, 0.7, 0.65], [4.8, -0.1, 0.65], [5.37, -0.45, 0.4], [5.37, -1.65, 0.33]]
    - {of: body, through: [[-1.3, 0.5, 0.52], [1, 0.85, 0.52], [2.6, 0.85, 0.52], [3.9, 0.6, 0.52]]}
    # While the tip drags on the floor, only the middle shows that the rod is being raised.
    - {of: [1, 2], through: [[0.5, 0.7, 0.85], [3.4, 0.7, 0.85], [4.8, 0.1, 0.75], [5.2, -0.6, 0.5]]}
