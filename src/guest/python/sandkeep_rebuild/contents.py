"""Compares two files by what they hold, and not by when or under which random names."""

import filecmp
import gzip
import io
import re
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import IO

from .likeness import Likeness

_MAX_BYTES = 256 << 20
_MAX_NESTING = 3
# The names that matplotlib, plotly and pandas draw for the parts of a page.
_DRAWN_NAMES = re.compile(
    r"""(?:(?<=id=")|(?<=\#))(?:[pmh]|image|C\w+_)[0-9a-f]{10}\b | \bT_[0-9a-f]{5}
    | (?:(?<=id=")|(?<=\ \ ")|(?<=\("))[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}""",
    re.VERBOSE,
)
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zlib.error)


def file_difference(old: Path, new: Path, likeness: Likeness) -> str:
    """Empty if they are alike."""
    if filecmp.cmp(old, new, shallow=False):
        return ""
    try:
        with old.open("rb") as was, new.open("rb") as now:
            return _difference(_read(was, _MAX_BYTES), _read(now, _MAX_BYTES), likeness, 0)
    except (*_UNREADABLE, zipfile.BadZipFile, tarfile.TarError):
        return "its bytes differ"


def _difference(old: bytes, new: bytes, likeness: Likeness, nesting: int) -> str:
    if old == new:
        return ""
    if nesting < _MAX_NESTING and (was := _members(old)) and (now := _members(new)):
        if was.keys() != now.keys():
            return "it holds other files"
        for name in was:
            if found := _difference(was[name], now[name], likeness, nesting + 1):
                return f"{name}: {found}" if name else found
        return ""
    return likeness.first_difference(_lines(old), _lines(new))


def _read(file: IO[bytes] | io.BufferedIOBase, limit: int) -> bytes:
    if len(data := file.read(limit + 1)) > limit:
        raise ValueError("too large to look into")
    return data


def _members(data: bytes) -> dict[str, bytes]:
    """What an archive holds, such as an .xlsx, .npz or .csv.gz. Empty for any other file."""
    source = io.BytesIO(data)
    members: dict[str, bytes] = {}
    left = _MAX_BYTES
    if data.startswith(b"\x1f\x8b"):
        members[""] = _read(gzip.GzipFile(fileobj=source), left)
    elif data.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(source) as archive:
            for name in archive.namelist():
                members[name] = _read(archive.open(name), left)
                left -= len(members[name])
    elif data[257:262] == b"ustar":
        with tarfile.open(fileobj=source) as tape:
            for entry in tape:
                file = tape.extractfile(entry) if entry.isfile() else None
                members[entry.name] = _read(file, left) if file else entry.linkname.encode()
                left -= len(members[entry.name])
    return members


def _lines(data: bytes) -> list[str]:
    if data.startswith(b"%PDF"):
        return re.sub(r"/ID ?\[.*?\]", "", data.decode("latin-1")).split("\n")
    if b"\0" in data:
        raise ValueError("not text")
    text = data.decode()
    if text.lstrip().startswith("<"):
        numbers: dict[str, int] = {}
        text = _DRAWN_NAMES.sub(lambda name: f"#{numbers.setdefault(name[0], len(numbers))}", text)
    return text.split("\n")
