format_version: 1
task_from_mocap:
  position: [0.7000351, -1.1000085, 0.0299606]
  quat_wxyz: [0.537135398, 0.015728021, 0.000330104, 0.843349326]
body_from_marker_body:
  position: [-0.1098598, 0.0399152, 0.0500921]
  quat_wxyz: [0.818543405, -0.00862797, -0.05767678, -0.57147672]
residuals: {landmark_rms_mm: 0.058, landmark_max_mm: 0.084, posture_rms_mm: 0.071,
  posture_rms_deg: 0.045, mounting_doubt_mm: 0.995, mounting_doubt_deg: 0.074, level_deg: 0.033}
sha256: fe32ab86bccb7fa2314a81225c856c2fe5790dcc9f700fce381fe719d2487a19
