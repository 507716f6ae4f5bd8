"""Saves a snapshot, starting the worker again without any name that kills or hangs it."""

import contextlib
import json
import os
import select
import signal
import tempfile
from collections.abc import Iterator
from functools import partial

from ..channel import Message
from ..errors import KernelError
from ..namespace import Baseline, Namespace
from ..process import forking
from ..process.census import Census
from . import layout, settings, worker
from .seals import Sealer
from .watchdog import Watchdog
from .worker import Item, Job

_LOOK_SECONDS = 0.25


def save(
    path: str,
    namespace: Namespace,
    sizes: dict[str, int],
    baseline: Baseline,
    census: Census,
    sealer: Sealer,
) -> Message:
    """Write a new file at `path`, or leave none. `sizes` has an estimate for each variable."""
    items = _items(namespace, sizes, baseline)
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o644)
    try:
        # Not in /tmp, which a full disk makes Python report as missing.
        with tempfile.TemporaryDirectory(
            prefix="scratch-", dir=os.path.dirname(path), ignore_cleanup_errors=True
        ) as scratch:
            unsaved = dict.fromkeys(filter(layout.is_setting, sizes), "its name is reserved")
            job = Job(file, items, namespace.globals, scratch, census.descriptors, unsaved, sealer)
            while not _attempt(job):
                pass
        size = os.fstat(file).st_size
    except BaseException:
        with contextlib.suppress(OSError):
            os.remove(path)
        raise
    finally:
        os.close(file)
    return {
        "bytes": size,
        "names": [name for name in sizes if name not in job.unsaved],
        "unsaved": [{"name": name, "reason": reason} for name, reason in job.unsaved.items()],
    }


def _items(namespace: Namespace, sizes: dict[str, int], baseline: Baseline) -> list[Item]:
    bindings = namespace.bindings()
    # Smallest first: what cannot be saved is usually small, and each failure means starting over.
    # It also puts modules, functions and classes before the data that needs them.
    variables = sorted(
        (Item(name, partial(bindings.get, name), sizes.get(name, 0)) for name in bindings),
        key=lambda item: item.size,
    )
    return [
        *(Item(*setting) for setting in settings.before_variables(baseline).items()),
        *variables,
        *(Item(*setting) for setting in settings.after_variables(bindings).items()),
    ]


def _attempt(job: Job) -> bool:
    """Run one worker. Return False, with the culprit added to `job.unsaved`, if it got stuck."""
    reader, writer = os.pipe()
    try:
        try:
            if (pid := forking.fork()) == 0:
                worker.run(job, writer)
        finally:
            os.close(writer)
        try:
            culprit, hung = _follow(job, pid, reader)
        finally:
            status = forking.kill_and_reap(pid)
    finally:
        os.close(reader)
    if culprit is None:
        return True
    job.unsaved[culprit] = "saving it hung" if hung else _cause_of_death(status)
    return False


def _follow(job: Job, pid: int, pipe: int) -> tuple[str | None, bool]:
    """Return the name at which the worker stopped, if it did, and whether it hung there."""
    items = {item.name: item for item in job.items}
    current: str | None = None
    watchdog: Watchdog | None = Watchdog(pid, job, Item("", object))
    hung = False
    for event in _events(pipe):
        match event:
            case ["saving", name]:
                current, watchdog = name, Watchdog(pid, job, items[name])
            case ["unsaved", name, reason]:
                job.unsaved[name] = reason
            case ["finishing"]:
                current = watchdog = None  # From here on it runs none of the user's code.
            case ["done"]:
                return None, False
            case ["error", reason]:
                raise KernelError(reason)
            case _ if watchdog and watchdog.is_hung(_LOOK_SECONDS):
                hung = True
                break
    if current is None:
        raise KernelError("the process that writes the snapshot stopped")
    return current, hung


def _events(pipe: int) -> Iterator[list[str]]:
    """Yield the worker's events until it ends, and an empty one after each spell of silence."""
    poller = select.poll()
    poller.register(pipe, select.POLLIN)
    pending = b""
    while True:
        if not poller.poll(_LOOK_SECONDS * 1000):
            yield []
        elif data := os.read(pipe, 1 << 16):
            *lines, pending = (pending + data).split(b"\n")
            yield from map(json.loads, lines)
        else:
            return


def _cause_of_death(status: int | None) -> str:
    if status == -signal.SIGKILL:
        return "saving it was killed, probably for lack of memory"
    return "saving it crashed"
