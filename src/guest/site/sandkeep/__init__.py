"""Calls the tools of sandkeep's connectors from a script. Credentials stay outside the sandbox.

import sandkeep
sandkeep.find_tools("search logs")
rows = sandkeep.call_tool("logs.search", {"query": "timeout"}).json()
"""

from __future__ import annotations

import json
import warnings
from collections.abc import Mapping
from typing import Any

from ._line import Line
from .errors import (
    DeniedError,
    Error,
    NoAnswerError,
    RateLimitError,
    ToolError,
    UnavailableError,
    error_in,
)
from .result import File, Result

__all__ = [
    "DeniedError",
    "Error",
    "File",
    "NoAnswerError",
    "RateLimitError",
    "Result",
    "ToolError",
    "UnavailableError",
    "call_tool",
    "find_tools",
]


def call_tool(
    tool: str, /, arguments: Mapping[str, Any] | str | None = None, **more: Any
) -> Result:
    """Call `CONNECTOR.TOOL` with a dict, JSON text or keywords, and return its whole result.

    Raises a `sandkeep.Error`. After an `UnavailableError` it is safe to call again.
    """
    given = json.loads(arguments) if isinstance(arguments, str) else arguments
    spelled = json.dumps({**(given or {}), **more}, allow_nan=False, default=_plain)
    with Line({"action": "call_tool", "tool": tool, "arguments": spelled}) as line:
        reply = line.reply
        text = line.read(reply["text"]).decode(errors="replace")
        structured = line.read(reply["structured"])
        files = [File(file["media_type"], line.read(file["size"])) for file in reply["files"]]
    if not reply["text_blocks"] and not files:
        text = structured.decode(errors="replace")
    result = Result(text, structured, files)
    if "error" in reply:
        raise error_in({**reply, "message": f"{tool}: {result[:4000]}"})
    return result


def find_tools(query: str = "") -> list[dict[str, Any]]:
    """The tools that match, best first: `name`, `description`, `input_schema` and `read_only`."""
    with Line({"action": "find_tools", "query": query}) as line:
        tools: list[dict[str, Any]] = line.reply["tools"]
        failures = "\n".join(line.reply["failures"])
    if failures and not tools:
        raise UnavailableError(failures)
    if failures:
        warnings.warn(failures, stacklevel=2)
    return tools


def _plain(value: Any) -> Any:
    """Arguments often come out of a DataFrame."""
    for conversion in ("isoformat", "tolist", "__fspath__"):
        if hasattr(value, conversion):
            return getattr(value, conversion)()
    raise TypeError(f"an argument of type {type(value).__name__} cannot be sent as JSON")
