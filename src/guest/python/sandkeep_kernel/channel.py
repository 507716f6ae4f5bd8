"""The socket to the agent.

A frame is two little-endian u32 lengths, of a JSON object and of a payload, then both.
A descriptor may ride on a request's first bytes.
"""

import contextlib
import fcntl
import json
import os
import select
import socket
import struct
from typing import Any

Message = dict[str, Any]

_HEADER = struct.Struct("<II")
# Out of the way of code that assumes the low descriptors are its own.
_LOWEST_DESCRIPTOR = 200


class Channel:
    """Owns one end of the socket."""

    def __init__(self, descriptor: int) -> None:
        moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
        os.close(descriptor)
        self._socket = socket.socket(fileno=moved)
        self._socket.setblocking(True)  # Whatever `socket.setdefaulttimeout` was given.
        self._poller = select.poll()
        self._poller.register(moved, select.POLLIN)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def receive(self) -> tuple[bytes, list[int]]:
        """Return the next request's JSON and descriptors; `EOFError` once the agent is gone."""
        self._wait()
        start, descriptors, _, _ = socket.recv_fds(self._socket, _HEADER.size, 1)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        json_size, payload_size = _HEADER.unpack(start + self._read(_HEADER.size - len(start)))
        return self._read(json_size + payload_size)[:json_size], descriptors

    def send(self, message: Message) -> None:
        # Names and reasons come from user code, and may hold lone surrogates.
        body = json.dumps(message, ensure_ascii=False, allow_nan=False).encode(errors="replace")
        self._socket.sendall(_HEADER.pack(len(body), 0) + body, socket.MSG_NOSIGNAL)

    def stays_quiet(self, milliseconds: int) -> bool:
        with contextlib.suppress(BaseException):
            return not self._poller.poll(milliseconds)
        return False

    def _wait(self) -> None:
        while True:
            # A signal handler that a step left behind, such as an alarm's, may raise here.
            with contextlib.suppress(BaseException):
                self._poller.poll()
                return

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            part = self._socket.recv(size - len(data), socket.MSG_WAITALL)
            if not part:
                raise EOFError
            data += part
        return data
