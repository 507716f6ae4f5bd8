"""What a call may raise."""

from __future__ import annotations

from typing import Any


class Error(Exception):
    """A call failed. This class itself is for an unknown tool, a bad call or a limit."""

    retry_after: float | None = None
    """Seconds to wait, if the connector said."""


class ToolError(Error):
    """The tool answered with an error."""


class DeniedError(Error):
    """The operator does not allow the call."""


class UnavailableError(Error):
    """There is no answer for now, and calling again can do no harm."""


class RateLimitError(UnavailableError):
    """The connector says that calls come too fast."""


class NoAnswerError(Error):
    """The call went out and got no answer. It may have had its effect, so look before a retry."""


def error_in(reply: dict[str, Any]) -> Error:
    kinds = {
        "tool": ToolError,
        "denied": DeniedError,
        "unavailable": UnavailableError,
        "rate_limit": RateLimitError,
        "no_answer": NoAnswerError,
    }
    error = kinds.get(reply["error"], Error)(reply["message"])
    error.retry_after = reply.get("retry_after")
    return error
