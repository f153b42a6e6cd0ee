"""Reads a pickle as plain data, without the pickle machine: nothing is imported or called.

A call in the pickle becomes a `Call`, which only records what was asked. Even an unpickler that
allows just NumPy's and torch's own rebuilders would hand them arguments that can corrupt memory.
"""

import pickletools
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from modesuite_ros.errors import ModesuiteError

PERSISTENT = 'persistent id'

_LITERALS = {
    *('BININT', 'BININT1', 'BININT2', 'LONG1', 'BINFLOAT', 'NONE'),
    *('BINUNICODE', 'SHORT_BINUNICODE', 'BINBYTES', 'SHORT_BINBYTES'),
}
_EMPTIES = {'EMPTY_LIST': list, 'EMPTY_DICT': dict, 'EMPTY_TUPLE': tuple}
# How many values each takes from the stack. None takes all since the last mark.
_TAKES = {
    **{'TUPLE1': 1, 'TUPLE2': 2, 'TUPLE3': 3, 'TUPLE': None, 'APPEND': 1, 'APPENDS': None},
    **{'SETITEM': 2, 'SETITEMS': None, 'STACK_GLOBAL': 2, 'REDUCE': 2, 'BUILD': 1, 'BINPERSID': 1},
}


@dataclass(eq=False)
class Call:
    """A global by its dotted name; with `arguments`, what calling it would have made."""

    name: str
    arguments: Any = None
    state: Any = None


def read_pickle(file: Any, allowed: Collection[str], max_parts: int) -> Any:
    """Read one pickle, from a file whose `read` allocates no more than is there.

    Damage raises ValueError, LookupError, TypeError or AttributeError.
    """
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[Any, Any] = {}
    for count, (opcode, argument, _) in enumerate(pickletools.genops(file)):
        name = opcode.name
        if count > max_parts:
            raise ModesuiteError(f'it has over {max_parts:,} parts; is it the right file?')
        if name in _LITERALS:
            stack.append(argument)
        elif name in _EMPTIES:
            stack.append(_EMPTIES[name]())
        elif name in ('NEWTRUE', 'NEWFALSE'):
            stack.append(name == 'NEWTRUE')
        elif name == 'MARK':
            marks.append(len(stack))
        elif name in ('BINPUT', 'LONG_BINPUT', 'MEMOIZE'):
            memo[len(memo) if name == 'MEMOIZE' else argument] = stack[-1]
        elif name in ('BINGET', 'LONG_BINGET'):
            stack.append(memo[argument])
        elif name == 'GLOBAL':
            stack.append(_named(str(argument).split(), allowed))
        elif name in _TAKES:
            start = -taken if (taken := _TAKES[name]) else marks.pop()
            values, stack[start:] = stack[start:], []
            _combine(name, values, stack, allowed)
        elif name not in ('PROTO', 'FRAME', 'STOP'):
            raise _refusal(f'the pickle instruction {name}')
    return stack.pop()


def _combine(name: str, values: list[Any], stack: list[Any], allowed: Collection[str]) -> None:
    if name.startswith('TUPLE'):
        stack.append(tuple(values))
    elif name.startswith('APPEND'):
        stack[-1].extend(values)
    elif name.startswith('SETITEM'):
        # Hashing a nested tuple can take for ever, or overflow the stack.
        if not all(isinstance(key, str) for key in values[::2]):
            raise _refusal('a key that is not text')
        stack[-1].update(zip(values[::2], values[1::2], strict=True))
    elif name == 'STACK_GLOBAL':
        stack.append(_named(values, allowed))
    elif name == 'REDUCE':
        stack.append(Call(values[0].name, values[1]))
    elif name == 'BUILD':
        stack[-1].state = values[0]
    else:
        stack.append(Call(PERSISTENT, values[0]))


def _named(parts: list[str], allowed: Collection[str]) -> Call:
    if (name := '.'.join(parts)) not in allowed:
        raise _refusal(ascii(name[:80]))
    return Call(name)


def _refusal(what: str) -> ModesuiteError:
    return ModesuiteError(
        f'it holds {what}, which no demonstration needs and which could run code; '
        'do not open it with NumPy, and ask its sender for plain arrays.'
    )
