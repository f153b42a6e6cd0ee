# One lab. Copy this file, put in your own addresses, and pass it as --site FILE.
# Delete the mocap or the camera section if you have no such device.
# Spot's login never goes here: set BOSDYN_CLIENT_USERNAME and BOSDYN_CLIENT_PASSWORD.
version: 1
spot:
  host: 192.0.2.3
  min_battery_percent: 15
# For the rod and belt tasks.
mocap:
  host: 192.0.2.10  # the computer that runs Motive
  command_port: 1510
  body_id: 1  # the Streaming ID of the rigid body on Spot
  up_axis: y  # as in Motive's streaming settings
  # The centres of the markers that modesuite calibrate looks for: metres in the task frame.
  landmarks:
    - [0.0, 0.0, 0.01]
    - [2.0, 0.0, 0.01]
    - [0.0, 1.2, 0.01]
    - [1.0, 1.1, 0.84]
# Written by modesuite calibrate, beside this file.
calibration: calibration.yaml
# For the cloth tasks: a RealSense on this computer. For any other camera, give only its
# sensor_msgs/Image topic, as in topic: /camera/camera/color/image_raw
camera:
  size: [640, 360]
  fps: 30
  # serial: '012345678901'  # only if several are plugged in
  # exposure_ms: 15  # by default it is automatic
# The free part of the room, in the task frame. The robot also keeps inside the task's own fence.
fence:
  lower: [-2.5, -2.0, 0.1]
  upper: [2.5, 2.5, 2.0]
# By default only this computer can reach the graph. This lets the whole subnet command the robot.
# discovery: subnet
# A cmd_vel with no stamp (geometry_msgs/Twist) could be stale, or come from a played bag, so by
# default it only holds the robot. Set this to let it drive.
# It also covers a zero stamp on cmd_vel_stamped, arm_trajectory and joy.
# unstamped_cmd_vel: true
