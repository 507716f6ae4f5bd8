"""The connection to the daemon.

It lasts for one call: a socket left open would keep the sandbox from hibernating.
"""

from __future__ import annotations

import contextlib
import json
import socket
import time
from typing import Any

from .errors import NoAnswerError, UnavailableError, error_in

_ADDRESS = "\0sandkeep-scripts"
_SECONDS_FOR_A_RESTART = 10
_CUT_OFF = "The sandkeep daemon broke off, and the call may or may not have taken effect."


class Line:
    """Sends a request and reads the reply's first line. Raises the daemon's own errors."""

    def __init__(self, request: dict[str, str]) -> None:
        with contextlib.ExitStack() as stack:
            connection = stack.enter_context(_connect())
            self._input = stack.enter_context(connection.makefile("rb"))
            # A request that is too large is refused, with the reason, before it has all gone out.
            with contextlib.suppress(ConnectionError):
                connection.sendall(json.dumps(request).encode() + b"\n")
            try:
                self.reply: dict[str, Any] = json.loads(self._input.readline())
            except (ConnectionError, ValueError):
                raise NoAnswerError(_CUT_OFF) from None
            if "message" in self.reply:
                raise error_in(self.reply)
            self._open = stack.pop_all()

    def __enter__(self) -> Line:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def read(self, size: int) -> bytes:
        with contextlib.suppress(ConnectionError):
            if len(data := self._input.read(size)) == size:
                return data
        raise NoAnswerError(_CUT_OFF)


def _connect() -> socket.socket:
    deadline = time.monotonic() + _SECONDS_FOR_A_RESTART
    while time.monotonic() < deadline:
        with contextlib.ExitStack() as stack:
            connection = stack.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(None)  # Whatever default the script has set.
            if connection.connect_ex(_ADDRESS) == 0:
                stack.pop_all()
                return connection
        time.sleep(0.05)
    raise UnavailableError("The sandkeep daemon is not running, and nothing was sent.")
