version: 1
name: cover_bc
task: cover
candidate: cover_bc
baseline: still
scope:
  earns: subsystem
  covers: Cover in the embedded simulator's varied looks, through the encoder and the guard
scenarios:
  nominal: {}
seeds: [11]
episodes: 5
gates:
  - {metric: success, of: mean, min: 0.8}
  - {metric: collided, max: 0}
  - {metric: max_tilt_rad, max: 0.2}
  - {metric: missed_ticks, max: 0}
versus: {episodes: 8}
