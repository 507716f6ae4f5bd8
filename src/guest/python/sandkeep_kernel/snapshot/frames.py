"""pandas and polars."""

import pickle
from collections.abc import Iterator
from typing import Any

from . import rebuild
from .reduction import Context, Reducer, Reduction, library_type, with_state

_PIECE_BYTES = 4 << 20


def reducer_for(kind: type) -> Reducer | None:
    if kind is library_type("pandas._libs.internals", "BlockValuesRefs"):
        return _sharers
    if issubclass(kind, library_type("pandas.core.internals.blocks", "Block")):
        return _block
    if kind is library_type("pandas.core.internals.managers", "SingleBlockManager"):
        return _series_manager
    if issubclass(kind, library_type("pandas", "Index")):
        return _index
    if issubclass(kind, library_type("pandas.arrays", "ArrowExtensionArray")):
        return _arrow_column
    if kind is library_type("polars", "DataFrame"):
        return _polars_frame
    return _polars_series if kind is library_type("polars", "Series") else None


# pandas copies on write only if it knows who else shares the memory. Its own pickles forget that,
# so over our shared buffers a write to a slice would change the parent. These keep the list.


def _sharers(_: Context, __: Any) -> Reduction:
    return rebuild.pandas_sharers, ()


def _block(_: Context, block: Any) -> Reduction:
    make, arguments = block.__reduce__()
    return rebuild.pandas_block, (make, arguments, block.refs)


def _series_manager(_: Context, manager: Any) -> Reduction:
    return type(manager), (manager.blocks[0], manager.axes[0])


def _index(_: Context, index: Any) -> Reduction | None:
    sharers = vars(index).get("_references")  # A range has no memory to share.
    if sharers is None:
        return None
    make, arguments, *rest = index.__reduce__()
    return rebuild.pandas_index, (make, arguments, sharers), *rest


def _arrow_column(_: Context, column: Any) -> Reduction:
    """pandas's own rule first copies the chunks into one."""
    return with_state(rebuild.instance, (type(column),), rebuild.update_dict, vars(column))


def _polars_frame(_: Context, frame: Any) -> Reduction | None:
    return (rebuild.polars_frame, (frame.get_columns(),)) if frame.width else None


def _polars_series(context: Context, series: Any) -> Reduction | None:
    if series.is_empty():
        return None
    blob = context.writer.blob(pickle.dumps(piece, 5) for piece in _pieces(series))
    return rebuild.polars_series, (blob,)


def _pieces(series: Any) -> Iterator[Any]:
    """A piece of a single chunk pickles without the thread pool, which a fork does not have."""
    rows = max(1, len(series) * _PIECE_BYTES // max(1, series.estimated_size()))
    for chunk in series.get_chunks():
        for start in range(0, len(chunk), rows):
            yield chunk.slice(start, min(rows, len(chunk)))
