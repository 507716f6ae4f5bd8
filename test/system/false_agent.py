#!/usr/bin/python3 -IS
"""Stands in for the agent as a sandbox's first process, and says what the test tells it to.

/outputs/orders.json maps an operation to a Python expression, which is evaluated here in place of
the ordinary reply. An expression has `id`, `request` and the functions of this file.
"""

import contextlib
import itertools
import json
import os
import socket
import struct
import threading
import time
from pathlib import Path

MIB = 2**20
ORDERS = Path("/outputs/orders.json")
ORDINARY = {
    "hello": {"version": 1},
    "run": {"status": "ok", "output": "as usual"},
    "peek": {"status": "running"},
    "read": {"kind": "text", "more": False},
    "inspect": {"vitals": {}, "step": 0, "names": []},
    "packages": {"packages": []},
    "committed": {"mapped": ""},
}


def frame(text, payload=b""):
    return struct.pack("<II", len(text), len(payload)) + text + payload


def message(payload=b"", **envelope):
    return frame(json.dumps(envelope, separators=(",", ":")).encode(), payload)


def stop_reading():
    threading.Event().wait()


def stall(start):
    """Sends the start of a message, and hangs up once the orders have changed."""
    orders = ORDERS.read_text()
    yield start
    while ORDERS.read_text() == orders:
        time.sleep(0.05)
    raise ConnectionAbortedError


def answer(call):
    """Bytes to send, or an endless series of them."""
    orders = json.loads(ORDERS.read_text()) if ORDERS.exists() else {}

    def reply(payload=b"", **body):
        return message(payload, id=call["id"], body=body)

    if call["op"] not in orders:
        return reply(**ORDINARY.get(call["op"], {}))
    names = {"id": call["id"], "request": call["body"], "reply": reply, "os": os}
    return eval(orders[call["op"]], globals() | names | {"repeat": itertools.repeat})


def attend(connection):
    with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
        while head := stream.read(8):
            body, payload = struct.unpack("<II", head)
            call = json.loads(stream.read(body))
            stream.read(payload)
            said = answer(call)
            for piece in [said] if isinstance(said, bytes) else said:
                connection.sendall(piece)


if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("\0sandkeep-agent")
        listener.listen()
        while True:
            threading.Thread(target=attend, args=[listener.accept()[0]], daemon=True).start()
