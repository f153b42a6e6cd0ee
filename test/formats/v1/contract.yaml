version: 1
name: simulation
task: state_task.yaml
candidate: state_policy.onnx
baseline: still
scope:
  earns: subsystem
  covers: Place in the embedded simulator
  excludes: [Rods longer than 1 m]
scenarios:
  nominal: {}
  occluded: {stiffness_factor: [0.8, 1.0], extra_delay_s: 0.05, mocap: {occlusion: 0.1}}
seeds: [2]
episodes: 2
horizons: {screen_s: 1, full_s: 12}
gates:
  - {metric: success, of: mean, min: 80%}
  - {metric: collided, max: 0}
versus: {needs: nothing, episodes: 2}
