"""Reads a fault of the virtual lab as it is typed: `name=value`, or a name alone for `true`."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

import yaml

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.settings import parse_settings
from modesuite_ros.tasks import Task
from sim_bridge.cloth.faults import CameraFaults
from sim_bridge.motive import MotiveFaults
from sim_bridge.spot.faults import SpotFaults


class Faults(NamedTuple):
    spot: SpotFaults = SpotFaults()
    motive: MotiveFaults = MotiveFaults()
    camera: CameraFaults = CameraFaults()

    def changed(self, text: str, task: Task) -> 'Faults':
        """Return these faults with one changed. It must be of a device that the task uses."""
        name, _, typed = text.partition('=')
        name = name.strip().lower().replace('-', '_')
        try:
            change = {name: yaml.load(typed or 'true', yaml.BaseLoader)}
        except yaml.YAMLError:
            raise ModesuiteError(
                f"The fault '{text}' is not name=value; a list is [1, 2, 3]."
            ) from None
        known = {
            field: device
            for device in ('spot', 'camera' if task.camera else 'motive')
            for field in type(getattr(self, device)).model_fields
        }
        if name not in known:
            near = difflib.get_close_matches(name, known, 1) or known
            raise ModesuiteError(
                f"There is no fault '{name}' for {task.name}: use {' or '.join(near)}."
            )
        before = getattr(self, known[name])
        after = parse_settings(type(before), {**before.model_dump(), **change}, 'Fault')
        return self._replace(**{known[name]: after})


def read_sensor_faults(texts: Iterable[str], task: Task) -> Faults:
    """Read the faults of a `--fast` run, which has no virtual Spot."""
    faults = Faults()
    for text in texts:
        faults = faults.changed(text, task)
        if faults.spot != SpotFaults():
            raise ModesuiteError(f"The fault '{text}' is the virtual Spot's: drop it, or --fast.")
    return faults
