"""Long strings, and long sequences of plain values, written in batches to save memory.

Pickling an object writes its reference count, which in a forked process copies its page, and
adds it to the memo. For a column of text that would double the memory in use. So the batches
are pickled by short-lived forks, whose copies end with them.
"""

import datetime
import decimal
import gc
import itertools
import mmap
import os
import pickle
import resource
import signal
import sys
from typing import Any, NoReturn, Protocol

from .. import libc
from ..errors import KernelError
from ..process import forking
from . import rebuild
from .reduction import Context, Reduction, library_type
from .writer import DiskError, Reference, Writer

LONG_TEXT = 1 << 20
MANY = 20_000

_BATCH_BYTES = 1 << 20
_LONGEST_BATCH = 8192
_MOST_FORKS = 64
_SHARE_OF_MEMORY_TO_COPY = 0.03
_FEWEST_PAGES_TO_COPY = 2048

_CONTAINERS = frozenset({list, tuple, dict})
# References to an object that only its parent holds: the parent's, two lists' and the argument.
_UNSHARED = 4

# How a fork exits.
_PAUSED, _NOT_PLAIN, _DISK_FAILED = 0, 1, 2


class Values(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Any: ...


def reduce_text(context: Context, text: str) -> Reduction:
    pieces = (text[start : start + _BATCH_BYTES] for start in range(0, len(text), _BATCH_BYTES))
    blob = context.writer.blob(piece.encode("utf-8", "surrogatepass") for piece in pieces)
    return rebuild.text, (blob,)


def reduce_list(context: Context, values: list[Any]) -> Reduction | None:
    blob = write_plain(context.writer, values)
    return (rebuild.plain_list, (blob,)) if blob else None


def write_plain(writer: Writer, values: Values) -> Reference | None:
    """Write the values if all are plain, and otherwise return None."""
    if not _are_plain(list(values[:: len(values) // 16 + 1])):
        return None
    start = writer.position
    with mmap.mmap(-1, 8) as shared, memoryview(shared).cast("Q") as written:
        while written[0] < len(values):
            if (pid := forking.fork()) == 0:
                _write_some(writer, values, written)
            status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            if status == _NOT_PLAIN:
                return None
            if status == _DISK_FAILED:
                raise DiskError("the disk is full or failing")
            if status != _PAUSED:
                raise KernelError("saving it was killed, probably for lack of memory")
    return writer.blob_since(start)


def _are_plain(values: list[Any]) -> bool:
    """Whether no identity is lost by pickling these on their own, outside the shared memo.

    That is so for immutable scalars, and for containers of them that nothing else refers to.
    """
    scalars = _scalar_types()
    while not scalars.issuperset(map(type, values)):
        containers = [value for value in values if type(value) not in scalars]
        if not _CONTAINERS.issuperset(map(type, containers)):
            return False
        counts = list(map(sys.getrefcount, containers))
        for shared in itertools.compress(containers, map(_UNSHARED.__lt__, counts)):
            if type(shared) is not tuple or not scalars.issuperset(map(type, shared)):
                return False
        values = gc.get_referents(*containers)
    return True


def _scalar_types() -> set[type]:
    builtin = {str, bytes, int, float, complex, bool, type(None)}
    missing = {
        library_type("pandas._libs.missing", "NAType"),
        library_type("pandas._libs.tslibs.nattype", "NaTType"),
    }
    scalars = {library_type("numpy", name) for name in ("str_", "float64", "int64")}
    return builtin | missing | scalars | {datetime.date, datetime.timedelta, decimal.Decimal}


def _write_some(writer: Writer, values: Values, written: memoryview) -> NoReturn:
    status = _NOT_PLAIN
    try:
        libc.signal_on_parent_death(signal.SIGKILL)
        page_limit = _pages_copied(written[0]) + _pages_to_copy()
        # Values scattered over the heap copy a page each, and cannot have a fork for every few.
        at_least = written[0] + len(values) // _MOST_FORKS
        count = 16
        while written[0] < len(values) and (
            written[0] <= at_least or _pages_copied(written[0]) < page_limit
        ):
            batch = list(values[written[0] : written[0] + count])
            if not _are_plain(batch):
                os._exit(_NOT_PLAIN)
            size = writer.append(pickle.dumps((_has_shared_strings(batch), batch), 5)).size
            written[0] += len(batch)
            count = max(1, min(_LONGEST_BATCH, count * _BATCH_BYTES // size))
        status = _PAUSED
    except DiskError:
        status = _DISK_FAILED
    finally:
        os._exit(status)


def _has_shared_strings(batch: list[Any]) -> bool:
    """Whether other rows or variables hold these strings too, so loading must not repeat them."""
    sample = [value for value in batch[:: len(batch) // 16 + 1] if type(value) is str]
    return 2 * sum(count > _UNSHARED for count in map(sys.getrefcount, sample)) > len(sample)


def _pages_copied(values_written: int) -> int:
    """gVisor counts no faults, so there each value is taken to have copied a page."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt or values_written


def _pages_to_copy() -> int:
    with open("/proc/self/statm", "rb") as file:
        resident = int(file.read().split()[1])
    return max(_FEWEST_PAGES_TO_COPY, int(resident * _SHARE_OF_MEMORY_TO_COPY))
