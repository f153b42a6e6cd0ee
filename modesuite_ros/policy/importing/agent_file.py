"""Reads a trainer's configuration, which is not ours: it has Python tags and Hydra references."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.files import read_whole
from modesuite_ros.settings import MAX_BYTES

REQUIRED: Any = object()
MAX_REFERENCES = 20


class _Loader(yaml.SafeLoader):
    """Reads a tagged value as the plain data under its tag."""

    def untagged(self, suffix: str, node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return self.construct_mapping(node)
        return self.construct_sequence(node) if isinstance(node, yaml.SequenceNode) else node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"'{key.value}' is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_multi_constructor('', _Loader.untagged)


class AgentFile:
    """Values by dotted name, such as `params.network.mlp.units`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._root = yaml.load(read_whole(path, MAX_BYTES), _Loader)
        except yaml.MarkedYAMLError as error:
            line = f', line {error.problem_mark.line + 1}' if error.problem_mark else ''
            raise ModesuiteError(f'{path}{line}: {error.problem}.') from error
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            raise ModesuiteError(f'{path} is not YAML text: save it as UTF-8.') from error

    def has(self, name: str) -> bool:
        return self._find(name) is not REQUIRED

    def get(self, name: str, kind: Any, default: Any = REQUIRED) -> Any:
        """Return the value as a `kind`. A missing or null one is `default`."""
        value = self._resolve(name)
        if value is REQUIRED or value is None:
            if default is REQUIRED:
                raise self.refusal(name, 'this is missing; give the file that the trainer saved')
            return default
        try:
            # Trainers take the text "false" as true, so only a real boolean is safe to read.
            return TypeAdapter(kind).validate_python(value, strict=kind is bool)
        except ValidationError as error:
            problem = error.errors()[0]['msg'].removeprefix('Input ')
            shown = repr(value)[:60] if isinstance(value, str | int | float) else 'this'
            raise self.refusal(name, f'it {problem}, not {shown}') from error

    def allow_only(self, section: str, *keys: str) -> None:
        """Refuse a setting that might change the network in a way that is not reproduced."""
        for key in self.get(section, dict, {}):
            if key not in keys:
                raise self.unsupported(f'{section}.{key}')

    def unsupported(self, name: str) -> ModesuiteError:
        return self.refusal(
            name, 'this setting cannot be reproduced; export the network to ONNX and import that'
        )

    def refusal(self, name: str, problem: str) -> ModesuiteError:
        return ModesuiteError(f'{self.path}: {name}: {problem}.')

    def _find(self, name: str) -> Any:
        value = self._root
        for key in name.split('.'):
            if not isinstance(value, dict):
                return REQUIRED
            if key not in value:
                # The trainer would not have read a key in another case, so neither can be trusted.
                for other in value:
                    if str(other).strip().lower() == key.lower():
                        raise self.refusal(name, f"'{other}' must be spelled '{key}'")
                return REQUIRED
            value = value[key]
        return value

    def _resolve(self, name: str) -> Any:
        """Follow Hydra's plain references: ${a.b} from the root, and ${..a} from a parent."""
        place, value = name, self._find(name)
        for _ in range(MAX_REFERENCES):
            if not (isinstance(value, str) and '${' in value):
                return value
            reference = re.fullmatch(r'\$\{(\.*)([\w.]+)\}', value)
            if not reference:
                break
            parents = place.split('.')[: -len(reference[1])] if reference[1] else []
            place = '.'.join([*parents, reference[2]])
            if (value := self._find(place)) is REQUIRED:
                break
        raise self.refusal(name, f'{self._find(name)} needs Hydra to resolve; write the value out')
