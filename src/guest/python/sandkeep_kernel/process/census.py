"""What the interpreter has besides its variables: threads, children and descriptors."""

import contextlib
import os
import sys
from typing import NamedTuple, Protocol

from . import descriptors, threads
from .descriptors import Descriptor

# Files that libraries keep open as a cache, such as matplotlib's fonts.
_CACHE_FOLDERS = ("/usr/", "/proc/", "/sys/", "/etc/", f"{sys.prefix}/")
_FONT_SUFFIXES = (".ttf", ".otf", ".ttc")
# Helpers that multiprocessing and joblib start again on demand.
_POOL_COMMANDS = (b"resource_tracker", b"joblib.externals.loky", b"multiprocessing.forkserver")
_MOST_NAMED = 5


class EventLoop(Protocol):
    descriptors: set[int]

    def has_tasks(self) -> bool: ...


class Census(NamedTuple):
    descriptors: list[Descriptor]
    children: dict[int, bytes]  # Their command lines; empty for one that has exited.
    working_threads: list[str]
    loop_descriptors: set[int]
    loop_has_tasks: bool

    def holds(self) -> list[str]:
        """Say what a fresh interpreter with the same variables would lack."""
        programs = [
            os.path.basename(os.fsdecode(command.partition(b"\0")[0]))
            for command in self.children.values()
            if command and not any(pool in command for pool in _POOL_COMMANDS)
        ]
        others = [d for d in self.descriptors if d.number not in self.loop_descriptors]
        files = [d.path for d in others if d.is_file and not _is_cache(d)]
        sockets = sum(d.is_socket for d in others)
        phrases = [
            _listing("running threads", self.working_threads),
            _listing("child processes", programs),
            _listing("open files", files),
            f"open sockets: {sockets}" if sockets else "",
            "pending asyncio tasks" if self.loop_has_tasks else "",
        ]
        return [phrase for phrase in phrases if phrase]


def take(own_descriptors: set[int], standbys: set[int], loop: EventLoop) -> Census:
    return Census(
        descriptors=descriptors.survey(own_descriptors),
        children=_children(standbys),
        working_threads=threads.working_python_threads(),
        loop_descriptors=loop.descriptors,
        loop_has_tasks=loop.has_tasks(),
    )


def _children(excluded: set[int]) -> dict[int, bytes]:
    found = {}
    for task in os.listdir("/proc/self/task"):
        for pid in set(map(int, _read(f"/proc/self/task/{task}/children").split())) - excluded:
            found[pid] = _read(f"/proc/{pid}/cmdline")
    return found


def _read(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        return file.readall()
    return b""  # It has just ended.


def _is_cache(descriptor: Descriptor) -> bool:
    path = descriptor.path
    return not descriptor.is_writable and (
        path.startswith(_CACHE_FOLDERS) or path.endswith(_FONT_SUFFIXES)
    )


def _listing(label: str, names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = ", ..." if len(distinct) > _MOST_NAMED else ""
    return f"{label}: {', '.join(distinct[:_MOST_NAMED])}{more}" if distinct else ""
