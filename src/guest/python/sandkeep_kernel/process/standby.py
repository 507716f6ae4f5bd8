"""The standby: a sleeping fork that holds the variables as they were before the next step."""

import contextlib
import gc
import os
import socket

from .. import libc
from ..errors import KernelError, describe
from . import descriptors, forking, threads
from .census import Census

_PROCESS_NAME = b"kernel-standby"  # Nothing that `pkill python` matches.
_START_SECONDS = 5.0


class Sleeper:
    """The standby's own side."""

    def __init__(self, census: Census, missing_threads: bool, name: bytes, collect: bool) -> None:
        self.census = census
        self._missing_threads = missing_threads
        self._kernel_name = name
        self._collects_garbage = collect

    def wake(self) -> str | None:
        """Become the kernel, or return why this process would not be a sound one."""
        try:
            if obstacle := self._obstacle():
                return f"the interpreter had {obstacle}"
            for descriptor in self.census.descriptors:
                descriptor.reopen()
        except OSError as error:
            return f"an open file could not be reopened ({describe(error)})"
        libc.rename_process(self._kernel_name)
        forking.unblock_signals()
        if self._collects_garbage:
            gc.enable()
        return None

    def _obstacle(self) -> str | None:
        if self._missing_threads or threads.numba_pool_started():
            return "other threads"
        if self.census.children:
            return "child processes"
        for descriptor in self.census.descriptors:
            if descriptor.is_socket:
                return "an open socket"
            if not descriptor.can_reopen:
                return f"an open pipe or device ({descriptor.path})"
            if descriptor.is_database():
                return f"an open database or locked file ({descriptor.path})"
        return None


class Standbys:
    """The kernel's side."""

    def __init__(self) -> None:
        self.pids: set[int] = set()
        self._flusher = descriptors.FileFlusher()

    def reap(self) -> None:
        """Collect the standbys that the agent has killed, and no other child."""
        for pid in list(self.pids):
            with contextlib.suppress(ChildProcessError):  # The user's `os.wait()` came first.
                if os.waitpid(pid, os.WNOHANG)[0] == 0:
                    continue
            self.pids.remove(pid)

    def fork(self, census: Census) -> int | Sleeper:
        """Return the standby's process ID in the kernel, and a `Sleeper` in the standby."""
        alone = threads.only_python_thread()
        if alone and self._flusher.flush(census.descriptors):
            census = census._replace(descriptors=[d.refreshed() for d in census.descriptors])
        collect = gc.isenabled()
        kernel_end, standby_end = socket.socketpair()
        with kernel_end, standby_end:
            name = libc.rename_process(_PROCESS_NAME)  # So that the child never bears ours.
            pid = -1
            try:
                pid = forking.fork()
            finally:
                if pid != 0:
                    libc.rename_process(name)
            if pid == 0:
                kernel_end.close()
                self.pids.clear()
                return Sleeper(*_settle(census, standby_end), name, collect)
            standby_end.close()
            # Only now does the count leave out the pools that stop themselves for a fork.
            missing_threads = not alone or threads.count_others() > 0
            _await_settled(pid, kernel_end, missing_threads, bool(census.descriptors))
        self.pids.add(pid)
        return pid


def _settle(census: Census, kernel: socket.socket) -> tuple[Census, bool]:
    """Let go of all that is shared with the kernel, and learn whether it had other threads."""
    try:
        descriptors.silence_output()
        released = descriptors.release_inherited(census.descriptors)
        kernel.setblocking(True)
        if census.descriptors:
            kernel.send(b".")
        return census._replace(descriptors=released), kernel.recv(1) != b"\0"
    except BaseException:
        os._exit(1)


def _await_settled(pid: int, standby: socket.socket, missing_threads: bool, shares: bool) -> None:
    """The next step must not find a lock or a port still held by the standby."""
    standby.settimeout(_START_SECONDS)
    with contextlib.suppress(OSError):
        os.setpgid(pid, pid)
        standby.send(bytes([missing_threads]))
        if not shares or standby.recv(1):
            return
    forking.kill_and_reap(pid)
    raise KernelError("the standby did not start")
