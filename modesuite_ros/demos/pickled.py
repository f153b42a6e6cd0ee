"""The arrays and tensors in a pickled `.npy` file, read with neither pickle nor torch."""

import mmap
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from modesuite_ros.demos.inert import read_pickle
from modesuite_ros.errors import ModesuiteError

MAX_BYTES = 4_000_000_000
MAX_PARTS, MAX_STORAGE_PARTS = 3_000_000, 100
MAX_VALUES = 4 * 4096 * 4096
MAX_DIMENSIONS = 4

TENSOR = 'torch._utils._rebuild_tensor_v2'
# NumPy 2 renamed its core.
ARRAYS = ('numpy.core.multiarray._reconstruct', 'numpy._core.multiarray._reconstruct')
ALLOWED = {
    *(TENSOR, 'torch.storage._load_from_bytes', 'collections.OrderedDict'),
    *(*ARRAYS, 'numpy.ndarray', 'numpy.dtype'),
}
STORAGES = {
    f'torch.{name}Storage': code
    for name, code in zip(
        ('Byte', 'Int', 'Long', 'Half', 'Float', 'Double'),
        ('u1', 'i4', 'i8', 'f2', 'f4', 'f8'),
        strict=True,
    )
}
# What reading a damaged file can raise.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


def read_objects(path: Path) -> list[Any]:
    """Return the elements of an object array. `read_array` opens the arrays among them."""
    if path.stat().st_size > MAX_BYTES:
        raise ModesuiteError(f'it is over {MAX_BYTES:,} bytes; is it the right file?')
    with path.open('rb') as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        length_bytes = 2 if npy.read_magic(data) == (1, 0) else 4
        if b"'|O'" not in data.read(int.from_bytes(data.read(length_bytes), 'little')):
            raise ModesuiteError('it holds one plain array; give the files that MoDeSuite saved.')
        *_, elements = read_pickle(data, ALLOWED, MAX_PARTS).state
    if not isinstance(elements, list):
        raise TypeError('no objects')
    return elements


def read_array(value: Any) -> NDArray[Any]:
    """Return a torch tensor, from any device, or a NumPy array of numbers."""
    if value.name == TENSOR:
        storage, offset, shape, strides, *_ = value.arguments
        flat = _storage(storage.arguments[0])
        _check(shape, offset, *strides)
        size = flat.itemsize
        # NumPy refuses a view that reaches outside its buffer.
        return np.ndarray(shape, flat.dtype, flat, offset * size, [size * s for s in strides])
    _, shape, kind, by_columns, data = value.state
    code, order = kind.arguments[0], kind.state[1]
    if value.name not in ARRAYS or code not in tuple(STORAGES.values()):
        raise TypeError('no numbers')
    _check(shape)
    flat = np.frombuffer(data, np.dtype(code).newbyteorder(order))
    return flat.reshape(shape, order='F' if by_columns is True else 'C')


def _storage(saved: bytes) -> NDArray[Any]:
    """Read torch's first file format: five pickles, a 64-bit count, then the values."""
    file = BytesIO(saved)
    pickles = (read_pickle(file, STORAGES, MAX_STORAGE_PARTS) for _ in range(5))
    _magic, _version, _system, storage, _keys = pickles
    _, kind, _key, _device, count, *_ = storage.arguments
    _check((count,))
    return np.frombuffer(saved, '<' + STORAGES[kind.name], count, file.tell() + 8)


def _check(shape: tuple[int, ...], *others: int) -> None:
    if not all(isinstance(size, int) and 0 <= size <= MAX_VALUES for size in (*shape, *others)):
        raise ValueError('no sizes')
    if len(shape) > MAX_DIMENSIONS or prod(shape) > MAX_VALUES:
        raise ValueError('too large')
