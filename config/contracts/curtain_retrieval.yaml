version: 1
name: curtain_retrieval
task: curtain
candidate: curtain_retrieval
baseline: still
scope:
  earns: subsystem
  covers: Curtain in the embedded simulator's varied and held-out looks, through the encoder and the guard
scenarios:
  nominal: {}
  held_out: {camera: {look: held_out}}
seeds: [11]
episodes: 40
horizons: {screen_s: 2}
gates:
  - {metric: success, of: interval, min: 0.8}  # 37 of 40
  - {metric: collided, max: 0}
  - {metric: max_tilt_rad, max: 0.2}
  - {metric: missed_ticks, max: 0}
versus: {episodes: 8}
