"""The snapshot file's format: a header, extents of data, and a JSON index of them."""

import json
import os
import struct
import zlib
from typing import NamedTuple

from ..errors import KernelError

MAGIC = b"sandkeep-python\n"
VERSION = 1
HEADER = struct.Struct("<16sIIQQ")  # Magic, version, and the index's CRC-32, offset and size.


class Extent(NamedTuple):
    offset: int
    size: int


class Record(NamedTuple):
    """One name's pickle. All records share one memo, so they load only in order."""

    name: str
    extents: list[Extent]


class Region(NamedTuple):
    """Where the memory of one array or buffer starts. Views of one another share a block."""

    block: int
    offset: int


class Seals(NamedTuple):
    """Where secrets were blanked, and their bytes after a nonce, in hexadecimal."""

    extents: list[Extent]
    encrypted: str


class Index(NamedTuple):
    records: list[Record]
    blocks: list[Extent]
    regions: list[Region]
    unsaved: dict[str, str]  # Names with reasons.
    seals: Seals


def is_setting(name: str) -> bool:
    """Settings, such as the working directory, are records named in parentheses."""
    return name.startswith("(")


def encode_index(index: Index, offset: int) -> tuple[bytes, bytes]:
    """Return the header and the index, given where the index will lie."""
    encoded = json.dumps(index._asdict(), separators=(",", ":")).encode()
    return HEADER.pack(MAGIC, VERSION, zlib.crc32(encoded), offset, len(encoded)), encoded


def read_index(descriptor: int) -> Index:
    header = os.pread(descriptor, HEADER.size, 0)
    if len(header) < HEADER.size or not header.startswith(MAGIC):
        raise KernelError("the file is not a snapshot")
    _, version, checksum, offset, size = HEADER.unpack(header)
    if version != VERSION:
        raise KernelError(f"the snapshot has format {version}, which needs a later release")
    whole = offset + size == os.fstat(descriptor).st_size
    if not whole or zlib.crc32(encoded := os.pread(descriptor, size, offset)) != checksum:
        raise KernelError("the snapshot is damaged")
    fields = json.loads(encoded)
    sealed, encrypted = fields.get("seals", ([], ""))
    return Index(
        records=[Record(name, [Extent(*e) for e in parts]) for name, parts in fields["records"]],
        blocks=[Extent(*block) for block in fields["blocks"]],
        regions=[Region(*region) for region in fields["regions"]],
        unsaved=fields["unsaved"],
        seals=Seals([Extent(*extent) for extent in sealed], encrypted),
    )
