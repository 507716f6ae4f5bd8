"""Writes a snapshot file, keeping few dirty pages, which count against the memory limit."""

import errno
import mmap
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from .. import libc
from . import layout
from .blanks import Blanker
from .layout import Extent, Index, Record, Region
from .seals import Sealer

_WINDOW = 2 << 20
_WINDOWS_IN_FLIGHT = 4
_ALIGNMENT = 64


class DiskError(BaseException):
    """The file cannot be written. Not an `Exception`: it ends the save, not just one name."""


@dataclass(frozen=True)
class Reference:
    """Stands in a pickle for something that the loader supplies: see `reader.Contents`."""

    key: tuple[Any, ...]


class Writer:
    """Appends at the descriptor's own offset, so that a forked process can continue the file."""

    def __init__(self, descriptor: int, sealer: Sealer, scratch_folder: str) -> None:
        self._descriptor = descriptor
        self._sealer = sealer
        secrets = sealer.values()
        self._blanker = Blanker(descriptor, secrets, scratch_folder) if secrets else None
        self._records: list[Record] = []
        self._memory: list[tuple[int, int, object]] = []  # Address, size and owner.
        os.ftruncate(descriptor, 0)
        os.lseek(descriptor, layout.HEADER.size, os.SEEK_SET)

    @property
    def position(self) -> int:
        return os.lseek(self._descriptor, 0, os.SEEK_CUR)

    def begin_record(self, name: str) -> None:
        self._records.append(Record(name, []))

    def write(self, data: Any) -> None:
        """Add to the current record. This is the pickler's file interface."""
        extents = self._records[-1].extents
        extent = self.append(data)
        if extents and sum(extents[-1]) == extent.offset:
            extents[-1] = Extent(extents[-1].offset, extents[-1].size + extent.size)
        else:
            extents.append(extent)

    def blob(self, parts: Iterable[Any]) -> Reference:
        """Write bytes now, outside the record, so that the pickler's memo does not keep them."""
        start = self.position
        for part in parts:
            self.append(part)
        return self.blob_since(start)

    def blob_since(self, start: int) -> Reference:
        return Reference(("blob", start, self.position - start))

    def memory(self, address: int, size: int, owner: object) -> Reference:
        """Note memory to be written at the end, when it is known which ranges overlap."""
        self._memory.append((address, size, owner))
        return Reference(("region", len(self._memory) - 1))

    def finish(self, unsaved: dict[str, str]) -> None:
        spans, regions = _merge([(address, size) for address, size, _ in self._memory])
        space = os.fstatvfs(self._descriptor)
        needed, free = sum(end - start for start, end in spans), space.f_bavail * space.f_frsize
        if space.f_blocks and needed > free:
            reason = os.strerror(errno.ENOSPC)
            raise DiskError(
                f"{reason}: the snapshot needs {needed} more bytes, and {free} are free"
            )
        blocks = [self._append_block(start, end - start) for start, end in spans]
        seals = self._sealer.seal(self._blanker.places() if self._blanker else [])
        self._blanker = None  # The index must stay as its checksum says.
        reasons = {name: self._sealer.redact(reason) for name, reason in unsaved.items()}
        index = Index(self._records, blocks, regions, reasons, seals)
        header, encoded = layout.encode_index(index, self.position)
        self.append(encoded)
        os.lseek(self._descriptor, 0, os.SEEK_SET)
        self.append(header)
        os.fsync(self._descriptor)

    def append(self, data: Any) -> Extent:
        rest = data.raw() if hasattr(data, "raw") else memoryview(data)
        start = position = self.position
        try:
            while rest:
                size = _WINDOW - position % _WINDOW
                piece, rest = rest[:size], rest[size:]
                if self._blanker:
                    piece = self._blanker.blank(piece, position)
                while piece:
                    written = os.write(self._descriptor, piece)
                    piece, position = piece[written:], position + written
                if position % _WINDOW == 0:
                    self._write_back(position)
        except OSError as error:
            raise DiskError(error.strerror) from error
        return Extent(start, position - start)

    def _append_block(self, address: int, size: int) -> Extent:
        # Mapped back, the block is aligned as it was, and whole pages copy fastest.
        alignment = mmap.PAGESIZE if size >= _WINDOW else _ALIGNMENT
        self.append(bytes((address - self.position) % alignment))
        return self.append(libc.memory_at(address, size))

    def _write_back(self, end: int) -> None:
        libc.write_back(self._descriptor, end - _WINDOW, _WINDOW, wait=False)
        oldest = end - _WINDOW * (_WINDOWS_IN_FLIGHT + 1)
        if oldest >= 0:
            libc.write_back(self._descriptor, oldest, _WINDOW, wait=True)


def _merge(ranges: list[tuple[int, int]]) -> tuple[list[list[int]], list[Region]]:
    """Join overlapping (address, size) ranges into spans, and place each range in its span."""
    spans: list[list[int]] = []
    regions = [Region(0, 0)] * len(ranges)
    for number in sorted(range(len(ranges)), key=ranges.__getitem__):
        address, size = ranges[number]
        if not spans or address >= spans[-1][1]:
            spans.append([address, address])
        spans[-1][1] = max(spans[-1][1], address + size)
        regions[number] = Region(len(spans) - 1, address - spans[-1][0])
    return spans, regions
