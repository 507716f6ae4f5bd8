"""What a call returns."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple


class File(NamedTuple):
    """An image, a sound or a binary resource."""

    media_type: str
    data: bytes


class Result(str):
    """A tool's text, with each block starting a line; or its structured content, if that is all."""

    files: list[File]
    _structured: bytes

    def __new__(cls, text: str, structured: bytes = b"", files: Sequence[File] = ()) -> Result:
        result = super().__new__(cls, text)
        result._structured = structured
        result.files = list(files)
        return result

    @property
    def text(self) -> str:
        return str(self)

    @property
    def structured(self) -> Any:
        """The tool's `structuredContent`, or None."""
        return json.loads(self._structured.decode(errors="replace") or "null")

    def json(self) -> Any:
        """The text as JSON; or the structured content, if the text is not JSON."""
        try:
            return json.loads(self.lstrip("\ufeff"))
        except ValueError:
            # A server that has only text may wrap it, and that is not the data asked for.
            structured = self.structured
            is_wrapper = isinstance(structured, dict) and list(structured.values()) == [self]
            if structured is None or is_wrapper:
                raise
            return structured
