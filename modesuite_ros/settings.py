"""Typed settings, and the one reader of the YAML files that hold them."""

import difflib
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from modesuite_ros.errors import ModesuiteError
from modesuite_ros.file_kinds import expect_file_kind, identify_keys
from modesuite_ros.files import read_whole

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
# YAML 1.1 takes 010 for 8, 1:30 for 90, and 2027-01-04 for a date. Each is kept as text.
_NOT_AS_TYPED = re.compile(r'[-+]?(0\d+|\d[\d_]*[:-].*|\d{100,})')
_SYNTAX = (yaml.scanner.ScannerError, yaml.parser.ParserError)
_SYNTAX_REMEDY = '; check the indentation (spaces, not tabs), colons and brackets there'
_PLAIN = {
    'float_parsing': 'give a number, with a decimal point and no unit',
    'int_parsing': 'give a whole number',
    'string_type': 'give text, in quotes if it looks like a number',
    'tuple_type': 'give a list in square brackets, with commas between its values',
    'model_type': 'give lines of the form key: value',
}


def _word(given: Any) -> Any:
    return given.strip().lower() if isinstance(given, str) else given


def _choices(kind: Any) -> list[Any]:
    """Return the values of a Literal, also inside a union."""
    literals = (each for each in (kind, *get_args(kind)) if get_origin(each) is Literal)
    return [choice for literal in literals for choice in get_args(literal)]


AnyCase = BeforeValidator(_word)
Positive = Annotated[float, Field(gt=0)]
Vector3 = tuple[float, float, float]


class Settings(BaseModel):
    """Frozen values that refuse unknown keys and numbers that are not finite."""

    model_config = ConfigDict(frozen=True, extra='forbid', allow_inf_nan=False, defer_build=True)

    @model_validator(mode='before')
    @classmethod
    def _match_keys(cls, given: Any) -> Any:
        """Read keys and choices in any letter case, and name the nearest key to an unknown one."""
        if not isinstance(given, dict):
            return given
        matched = {_word(str(key)): value for key, value in given.items()}
        if len(matched) < len(given):
            raise ValueError('a key is given twice, in different letter case; keep one')
        for key in matched:
            if key not in cls.model_fields:
                near = difflib.get_close_matches(key, cls.model_fields, 1) or cls.model_fields
                raise ValueError(f"unknown key '{key}'; use {' or '.join(near)}")
            field = cls.model_fields[key]
            if isinstance(field.default, int) and str(matched[key]).isdecimal():
                matched[key] = int(matched[key])  # a quoted format version
            elif _word(matched[key]) in _choices(field.annotation):
                matched[key] = _word(matched[key])
        return matched


class _Loader(yaml.SafeLoader):
    """Refuses what would be misread in silence, or could grow without bound."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            raise self._refusal('aliases (*name) are not read; write the value out')
        if self.peek_event().tag:
            raise self._refusal('tags (!name) are not read; write the value alone')
        if self.depth > MAX_DEPTH:
            raise self._refusal(f'values are nested more than {MAX_DEPTH} deep')
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and _NOT_AS_TYPED.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        mapping = super().construct_mapping(node, deep)
        seen = set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"'{key.value}' is given twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping

    def _refusal(self, problem: str) -> yaml.YAMLError:
        return yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)


def read_settings[S: Settings](kind: type[S], path: Path) -> S:
    """Read a YAML file into `kind`. Every error names the file and the line or field."""
    with expect_file_kind(path, identify_keys(kind.model_fields)):
        return parse_settings(kind, _read_yaml(path), path)


def _read_yaml(path: Path) -> Any:
    try:
        return yaml.load(_as_typed(path), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f', line {error.problem_mark.line + 1}' if error.problem_mark else ''
        remedy = _SYNTAX_REMEDY * isinstance(error, _SYNTAX)
        raise ModesuiteError(f'{path}{line}: {error.problem}{remedy}.') from error
    except (yaml.YAMLError, ValueError) as error:
        raise ModesuiteError(f'{path} is not YAML text: save it as UTF-8.') from error


def _as_typed(path: Path) -> bytes:
    """Read tabs that indent, and the spaces and minus signs of a web page, as they look."""
    text = read_whole(path, MAX_BYTES).replace('\N{NO-BREAK SPACE}'.encode(), b' ')
    text = text.replace('\N{MINUS SIGN}'.encode(), b'-')
    return re.sub(rb'(?m)^\t+', lambda tabs: tabs[0].expandtabs(), text)


def parse_settings[S: Settings](kind: type[S], values: Any, source: str | Path) -> S:
    """Validate `values`, which came from `source`."""
    try:
        return kind.model_validate({} if values is None else values)
    except ValidationError as error:
        raise ModesuiteError(f'{source}: {_explain(error.errors()[0])}.') from error


def _explain(error: Mapping[str, Any]) -> str:
    """Return `field: problem`, in the words of someone who writes YAML rather than Python."""
    kind, given, place, message = error['type'], error['input'], error['loc'], error['msg']
    if kind == 'value_error':
        problem = message.removeprefix('Value error, ')
    elif kind == 'missing' and isinstance(place[-1], int):
        place, problem = place[:-1], f'{given} has too few values'
    elif kind == 'missing':
        problem = 'this is required; add it'
    elif kind == 'too_long':
        problem = 'give at most {max_length} values, not {actual_length}'.format(**error['ctx'])
    elif given is None:
        problem = 'this has no value; give one, or delete the line'
    else:
        problem = f'{_PLAIN.get(kind, message[0].lower() + message[1:])}, not {str(given)[:60]!r}'
    # The branches of a union have names such as literal['gripper'], which are not in the file.
    field = '.'.join(str(part) for part in place if '[' not in str(part))
    return f'{field}: {problem}' if field else problem
