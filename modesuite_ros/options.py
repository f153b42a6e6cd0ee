"""What each option of a run means, for `modesuite run --help` and `ros2 launch --show-args`."""

HELP = {
    'site': 'The site file of a real lab. Without one, the run is simulated.',
    'policy': "An ONNX policy, or a shipped name such as place_sac. By default, the task's own.",
    'sim': 'The simulator: mujoco, isaac, or the mapping file of your own Isaac Lab environment.',
    'lockstep': "Run on the simulator's clock, which you can pause. Isaac Lab always does.",
    'record': 'The folder that gets one bag for each episode.',
    'shadow': 'Compute and record everything, and send the robot nothing.',
    'episodes': (
        'Sit down and end after this many. By default 1 in simulation; 0, the default on a site, '
        'runs until Ctrl-C and leaves each start to you.'
    ),
    'seed': 'The first simulated start; each further episode adds 1. By default, a random one.',
    'rule': "The task's success rule to judge by, such as released. By default, the paper's.",
    'namespace': 'The ROS namespace. By default /robot on a site, and /sim in simulation.',
    'label': 'Any text, to be kept in the bags.',
    'speed': 'A fraction of the speed limits, such as 0.5. A site may allow only less.',
    'full_speed': 'Your reason, for the record, to run an unproven policy at full speed on a site.',
    'take_lease': 'Take the lease even if the tablet or another program holds it.',
    'hold_estop': 'Hold an E-stop from this computer if nobody else holds one.',
}
