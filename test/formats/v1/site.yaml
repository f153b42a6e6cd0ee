version: 1
spot: {host: 127.0.0.1, port: 61443, certificate: spot.pem, min_battery_percent: 20}
mocap:
  host: 127.0.0.1
  command_port: 61510
  body_id: 1
  up_axis: y
  body_radius_m: 0.26
  landmarks: [[0, 0, 0.01], [2, 0, 0.01], [0, 1.2, 0.01], [1.0, 1.1, 0.84]]
camera: {size: [640, 360], fps: 30, serial: '012345678901', exposure_ms: 15}
calibration: calibration.yaml
fence: {lower: [-2.5, -2.0, 0.1], upper: [2.5, 2.5, 2.0]}
discovery: localhost
connect_timeout_s: 20
