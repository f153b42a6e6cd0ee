"""What touches what, from Newton's contacts. Isaac Lab's ContactSensor cannot read VBD's."""

import torch
import warp as wp
from isaaclab_newton.physics import NewtonManager

ROBOT, OBJECT, FURNITURE = 1, 2, 4
TOUCH_M = 0.0005

_KINDS = {'/Robot/': ROBOT, '/Object/': OBJECT, '/Furniture': FURNITURE}


class Contacts:
    def __init__(self, count: int) -> None:
        model = NewtonManager.get_model()
        kinds = [
            sum(kind for part, kind in _KINDS.items() if part in label)
            for label in model.shape_label
        ]
        self._kinds = wp.array(kinds, int, device=model.device)
        self._flags = wp.zeros((2, count), wp.bool, device=model.device)
        NewtonManager.register_post_step_callback(self._update)

    def read(self) -> torch.Tensor:
        """Return whether the object touches furniture, and whether the robot touches anything."""
        return wp.to_torch(self._flags).clone()

    def _update(self) -> None:
        model, found = NewtonManager.get_model(), NewtonManager.get_contacts()
        names = 'count', 'shape0', 'shape1', 'point0', 'point1', 'normal', 'margin0', 'margin1'
        inputs = [getattr(found, f'rigid_contact_{name}') for name in names]
        inputs += [NewtonManager.get_state_0().body_q, model.shape_body, model.shape_world]
        self._flags.zero_()
        wp.launch(_feel, 1, [*inputs, self._kinds, self._flags], device=model.device)


@wp.func
def _in_world(pose: wp.array[wp.transform], body: int, point: wp.vec3) -> wp.vec3:
    if body < 0:
        return point
    return wp.transform_point(pose[body], point)


@wp.kernel(enable_backward=False)
def _feel(
    count: wp.array[int],
    shape0: wp.array[int],
    shape1: wp.array[int],
    point0: wp.array[wp.vec3],
    point1: wp.array[wp.vec3],
    normal: wp.array[wp.vec3],
    margin0: wp.array[float],
    margin1: wp.array[float],
    pose: wp.array[wp.transform],
    body: wp.array[int],
    world: wp.array[int],
    kind: wp.array[int],
    flags: wp.array2d[wp.bool],
) -> None:
    for i in range(wp.min(count[0], shape0.shape[0])):
        a, b = shape0[i], shape1[i]
        apart = _in_world(pose, body[b], point1[i]) - _in_world(pose, body[a], point0[i])
        if wp.dot(normal[i], apart) - margin0[i] - margin1[i] < TOUCH_M:
            if kind[a] + kind[b] == OBJECT + FURNITURE:
                flags[0, world[a]] = True
            if kind[a] == ROBOT or kind[b] == ROBOT:
                flags[1, world[a]] = True
