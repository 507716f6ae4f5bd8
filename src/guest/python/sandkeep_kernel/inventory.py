"""Lists variables with their type, shape and estimated size, in bounded time.

User code never runs: types are tested with `issubclass`, since `isinstance` consults
`__class__`, and containers are read through the methods of their built-in base.
"""

import gc
import sys
import time
from collections import deque
from collections.abc import Sequence
from itertools import islice
from types import BuiltinFunctionType, FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple

from .channel import Message

_MOST_LISTED = 200
_SECONDS = 0.05
_SAMPLE_SIZE = 24
_DEEPEST = 12
_VISITS = 600  # Objects examined for one variable,
_HURRIED_VISITS = 12  # and after time has run out.

_FLAT = frozenset({int, float, complex, bool, str, bytes, bytearray, range, type(None)})
_CONTAINERS: tuple[Any, ...] = (list, tuple, dict, set, frozenset, deque)
_SIZED: tuple[Any, ...] = (*_CONTAINERS, str, bytes, bytearray)
_NOT_DATA = (type, ModuleType, FunctionType, BuiltinFunctionType, FrameType)
_SHAPED = {
    "numpy": ("ndarray",),
    "pandas": ("DataFrame", "Series", "Index"),
    "polars": ("DataFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch"),
    "scipy.sparse": ("spmatrix", "sparray"),
}


class Entry(NamedTuple):
    name: str
    value: Any
    bytes: int


def measure(variables: dict[str, Any]) -> list[Entry]:
    """Return every variable, largest first."""
    deadline = time.monotonic() + _SECONDS
    estimator = _Estimator()
    entries = []
    for name, value in variables.items():
        if type(value) in _FLAT:
            size = sys.getsizeof(value)
        else:
            size = estimator.total(
                value, _VISITS if time.monotonic() < deadline else _HURRIED_VISITS
            )
        entries.append(Entry(name, value, size))
    return sorted(entries, key=lambda entry: -entry.bytes)


def summarize(entries: list[Entry]) -> Message:
    listed = [
        {"name": name, "type": type(value).__name__, "shape": _shape(value), "bytes": size}
        for name, value, size in entries[:_MOST_LISTED]
    ]
    return {"variables": listed, "count": len(entries)}


def _types(module: str, *names: str) -> tuple[Any, ...]:
    """A library's types, if the user has imported it."""
    members = getattr(sys.modules.get(module), "__dict__", {})
    return tuple(members[name] for name in names if name in members)


def _shape(value: Any) -> str:
    kind = type(value)
    for base in _SIZED:
        if issubclass(kind, base):
            return f"({base.__len__(value)},)"
    for module, names in _SHAPED.items():
        if issubclass(kind, _types(module, *names)):
            # The library's own `shape`, not that of a user's subclass.
            library = module.partition(".")[0]
            own: Any = next(b for b in kind.__mro__ if b.__module__.startswith(library))
            try:
                return str(tuple(map(int, own.shape.__get__(value))))
            except Exception:  # A half-built object.
                break
    return ""


def _spread(count: int) -> range:
    return range(0, count, max(1, -(-count // _SAMPLE_SIZE)))


class _Estimator:
    """Walks a sample of what a value refers to, and scales up."""

    def __init__(self) -> None:
        self._arrays = _types("numpy", "ndarray")
        self._pandas = _types("pandas", "DataFrame", "Series")
        self._polars = _types("polars", "DataFrame", "Series")
        self._arrow = _types("pyarrow", "Table", "RecordBatch", "ChunkedArray", "Array")
        self._seen: set[int] = set()
        self._visits_left = 0

    def total(self, value: Any, visits: int) -> int:
        self._seen.clear()
        self._visits_left = visits
        return int(self._size(value, 0))

    def _size(self, value: Any, depth: int) -> float:
        if id(value) in self._seen:
            return 0
        self._seen.add(id(value))
        if type(value) in _FLAT:
            return sys.getsizeof(value)
        self._visits_left -= 1
        try:
            own, sample, population = self._open(value)
        except Exception:  # Half-built, or being changed by another thread.
            return 0
        sizes = []
        for child in sample if depth < _DEEPEST else ():
            if self._visits_left <= 0:
                break
            sizes.append(self._size(child, depth + 1))
        return own + (sum(sizes) * population / len(sizes) if sizes else 0)

    def _open(self, value: Any) -> tuple[int, Sequence[Any], int]:
        """Return a value's own size, a sample of its children, and how many it has."""
        kind = type(value)
        if issubclass(kind, _NOT_DATA):
            return object.__sizeof__(value), (), 0
        if issubclass(kind, _CONTAINERS):
            return self._open_container(value)
        if issubclass(kind, self._arrays):
            array = self._arrays[0].view(value, self._arrays[0])
            if array.dtype.kind != "O":
                return array.nbytes, (), 0
            return array.nbytes, [array.flat[i] for i in _spread(array.size)], array.size
        if issubclass(kind, self._pandas):
            manager = object.__getattribute__(value, "_mgr")
            parts = [block.values for block in manager.blocks] + list(manager.axes)
            return 0, parts, len(parts)
        if kind in self._polars:
            return int(value.estimated_size()), (), 0
        if issubclass(kind, self._arrow):
            return value.get_total_buffer_size(), (), 0
        parts = gc.get_referents(value)
        return object.__sizeof__(value), parts[: 4 * _SAMPLE_SIZE], len(parts)

    @staticmethod
    def _open_container(value: Any) -> tuple[int, Sequence[Any], int]:
        base = next(base for base in _CONTAINERS if issubclass(type(value), base))
        own, count = base.__sizeof__(value), base.__len__(value)
        if base in (list, tuple):
            return own, [base.__getitem__(value, i) for i in _spread(count)], count
        if base is dict:
            items = islice(dict.items(value), _SAMPLE_SIZE)
            return own, [part for item in items for part in item], 2 * count
        return own, list(islice(base.__iter__(value), _SAMPLE_SIZE)), count
