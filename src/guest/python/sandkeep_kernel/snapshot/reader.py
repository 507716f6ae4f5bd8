"""Reads a snapshot file: records as streams, and large blocks as copy-on-write mappings."""

import mmap
import os
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..errors import KernelError
from . import layout
from .layout import Extent
from .seals import Patches

# Each block gets a mapping of its own, which `del` then frees, but a process may have only so many.
_SMALLEST_MAPPED = 4 << 20


class Block(bytearray):
    """A small block's memory. Its type tells it from a `bytearray` of the user's."""


@dataclass(frozen=True)
class File:
    """A snapshot's bytes, with the secrets that were blanked put back."""

    descriptor: int
    patches: Patches

    def read(self, size: int, offset: int) -> bytes:
        if not self.patches:
            return os.pread(self.descriptor, size, offset)
        buffer = memoryview(bytearray(size))
        return bytes(buffer[: self.read_into(buffer, offset)])

    def read_into(self, buffer: memoryview, offset: int) -> int:
        count = os.preadv(self.descriptor, [buffer], offset)
        self.patches.apply(buffer[:count], offset)
        return count

    def map(self, size: int, offset: int) -> mmap.mmap:
        memory = mmap.mmap(
            self.descriptor, size, access=mmap.ACCESS_COPY, offset=offset, trackfd=False
        )
        self.patches.apply(memory, offset)
        return memory


class Stream:
    """A sequence of extents, as the file that an unpickler reads."""

    def __init__(self, file: File, extents: Iterable[Extent] = ()) -> None:
        self._file = file
        self.select(extents)

    def __bool__(self) -> bool:
        return bool(self._extents)

    def select(self, extents: Iterable[Extent]) -> None:
        self._extents = deque(extent for extent in extents if extent.size)

    def read(self, size: int) -> bytes:
        parts = []
        while size and self._extents:
            offset, available = self._extents[0]
            parts.append(self._file.read(min(size, available), offset))
            size -= self._advance(len(parts[-1]))
        return b"".join(parts)

    def readinto(self, buffer: Any) -> int:
        view, filled = memoryview(buffer), 0
        while filled < len(view) and self._extents:
            offset, available = self._extents[0]
            filled += self._advance(self._file.read_into(view[filled:][:available], offset))
        return filled

    def readline(self) -> bytes:
        raise KernelError("the snapshot is damaged")  # Protocol 5 has no lines.

    def _advance(self, count: int) -> int:
        if count == 0:
            raise KernelError("the snapshot is damaged")
        offset, size = self._extents.popleft()
        if count < size:
            self._extents.appendleft(Extent(offset + count, size - count))
        return count


class Blob:
    """Bytes that were written outside any record."""

    def __init__(self, file: File, extent: Extent, strings: dict[str, str]) -> None:
        self._file = file
        self._extent = extent
        self.strings = strings  # Lets all the blobs of one load share equal strings.

    def stream(self) -> Stream:
        return Stream(self._file, [self._extent])

    def view(self) -> memoryview:
        return _view(self._file, self._extent)


class Contents:
    """Resolves the references in a file's records. Their keys are part of the format."""

    def __init__(self, file: File, index: layout.Index, namespace: dict[str, Any]) -> None:
        self._file = file
        self._index = index
        self._namespace = namespace
        self._blocks: dict[int, memoryview] = {}
        self._strings: dict[str, str] = {}

    def resolve(self, key: tuple[Any, ...]) -> Any:
        match key:
            case ("region", number):
                block, offset = self._index.regions[number]
                if block not in self._blocks:
                    self._blocks[block] = _view(self._file, self._index.blocks[block])
                return self._blocks[block][offset:]
            case ("blob", offset, size):
                return Blob(self._file, Extent(offset, size), self._strings)
            case ("namespace",):
                return self._namespace
            case ("value", value):
                return value
        raise KernelError("the snapshot is damaged")


def _view(file: File, extent: Extent) -> memoryview:
    mapped = extent.size >= _SMALLEST_MAPPED
    lead = extent.offset % (mmap.ALLOCATIONGRANULARITY if mapped else 16)  # Keeps the alignment.
    start, size = extent.offset - lead, extent.size + lead
    memory: mmap.mmap | Block
    if mapped:
        memory = file.map(size, start)
    else:
        memory = Block(size)
        Stream(file, [Extent(start, size)]).readinto(memory)
    return memoryview(memory)[lead:]
