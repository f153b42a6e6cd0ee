# The paper's protocol for Place: PPO and SAC, ten trials each. Run it with modesuite trials.
version: 1
name: place_lab
evidence: lab
task: place
candidate: place_ppo
baseline: place_sac
scope:
  earns: parent
  covers: Place on this lab's Spot, from the start region
episodes: 10
gates:
  - {metric: success, of: mean, min: 0.8}
  - {metric: takeover, max: 0}
  - {metric: max_tilt_rad, max: 0.2}
  - {metric: saturation, of: mean, max: 0.5}
  - {metric: max_arm_lag_rad, max: 0.4}
  - {metric: latency_p99_ms, max: 100}
# Ten trials each tell only very unlike policies apart, so the comparison is reported and not gated.
versus: {needs: nothing}
trials:
  object_start: {lower: [-0.7, -0.7, 0.2], upper: [1.5, 1.7, 1.1]}
  voids: [bad_start, crash, mocap_stream, robot_link, battery]
  max_voids: 5
