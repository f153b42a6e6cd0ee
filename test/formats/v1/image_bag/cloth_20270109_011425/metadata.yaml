rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 7059993343
  files:
  - duration:
      nanoseconds: 7059993343
    message_count: 745
    path: cloth_20270109_011425_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1799457218599998465
  message_count: 745
  relative_file_paths:
  - cloth_20270109_011425_0.mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 1799457218599998465
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 70
    topic_metadata:
      name: /sim/sim/success
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/Bool
      type_description_hash: RIHS01_feb91e995ff9ebd09c0cb3d2aed18b11077585839fb5db80193b62d74528f6c9
  - message_count: 24
    topic_metadata:
      name: /sim/spot/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 3
    topic_metadata:
      name: /sim/spot/ramp
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 10
    topic_metadata:
      name: /sim/spot/mode
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        1, liveliness: 1, deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0},
        liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions:
        false}'
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticStatus
      type_description_hash: RIHS01_b0e3e692ea2d54a8af2f4ef1930e81556a2db55216b771f8a7d2724ed47bf0e4
  - message_count: 143
    topic_metadata:
      name: /sim/joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 143
    topic_metadata:
      name: /sim/odometry
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 1
    topic_metadata:
      name: /sim/run
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        1, liveliness: 1, deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0},
        liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions:
        false}'
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 160
    topic_metadata:
      name: /sim/health
      offered_qos_profiles: ''
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticStatus
      type_description_hash: RIHS01_b0e3e692ea2d54a8af2f4ef1930e81556a2db55216b771f8a7d2724ed47bf0e4
  - message_count: 1
    topic_metadata:
      name: /sim/judge/verdict
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 1
    topic_metadata:
      name: /sim/judge/result
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 16
    topic_metadata:
      name: /sim/policy/observation
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 16
    topic_metadata:
      name: /sim/policy/action
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 16
    topic_metadata:
      name: /sim/policy/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 71
    topic_metadata:
      name: /sim/camera/view
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/CompressedImage
      type_description_hash: RIHS01_15640771531571185e2efc8a100baf923961a4d15d5569652e6cb6691e8e371a
  - message_count: 70
    topic_metadata:
      name: /sim/judge/witness
      offered_qos_profiles: ''
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticStatus
      type_description_hash: RIHS01_b0e3e692ea2d54a8af2f4ef1930e81556a2db55216b771f8a7d2724ed47bf0e4
  - message_count: 0
    topic_metadata:
      name: /sim/teleop/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  version: 8
