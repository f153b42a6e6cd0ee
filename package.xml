<?xml version="1.0"?>
<package format="3">
  <name>modesuite_ros</name>
  <version>0.1.0</version>
  <description>Run MoDeSuite policies on a Spot with an arm, from markers or images, in ROS 2.</description>
  <maintainer email="maintainers@example.org">modesuite_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- Python libraries come from pip (setup.py): several have no rosdep key at the version needed. -->

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
