"""Reads the stop of a version-1 bag, whose result holds a message and no code."""

from modesuite_ros.stop_codes import StopCode

# The first match wins. These are the phrases by which such trials were scored on their day, so
# that `report` gives what their manifest holds.
PHRASES = {
    StopCode.NODE_SILENT: ('node is silent',),
    StopCode.TRACKING_LOST: ('mocap has lost track',),
    StopCode.MOCAP_JUMP: ('the mocap pose jumped',),
    StopCode.MOCAP_SILENT: ('no fresh frame from mocap', 'Motive'),
    StopCode.CAMERA_STREAM: (
        'no fresh image',
        'no images come',
        'frozen',
        "camera's stamps",
        'RealSense',
    ),
    StopCode.ROBOT_LINK: ('no state from Spot', "Spot's state is stamped"),
    StopCode.BATTERY: ("Spot's battery",),
    StopCode.SHUTDOWN: ('shutting down',),
}


def infer_stop_code(message: str) -> StopCode:
    matches = (code for code, phrases in PHRASES.items() if any(p in message for p in phrases))
    return next(matches, StopCode.UNSPECIFIED)
