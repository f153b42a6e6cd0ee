# Ten trials of Curtain, which the operator judges. Run it with modesuite trials.
version: 1
name: curtain_lab
evidence: lab
task: curtain
candidate: curtain_bc
scope:
  earns: parent
  covers: Curtain on this lab's Spot, with this camera and in this room
scenarios:
  nominal: {note: 'Close the curtain, and put the robot at the centre of the start.'}
episodes: 10
gates:
  - {metric: success, of: mean, min: 0.8}
  - {metric: takeover, max: 0}
  - {metric: max_tilt_rad, max: 0.2}
  - {metric: max_arm_lag_rad, max: 0.4}
  - {metric: latency_p99_ms, max: 200}
trials:
  voids: [crash, camera_stream, robot_link, battery]
