"""numpy arrays of Python objects, which is how pandas 2 holds text."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from .. import libc
from . import bulk, rebuild
from .reduction import Context, Reduction, with_state

_PAGE_BITS = 12
_SAMPLE_SIZE = 4096
_GROUPS = 32
_SCANNED_AT_ONCE = 1 << 18
_FEWEST_REORDERED = 100_000


def reduce(context: Context, array: Any) -> Reduction:
    """`array` is contiguous and owns its memory."""
    flat, writeable = array.ravel("K"), array.flags.writeable
    form = array.shape, "C" if array.flags.c_contiguous else "F"
    if array.size >= bulk.MANY and (parts := _write_plain(context, flat)):
        return rebuild.plain_object_array, (parts, *form, writeable)
    state = flat.tolist(), writeable
    return with_state(rebuild.object_array, form, rebuild.fill_object_array, state)


@dataclass(frozen=True)
class _Selection:
    """`array[positions]`, without touching the objects until they are asked for."""

    array: Any
    positions: Any

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, part: slice) -> Any:
        return self.array[self.positions[part]]


def _write_plain(context: Context, flat: Any) -> list[tuple[Any, Any]] | None:
    """Return pairs of blobs: positions (None for all, in order), and the values that go there."""
    numpy = sys.modules["numpy"]
    addresses = numpy.frombuffer(libc.memory_at(flat.ctypes.data, flat.nbytes), numpy.uintp)
    if not _is_scattered(addresses):
        values = bulk.write_plain(context.writer, flat)
        return [(None, values)] if values else None
    parts = []
    for positions in _in_address_order(addresses):
        if not (values := bulk.write_plain(context.writer, _Selection(flat, positions))):
            return None
        parts.append((context.writer.blob([positions.astype("<i8").view("u1")]), values))
    return parts


def _is_scattered(addresses: Any) -> bool:
    """After a sort or a merge, any few rows touch every page, and `bulk` would copy them all."""
    if len(addresses) < _FEWEST_REORDERED:
        return False
    windows = (addresses[start:][:_SAMPLE_SIZE] for start in _spread(addresses, _GROUPS))
    return any(len(set((w >> _PAGE_BITS).tolist())) > _SAMPLE_SIZE // 4 for w in windows)


def _in_address_order(addresses: Any) -> Iterator[Any]:
    """Yield the positions a group at a time, since sorting them all would itself need memory."""
    sample = sorted(set(addresses[_spread(addresses, _SAMPLE_SIZE)].tolist()))
    limits = [0, *sample[:: len(sample) // _GROUPS + 1][1:], sys.maxsize]
    for low, high in pairwise(limits):
        found = []
        for start in range(0, len(addresses), _SCANNED_AT_ONCE):
            window = addresses[start:][:_SCANNED_AT_ONCE]
            found.append(start + ((window >= low) & (window < high)).nonzero()[0])
        positions = sys.modules["numpy"].concatenate(found)
        yield positions[addresses[positions].argsort()]


def _spread(addresses: Any, count: int) -> range:
    return range(0, len(addresses), len(addresses) // count)
