version: 1
name: transport_ppo
task: transport
candidate: transport_ppo
baseline: still
scope:
  earns: subsystem
  covers: Transport in the embedded simulator, through the tracker, the limits and the guard
scenarios:
  nominal: {}
  late: {extra_delay_s: 0.1}
  occluded: {mocap: {occlusion: 0.1, ghosts: 2, id_changes: true}}
seeds: [11, 12]
episodes: 5
gates:
  - {metric: success, of: mean, min: 0.8}
  - {metric: collided, max: 0}
  - {metric: max_tilt_rad, max: 0.2}
  - {metric: saturation, of: mean, max: 0.5}
  - {metric: max_point_error_m, max: 0.02, scenarios: [nominal, late]}
  - {metric: missed_ticks, max: 0, scenarios: [nominal, late]}
versus: {episodes: 4}
