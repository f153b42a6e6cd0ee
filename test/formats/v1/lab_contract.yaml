version: 1
name: day
evidence: lab
task: state_task.yaml
candidate: state_policy.onnx
scope:
  earns: parent
  covers: Place from the start region
episodes: 2
gates:
  - {metric: success, of: mean, min: 0.5}
  - {metric: takeover, max: 0}
trials:
  object_start: {lower: [-0.7, -0.7, 0.2], upper: [1.5, 1.7, 1.1]}
  voids: [bad_start, crash, mocap_stream, robot_link, battery]
  operator_voids: [the rod slipped]
  max_voids: 5
