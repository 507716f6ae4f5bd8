"""Reads requirements files as people save them."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_MAX_BYTES = 1 << 20
_MAX_LINES = 5000
_MAX_FILES = 50
_SOURCE = re.compile(r"# (\S+) is not from an index, but from (.+)")
_INCLUDE = re.compile(r"(?:-r|--requirement)[\s=]*(.+)")
_EDITABLE = re.compile(r"-e|--editable")


@dataclass
class Line:
    text: str
    place: str
    source: str = ""  # Where a manifest says that it came from, if not from an index.


@dataclass
class Requirements:
    lines: list[Line] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # Such as --index-url, for every line.
    files: int = 0

    def read(self, path: Path) -> "Requirements":
        self.files += 1
        if self.files > _MAX_FILES:
            raise ValueError(f"{path.name}: more than {_MAX_FILES} files include one another")
        source = ""
        for number, raw in _joined_lines(_decode(path)):
            text = re.sub(r"(^|\s)#.*", "", raw).strip()
            if comment := _SOURCE.fullmatch(raw):
                source = comment[2]
            elif included := _INCLUDE.fullmatch(text):
                self.read(path.parent / included[1])
            elif text.startswith("-") and not _EDITABLE.match(text):
                self.options.append(text)
            elif text:
                self.lines.append(Line(text, f"{path.name}, line {number}", source))
                source = ""
        if len(self.lines) > _MAX_LINES:
            raise ValueError(f"{path.name} has more than {_MAX_LINES} requirements")
        return self


def _decode(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise ValueError(f"{path.name} is over the limit of 1 MiB")
    # PowerShell's `pip freeze >` writes UTF-16.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    if "\0" in text:
        raise ValueError(f"{path.name} is not text; save it as UTF-8")
    return text


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with those that continue it, under the number of the last."""
    start = ""
    for number, line in enumerate([*map(str.strip, text.splitlines()), ""], 1):
        if line.endswith("\\") and not line.startswith("#"):
            start += line[:-1]
        else:
            yield number, start + line
            start = ""
