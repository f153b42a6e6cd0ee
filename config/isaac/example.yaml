# Attaches the environment in example_env.py. Try it: modesuite isaac check example.yaml
version: 1
gym_id: Example-Towing-v0
module: example_env
# python: ~/IsaacLab/isaaclab.sh -p
device: cpu
robot: spot
deformable: ribbon
# Node numbers, or places at rest, of which the nearest node is taken.
markers: [[0.27, 0.28, 0.7], [0.41, 0.36, 0.7], [0.59, 0.46, 0.7], [0.87, 0.61, 0.7]]
base: {actions: [6, 7, 8], scale: [0.8, 0.5, 1.2]}
joints:
  arm0_sh0: arm_sh0
  arm0_sh1: arm_sh1
  arm0_el0: arm_el0
  arm0_el1: arm_el1
  arm0_wr0: arm_wr0
  arm0_wr1: arm_wr1
  arm0_f1x: arm_f1x
