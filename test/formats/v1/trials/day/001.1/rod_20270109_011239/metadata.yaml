rosbag2_bagfile_information:
  compression_format: ''
  compression_mode: ''
  custom_data: null
  duration:
    nanoseconds: 8652628484
  files:
  - duration:
      nanoseconds: 8652628484
    message_count: 660
    path: rod_20270109_011239_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1799457155041033212
  message_count: 660
  relative_file_paths:
  - rod_20270109_011239_0.mcap
  ros_distro: jazzy
  starting_time:
    nanoseconds_since_epoch: 1799457155041033212
  storage_identifier: mcap
  topics_with_message_count:
  - message_count: 11
    topic_metadata:
      name: /robot/spot/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 2
    topic_metadata:
      name: /robot/spot/ramp
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 8
    topic_metadata:
      name: /robot/spot/mode
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        1, liveliness: 1, deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0},
        liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions:
        false}'
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticStatus
      type_description_hash: RIHS01_b0e3e692ea2d54a8af2f4ef1930e81556a2db55216b771f8a7d2724ed47bf0e4
  - message_count: 147
    topic_metadata:
      name: /robot/joint_states
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 147
    topic_metadata:
      name: /robot/odometry
      offered_qos_profiles: ''
      serialization_format: cdr
      type: nav_msgs/msg/Odometry
      type_description_hash: RIHS01_3cc97dc7fb7502f8714462c526d369e35b603cfc34d946e3f2eda2766dfec6e0
  - message_count: 1
    topic_metadata:
      name: /robot/run
      offered_qos_profiles: '- {history: 1, depth: 10, reliability: 1, durability:
        1, liveliness: 1, deadline: {sec: 0, nsec: 0}, lifespan: {sec: 0, nsec: 0},
        liveliness_lease_duration: {sec: 0, nsec: 0}, avoid_ros_namespace_conventions:
        false}'
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 192
    topic_metadata:
      name: /robot/health
      offered_qos_profiles: ''
      serialization_format: cdr
      type: diagnostic_msgs/msg/DiagnosticStatus
      type_description_hash: RIHS01_b0e3e692ea2d54a8af2f4ef1930e81556a2db55216b771f8a7d2724ed47bf0e4
  - message_count: 0
    topic_metadata:
      name: /robot/judge/verdict
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 1
    topic_metadata:
      name: /robot/judge/result
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/String
      type_description_hash: RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18
  - message_count: 8
    topic_metadata:
      name: /robot/policy/observation
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 8
    topic_metadata:
      name: /robot/policy/action
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 8
    topic_metadata:
      name: /robot/policy/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  - message_count: 43
    topic_metadata:
      name: /robot/mocap/state
      offered_qos_profiles: ''
      serialization_format: cdr
      type: geometry_msgs/msg/PoseArray
      type_description_hash: RIHS01_af0cc36d190e104d546d168d6b39df04fa4b4ccecf59cb4c9ed328d3d5004aa0
  - message_count: 42
    topic_metadata:
      name: /robot/mocap/points
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/PointCloud2
      type_description_hash: RIHS01_9198cabf7da3796ae6fe19c4cb3bdd3525492988c70522628af5daa124bae2b5
  - message_count: 42
    topic_metadata:
      name: /robot/mocap/packets
      offered_qos_profiles: ''
      serialization_format: cdr
      type: std_msgs/msg/UInt8MultiArray
      type_description_hash: RIHS01_5687e861b8d307a5e48b7515467ae7a5fc2daf805bd0ce6d8e9e604bade9f385
  - message_count: 0
    topic_metadata:
      name: /robot/teleop/command
      offered_qos_profiles: ''
      serialization_format: cdr
      type: sensor_msgs/msg/JointState
      type_description_hash: RIHS01_a13ee3a330e346c9d87b5aa18d24e11690752bd33a0350f11c5882bc9179260e
  version: 8
