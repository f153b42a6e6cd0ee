# The paper's protocol for Drag: PPO and SAC, ten trials each. Run it with modesuite trials.
version: 1
name: drag_lab
evidence: lab
task: drag
candidate: drag_ppo
baseline: drag_sac
scope:
  earns: parent
  covers: Drag on this lab's Spot, from the start region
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
  object_start: {lower: [1.0, -0.9, 0.2], upper: [2.4, 0.1, 1.0]}
  voids: [bad_start, crash, mocap_stream, robot_link, battery]
  max_voids: 5
