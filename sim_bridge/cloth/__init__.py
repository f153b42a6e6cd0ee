"""The cloth tasks in the embedded simulator. Only `faults` can be imported without MuJoCo."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from modesuite_ros.errors import extra

if TYPE_CHECKING:
    from sim_bridge.cloth.demonstrations import demonstrate
    from sim_bridge.cloth.world import ClothWorld

__all__ = ['ClothWorld', 'demonstrate']
_MODULES = {'ClothWorld': 'world', 'demonstrate': 'demonstrations'}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(name)
    with extra('sim'):
        return getattr(import_module(f'{__name__}.{_MODULES[name]}'), name)
