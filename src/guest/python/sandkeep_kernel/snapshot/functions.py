"""Functions and classes that the user defined.

cloudpickle would give each function a copy of its globals, and closures cells of their own.
"""

import functools
import importlib.util
import marshal
import sys
from abc import ABCMeta
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from . import rebuild
from .reduction import Context, Reducer, Reduction, with_state

_FUNCTION_ATTRIBUTES = (
    "__name__",
    "__qualname__",
    "__module__",
    "__doc__",
    "__defaults__",
    "__kwdefaults__",
    "__annotations__",
    "__dict__",
)


def reducer_for(kind: type) -> Reducer | None:
    reducers: dict[type, Reducer] = {
        FunctionType: _function,
        CellType: _cell,
        CodeType: _code,
        functools._lru_cache_wrapper: _cached_function,
    }
    return reducers.get(kind)


def with_slots(reduction: Any) -> Any:
    """Mend cloudpickle's reduction of a class: `__slots__` has no effect once a class exists."""
    match reduction:
        case (_, (metaclass, _, tuple(bases), dict(body), *_), ({"__slots__": slots}, _), *_):
            if metaclass in (type, ABCMeta) and NamedTuple not in bases:  # Others set their own.
                body["__slots__"] = slots
    return reduction


def _is_importable(value: Any) -> bool:
    if value.__module__ == "__main__":
        return False
    found: Any = sys.modules.get(value.__module__)
    for part in getattr(value, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found is value


def _function(context: Context, function: FunctionType) -> Reduction | None:
    home: Any = function.__globals__
    if home is not context.namespace:
        home = function.__globals__.get("__name__")
        in_module = getattr(sys.modules.get(home), "__dict__", None) is function.__globals__
        if not in_module or _is_importable(function):
            return None
    attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES}
    arguments = function.__code__, home, function.__closure__
    return with_state(rebuild.function, arguments, rebuild.set_attributes, attributes)


def _cell(_: Context, cell: CellType) -> Reduction:
    try:
        contents = {"cell_contents": cell.cell_contents}
    except ValueError:  # Not yet assigned.
        contents = {}
    return with_state(rebuild.cell, (), rebuild.set_attributes, contents)


def _code(_: Context, code: CodeType) -> Reduction:
    return rebuild.code, (importlib.util.MAGIC_NUMBER, marshal.dumps(code))


def _cached_function(_: Context, cached: Any) -> Reduction | None:
    if _is_importable(cached):
        return None
    return rebuild.cached_function, (cached.__wrapped__, cached.cache_parameters())
