# Transfer from the simulator that trained the policy. It needs modesuite isaac install.
version: 1
name: place_isaac
task: place
candidate: place_ppo
scope:
  earns: subsystem
  covers: Place in the embedded simulator and in Isaac Lab, from the same starts
scenarios:
  embedded: {}
  transfer: {simulator: isaac}
seeds: [11]
episodes: 10
gates:
  - {metric: success, of: mean, min: 0.9}
  - {metric: max_tilt_rad, max: 0.2}
  - {metric: saturation, of: mean, max: 0.5}
