"""The worker process: starts an environment, then answers the bridge's requests one by one."""

import socket
import sys
import traceback
from dataclasses import is_dataclass
from functools import reduce
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from . import versions
from .misfit import MappingError
from .protocol import Message, receive, send


def main() -> None:
    link = socket.socket(fileno=int(sys.argv.pop()))
    try:
        _serve(link, receive(link))
    except Exception as error:
        _report(link, error)


def _serve(link: socket.socket, mapping: Message) -> None:
    send(link, {'progress': 'importing'})
    lab = versions.Lab()
    with lab.launch(lambda: _configure(mapping), mapping['device'], bool(mapping['camera'])) as cfg:
        # Isaac Sim ends the process as it closes, so the cause must be sent before that.
        try:
            import gymnasium

            from .attachment import Attachment

            send(link, {'progress': 'building the scene'})
            env = gymnasium.make(mapping['gym_id'], cfg=cfg).unwrapped
            attachment = Attachment(env, mapping, lab.identity())
            send(link, attachment.describe() | {'version': lab.version})
            while True:
                request = receive(link)
                send(link, getattr(attachment, request.pop('do'))(**request))
        except Exception as error:
            _report(link, error)


def _configure(mapping: Message) -> Any:
    import gymnasium

    if description := mapping.get('description'):
        from .tasks import register

        mapping['gym_id'] = register(description)
    else:
        try:
            import_module(mapping['module'])
        except ModuleNotFoundError as error:
            raise MappingError(
                f"module: importing '{mapping['module']}' found no '{error.name}'; "
                'correct module, folder or python'
            ) from error
    known = {
        name: spec.kwargs['env_cfg_entry_point']
        for name, spec in gymnasium.registry.items()
        if 'env_cfg_entry_point' in spec.kwargs
    }
    if (entry := known.get(mapping['gym_id'])) is None:
        raise MappingError.unknown('gym_id', mapping['gym_id'], known)
    entry = resolve_name(entry) if isinstance(entry, str) else entry
    cfg = versions.settle_presets(entry() if callable(entry) else entry)
    changes = {'scene.num_envs': 1, 'sim.device': mapping['device'], **mapping['config']}
    for path, value in changes.items():
        change(cfg, path, value)
    return cfg


def change(cfg: Any, path: str, value: Any) -> None:
    """Set a field by its dotted path. A section's fields may also be nested beneath its name."""
    *parents, name = path.split('.')
    try:
        before = getattr(owner := reduce(getattr, parents, cfg), name)
    except AttributeError as error:
        fields = getattr(error.obj, '__dict__', ())
        raise MappingError.unknown(f'config.{path}', str(error.name), fields) from error
    if isinstance(value, dict) and is_dataclass(before):
        for field, each in value.items():
            change(cfg, f'{path}.{field}', each)
        return
    if isinstance(value, str) and type(before) in (int, float):  # YAML 1.1 reads 5e-3 as text
        try:
            value = float(value)
        except ValueError:
            raise MappingError(f"config.{path}: give a number, not '{value}'") from None
    setattr(owner, name, value)


def _report(link: socket.socket, error: Exception) -> None:
    traceback.print_exc()
    if isinstance(error, MappingError):
        send(link, {'misfit': str(error)})
    else:
        send(link, {'error': f'{type(error).__name__}: {error}'})
