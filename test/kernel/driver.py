"""Plays the agent: starts kernels and speaks their protocol."""

import contextlib
import ctypes
import importlib.util
import itertools
import json
import os
import select
import signal
import socket
import struct
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

PACKAGE = Path(__file__).resolve().parents[2] / "src/guest/python/sandkeep_kernel"
PATIENCE = 90

# By number, because conda-forge builds Python without the wrappers.
SYSCALL = ctypes.CDLL(None).syscall
PIDFD_SEND_SIGNAL, PIDFD_OPEN, P_PIDFD = 424, 434, 3


def needs(*libraries):
    absent = [name for name in libraries if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(absent), reason=f"needs {', '.join(absent)}")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


@dataclass
class Step:
    reply: dict
    output: str

    @property
    def outcome(self):
        return self.reply["outcome"]


class Kernel:
    """A kernel or a standby."""

    def __init__(self, sandbox, connection, pid):
        self.sandbox = sandbox
        self.connection = connection
        self.pid = pid
        self._handle = SYSCALL(PIDFD_OPEN, pid, 0)  # Unlike a pid, never another process's.
        assert self._handle >= 0
        connection.settimeout(PATIENCE)
        sandbox.processes.append(self)

    def send(self, body, descriptor=None):
        header = struct.pack("<II", len(body), 0)
        socket.send_fds(self.connection, [header], [] if descriptor is None else [descriptor])
        self.connection.sendall(body)

    def receive(self):
        size, payload_size = struct.unpack("<II", self._read(8))
        assert payload_size == 0
        return json.loads(self._read(size).decode())

    def _read(self, size):
        data = b""
        while len(data) < size:
            if not (part := self.connection.recv(size - len(data))):
                raise EOFError
            data += part
        return data

    def request(self, op, descriptor=None, **fields):
        self.send(json.dumps({"op": op, **fields}).encode(), descriptor)
        return self.receive()

    def run(self, code, interrupt_on=None):
        """Run a step, and interrupt it as the agent does once it has printed `interrupt_on`."""
        request = {"op": "run", "step": next(self.sandbox.steps), "code": code}
        request["figures"] = str(self.sandbox.folder / "figures")
        reader, writer = os.pipe()
        self.send(json.dumps(request).encode(), writer)
        os.close(writer)
        output = bytearray()
        deadline = time.monotonic() + PATIENCE
        with open(reader, "rb", buffering=0) as pipe:
            sources = [pipe, self.connection]
            while True:
                assert time.monotonic() < deadline, output
                ready = select.select(sources, [], [], 0.1)[0]
                if pipe in ready:
                    output += (part := pipe.read(1 << 16))
                    if not part:
                        sources.remove(pipe)
                elif ready:
                    return Step(self.receive(), output.decode())
                elif interrupt_on and interrupt_on.encode() in output:
                    self.interrupt()

    def ok(self, code):
        step = self.run(code)
        assert step.outcome == "ok", step.output
        return step.output.strip()

    def standby(self):
        ours, theirs = socket.socketpair()
        with theirs:
            reply = self.request("standby", theirs.fileno())
        return Kernel(self.sandbox, ours, reply["pid"])

    def crash(self, first=""):
        with pytest.raises((EOFError, ConnectionError)):
            self.run(f"{first}\nimport ctypes; ctypes.string_at(0)")

    def save(self):
        path = self.sandbox.folder / f"snapshot-{next(self.sandbox.steps)}"
        reply = self.request("save", path=str(path))
        assert "error" not in reply, reply
        return path, reply

    def load(self, path):
        return self.request("load", path=str(path), journal=f"{path}.journal")

    def signal(self, number):
        SYSCALL(PIDFD_SEND_SIGNAL, self._handle, int(number), None, 0)

    def interrupt(self):
        self.signal(signal.SIGINT)
        self.signal(signal.SIGRTMIN + 1)

    def has_ended(self):
        return bool(select.select([self._handle], [], [], 0)[0])

    def kill(self):
        self.signal(signal.SIGKILL)
        wait_until(self.has_ended)

    def close(self):
        self.kill()
        with contextlib.suppress(ChildProcessError):
            os.waitid(P_PIDFD, self._handle, os.WEXITED)
        self.connection.close()
        os.close(self._handle)


class Sandbox:
    """A working directory, and the processes that a test started in it."""

    def __init__(self, folder):
        self.folder = folder
        self.steps = itertools.count(1)
        self.processes = []

    def start(self, **variables):
        environment = {**os.environ, "PYTHONHASHSEED": "1", **variables}
        for name in ("PYTHONPATH", "MPLBACKEND"):
            environment.pop(name, None)
        ours, theirs = socket.socketpair()
        with theirs, contextlib.chdir(self.folder):
            pid = os.posix_spawn(
                sys.executable,
                [sys.executable, "-P", str(PACKAGE)],
                environment,
                file_actions=[
                    (os.POSIX_SPAWN_DUP2, theirs.fileno(), 3),
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                ],
            )
        return Kernel(self, ours, pid)

    def revive(self, source):
        """Save a kernel or standby, and return a fresh kernel with the reasons for its losses."""
        path, _ = source.save()
        fresh = self.start()
        reply = fresh.load(path)
        assert "error" not in reply, reply
        return fresh, {entry["name"]: entry["reason"] for entry in reply["lost"]}

    def close(self):
        for process in self.processes:
            process.close()
