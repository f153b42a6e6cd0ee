"""Every input and output of a policy, with its name, unit, scale and range."""

from typing import Any

from modesuite_ros.policy.file import Policy
from modesuite_ros.policy.fitting import fit_layout
from modesuite_ros.policy.image_interface import ImageInterface
from modesuite_ros.policy.interface import ActionMapping
from modesuite_ros.policy.layout import Layout
from modesuite_ros.policy.terms import BASE_CHANNELS, BASE_UNITS
from modesuite_ros.vision.actions import CHANNELS, HAND_LABELS, SCALE, UNITS

USUAL_DEVIATIONS = 3


def describe(policy: Policy, task_layout: Layout | None = None) -> dict[str, Any]:
    """Return plain data. Means and ranges are in each value's own unit, before any scale.

    `task_layout` names the inputs. By default they are named for the task of training.
    """
    manifest, interface = policy.manifest, policy.interface
    notes = []
    if image := manifest.image:
        inputs, outputs = _image_ports(image, policy.input_width)
        notes += _image_notes(image, policy.provenance)
    elif interface:
        layout = task_layout or fit_layout(interface, policy.input_width, manifest.task)
        inputs = list(zip(layout.labels, layout.units, layout.scales.tolist(), strict=True))
        outputs = _outputs(interface.action, manifest.output_clip)
        if not (task_layout or manifest.task):
            notes.append('Points and goals are counted from the width; --task names them exactly.')
        if interface.training_rate_hz not in (None, interface.rate_hz):
            notes.append(
                f'It was trained at {interface.training_rate_hz:g} Hz and runs at '
                f'{interface.rate_hz:g} Hz: rehearse it in simulation first.'
            )
    else:
        notes.append('It has no interface, so it cannot drive the robot.')
        inputs = [(f'input{index}', '', 1.0) for index in range(policy.input_width)]
        outputs = [
            _output(f'output{index}', '', 1.0, 0.0, manifest.output_clip)
            for index in range(policy.output_width)
        ]
    if not (policy.statistics or image):
        notes.append('It has no training statistics, so its inputs are not checked against them.')
    return {
        'file': str(policy.path),
        'sha256': policy.sha256,
        'recurrent': policy.recurrent,
        'interface': interface and interface.model_dump(mode='json'),
        'image': image and image.model_dump(mode='json'),
        'task': manifest.task and manifest.task.model_dump(mode='json'),
        'provenance': policy.provenance,
        'input_clip': manifest.input_clip,
        'inputs': [_input(policy, index, *values) for index, values in enumerate(inputs)],
        'outputs': outputs,
        'notes': notes,
    }


def _image_ports(
    image: ImageInterface, width: int
) -> tuple[list[tuple[str, str, float]], list[dict[str, Any]]]:
    """The features share one row. An input that the network ignores has the scale 0."""
    hand = zip(HAND_LABELS, ('m', 'm', 'm', ''), strict=True)
    inputs = [(f'features[{width - len(HAND_LABELS)}]', '', 1.0)]
    inputs += [(name, unit, float(image.reads_hand)) for name, unit in hand]
    channels = zip(CHANNELS, UNITS, SCALE.tolist(), strict=True)
    outputs = [_output(name, unit, scale, 0.0, 1.0) for name, unit, scale in channels]
    return inputs, [*outputs, _output('view_distance', '', 1.0, 0.0, None)]


def _image_notes(image: ImageInterface, provenance: dict[str, Any]) -> list[str]:
    encoder = image.encoder
    grid = ' and {} x {} cells of patch tokens'.format(*encoder.grid) if encoder.grid else ''
    demos = [f'{count} ({kind})' for kind, count in provenance.get('demonstrations', {}).items()]
    return [
        'It takes views of {} x {} pixels, fitted to {} x {} by a {}.'.format(
            *image.camera_size, *encoder.size, encoder.fit
        ),
        f'Its features are the class token{grid} of {encoder.model}, sha256 {encoder.sha256}.',
        f'It gives {image.actions} actions, from these demonstrations: {", ".join(demos)}.',
        'It holds when view_distance is over 1.'
        if image.holds
        else 'It never holds on a far view.',
    ]


def _input(policy: Policy, index: int, name: str, unit: str, scale: float) -> dict[str, Any]:
    row = {'name': name, 'unit': unit, 'scale': scale, 'mean': None, 'std': None, 'range': None}
    if policy.statistics:
        mean, std = policy.statistics.mean[index] / scale, abs(policy.statistics.std[index] / scale)
        row |= {'mean': mean, 'std': std, 'range': _around(mean, USUAL_DEVIATIONS * std)}
    elif policy.manifest.input_clip:
        row['range'] = _around(0.0, policy.manifest.input_clip / scale)
    return row


def _outputs(mapping: ActionMapping, network_clip: float | None) -> list[dict[str, Any]]:
    clip = min(mapping.clip, network_clip or mapping.clip)
    arm_unit = 'rad' if mapping.arm_mode == 'absolute' else 'rad/step'
    base = zip(BASE_CHANNELS, BASE_UNITS, mapping.base_scale, strict=True)
    arm = zip(mapping.arm_joints, mapping.arm_offset_rad, strict=True)
    return [
        *(_output(name, unit, scale, 0.0, clip) for name, unit, scale in base),
        *(_output(name, arm_unit, mapping.arm_scale_rad, offset, clip) for name, offset in arm),
    ]


def _output(
    name: str, unit: str, scale: float, offset: float, clip: float | None
) -> dict[str, Any]:
    reach = _around(offset, clip * scale) if clip else None
    return {'name': name, 'unit': unit, 'scale': scale, 'offset': offset, 'range': reach}


def _around(centre: float, distance: float) -> list[float]:
    return [centre - abs(distance), centre + abs(distance)]
