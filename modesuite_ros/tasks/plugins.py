"""Imports the user's code that a task names, which registers checks and observation terms."""

import hashlib
import importlib
import importlib.util
import sys
from collections.abc import Iterable
from pathlib import Path

from modesuite_ros.files import expanded


def import_plugin(name: str, folder: Path) -> str:
    """Import a module or a .py file, once. Return a name that finds it from any folder."""
    try:
        if not name.endswith('.py'):
            importlib.import_module(name)
            return name
        path = (folder / expanded(name)).resolve()
        _import_file(path)
        return str(path)
    except Exception as error:  # the user's code may raise anything
        raise ValueError(f"cannot import '{name}' ({type(error).__name__}: {error})") from error


def hash_plugins(names: Iterable[str]) -> tuple[str, ...]:
    """Return the SHA-256 of the source of each plugin that `import_plugin` has named."""
    digests = []
    for name in names:
        digest = hashlib.sha256()
        for path in _find_sources(name):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        digests.append(digest.hexdigest())
    return tuple(digests)


def _find_sources(name: str) -> list[Path]:
    """A module can import its siblings, so every .py file of its top-level package counts."""
    if name.endswith('.py'):
        return [Path(name)]
    module = importlib.import_module(name.partition('.')[0])
    if directories := getattr(module, '__path__', None):
        paths = (path for directory in directories for path in Path(directory).rglob('*.py'))
        return sorted(path for path in paths if path.is_file())
    file_name = getattr(module, '__file__', None)  # a built-in module has none
    return [Path(file_name)] if file_name else []


def _import_file(path: Path) -> None:
    name = f'modesuite_plugin_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]}'
    spec = importlib.util.spec_from_file_location(name, path)
    if name in sys.modules or not spec or not spec.loader:
        return
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
