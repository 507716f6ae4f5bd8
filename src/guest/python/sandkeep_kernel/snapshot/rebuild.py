"""The functions that a snapshot's pickles call to rebuild values.

Saved files name them: this module's path, and each public name and signature, are part of the
format. Add functions; never rename or change one.
"""

import functools
import importlib
import importlib.util
import marshal
import os
import pickle
import tempfile
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

from ..errors import KernelError
from .reader import Blob

# Functions and objects


def code(bytecode_version: bytes, marshalled: bytes) -> CodeType:
    if bytecode_version != importlib.util.MAGIC_NUMBER:
        raise KernelError("its code was compiled by another version of Python")
    loaded: CodeType = marshal.loads(marshalled)
    return loaded


def function(
    body: CodeType, home: dict[str, Any] | str, closure: tuple[CellType, ...] | None
) -> FunctionType:
    """`home` is the function's globals, or the name of the module that has them."""
    scope = vars(importlib.import_module(home)) if isinstance(home, str) else home
    return FunctionType(body, scope, closure=closure)


def cell() -> CellType:
    return CellType()


def cached_function(wrapped: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(wrapped)


def instance(kind: type) -> object:
    return object.__new__(kind)


def set_attributes(target: object, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)


def update_dict(target: object, attributes: dict[str, Any]) -> None:
    vars(target).update(attributes)


# Built-in values


def closed_file(name: object, mode: str) -> Any:
    with open(os.devnull, mode.replace("x", "w")) as file:
        buffered: Any = getattr(file, "buffer", file)
        getattr(buffered, "raw", buffered).name = name
    return file


def exception(kind: type[BaseException], arguments: tuple[Any, ...]) -> BaseException:
    error = kind.__new__(kind, *arguments)
    native: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    native.__init__(error, *arguments)
    return error


def text(blob: Blob) -> str:
    return str(blob.view(), "utf-8", "surrogatepass")


def plain_list(blob: Blob) -> list[Any]:
    values = []
    for batch in _batches(blob):
        values += batch
    return values


def _batches(blob: Blob) -> Iterator[list[Any]]:
    stream, share = blob.stream(), blob.strings.setdefault
    while stream:
        has_shared_strings, batch = pickle.load(stream)
        if has_shared_strings:
            batch = [share(value, value) if type(value) is str else value for value in batch]
        yield batch


# numpy


def array(memory: Any, offset: int, dtype: Any, shape: Any, strides: Any, writeable: bool) -> Any:
    import numpy as np

    result = np.ndarray(shape, dtype, memory, offset, strides)
    result.flags.writeable = writeable
    return result


def small_array(data: bytes, dtype: Any, shape: Any, order: Any) -> Any:
    import numpy as np

    return np.ndarray(shape, dtype, data, order=order).copy(order)


def plain_object_array(
    parts: list[tuple[Blob | None, Blob]], shape: Any, order: Any, writeable: bool
) -> Any:
    import numpy as np

    result = np.empty(shape, object, order)
    flat = result.ravel("K")
    for placement, values in parts:
        positions = np.frombuffer(placement.view(), "<i8") if placement else None
        start = 0
        for batch in _batches(values):
            rows = slice(start, start + len(batch))
            flat[rows if positions is None else positions[rows]] = np.fromiter(batch, object)
            start = rows.stop
    result.flags.writeable = writeable
    return result


def object_array(shape: Any, order: Any) -> Any:
    import numpy as np

    return np.empty(shape, object, order)


def fill_object_array(target: Any, state: tuple[list[Any], bool]) -> None:
    import numpy as np

    values, writeable = state
    target.ravel("K")[:] = np.fromiter(values, object, len(values))
    target.flags.writeable = writeable


def object_view(root: Any, first: int, shape: Any, strides: Any, writeable: bool) -> Any:
    from numpy.lib.stride_tricks import as_strided

    return as_strided(root.ravel("K")[first:], shape, strides, writeable=writeable)


def array_subclass(plain: Any, subclass: type) -> Any:
    return plain.view(subclass)


def memmap(path: str, stamp: tuple[int, int | None], arguments: dict[str, Any]) -> Any:
    """`stamp` is the file's size and, if the mapping is read-only, its time of change."""
    import numpy as np

    status = os.stat(path)
    if stamp not in ((status.st_size, status.st_mtime_ns), (status.st_size, None)):
        raise KernelError(f"the file that it maps has changed: {path}")
    return np.memmap(path, **arguments)


# pandas


def pandas_sharers() -> Any:
    from pandas._libs.internals import BlockValuesRefs

    return BlockValuesRefs()


def pandas_block(make: Callable[..., Any], arguments: tuple[Any, ...], sharers: Any) -> Any:
    block = make(*arguments)
    block.refs = sharers
    sharers.add_reference(block)
    return block


def pandas_index(make: Callable[..., Any], arguments: tuple[Any, ...], sharers: Any) -> Any:
    index = make(*arguments)
    index._references = sharers
    sharers.add_index_reference(index)
    return index


# Arrow, polars and DuckDB


def arrow_buffer(memory: memoryview, size: int) -> Any:
    import pyarrow

    return pyarrow.py_buffer(memory[:size])


def polars_series(blob: Blob) -> Any:
    import polars

    stream, pieces = blob.stream(), []
    while stream:
        pieces.append(pickle.load(stream))
    return polars.concat(pieces, rechunk=False)


def polars_frame(columns: list[Any]) -> Any:
    import polars

    return polars.DataFrame(columns)


def duckdb_database(blob: Blob, is_default: bool) -> Any:
    import duckdb

    connection = duckdb.default_connection() if is_default else duckdb.connect()
    if is_default and connection.sql("SHOW ALL TABLES").fetchall():
        return connection  # An earlier pass of this load filled it.
    with tempfile.NamedTemporaryFile(suffix=".duckdb") as file:
        file.write(blob.view())
        file.flush()
        path = file.name.replace("'", "''")
        connection.execute(
            f"ATTACH '{path}' AS saved (READ_ONLY); COPY FROM DATABASE saved TO memory;DETACH saved"
        )
    return connection


def duckdb_cursor(connection: Any) -> Any:
    return connection.cursor()
