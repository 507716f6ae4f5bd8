"""Standard types that cloudpickle would silently turn into something else."""

import gc
import io
import operator
import sys
import typing
from typing import Any

from ..errors import KernelError
from . import rebuild
from .reduction import Context, Reducer, Reduction, with_state

_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO)
_DICT_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()))


def reducer_for(kind: type) -> Reducer | None:
    if kind in _FILES:
        return _file
    if issubclass(kind, _DICT_VIEWS):
        return _dict_view
    if issubclass(kind, BaseException) and kind.__reduce__ is BaseException.__reduce__:
        return None if hasattr(kind, "__slots__") else _exception
    if kind is typing.NewType:
        return _new_type
    return _memoryview if kind is memoryview else None


def _file(_: Context, file: Any) -> Reduction:
    for name in ("stdin", "stdout", "stderr"):
        if file is getattr(sys, name):
            return getattr, (sys, name)
    if not file.closed:
        raise KernelError("it holds an open file")
    # Every `with open(...) as f` leaves one of these, and it should not count as a loss.
    return rebuild.closed_file, (getattr(file, "name", None), getattr(file, "mode", "r"))


def _dict_view(_: Context, view: Any) -> Reduction | None:
    method = type(view).__name__.rpartition("_")[2]
    for viewed in gc.get_referents(view):
        if isinstance(viewed, dict):
            return operator.methodcaller(method), (viewed,)
    return None


def _exception(_: Context, error: BaseException) -> Reduction:
    """Pickle would pass the finished message through `__init__` again."""
    return with_state(
        rebuild.exception, (type(error), error.args), rebuild.update_dict, vars(error)
    )


def _new_type(_: Context, new_type: Any) -> Reduction | None:
    if new_type.__module__ != "__main__":
        return None
    return with_state(rebuild.instance, (typing.NewType,), rebuild.update_dict, vars(new_type))


def _memoryview(_: Context, view: memoryview) -> Reduction:
    raise KernelError("it holds a memoryview")
