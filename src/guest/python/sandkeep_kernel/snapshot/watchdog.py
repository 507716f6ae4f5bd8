"""Tells a worker that hangs from one that is merely slow."""

import contextlib
import os

from .worker import Item, Job

_ASLEEP_SECONDS = 2.0
_BUSY_SECONDS = 10.0
_SLOWEST_BYTES_PER_SECOND = 10e6


class Watchdog:
    """Watches the saving of one name. Writing anything, or waiting for the disk, is progress."""

    def __init__(self, pid: int, job: Job, item: Item) -> None:
        self._pid = pid
        self._job = job
        self._patience = _BUSY_SECONDS + item.size / _SLOWEST_BYTES_PER_SECOND
        self._written = self._ticks = -1
        self._without_progress = self._asleep = 0.0

    def is_hung(self, interval: float) -> bool:
        """Call every `interval` seconds. Time is counted in calls, so being frozen is no hang."""
        state, ticks = _state_and_ticks(self._pid)
        written = self._bytes_written()
        if written != self._written or "D" in state:
            self._without_progress = self._asleep = 0.0
        else:
            self._without_progress += interval
            self._asleep = 0.0 if "R" in state or ticks != self._ticks else self._asleep + interval
        self._written, self._ticks = written, ticks
        return self._asleep >= _ASLEEP_SECONDS or self._without_progress >= self._patience

    def _bytes_written(self) -> int:
        total = os.fstat(self._job.file).st_size
        with contextlib.suppress(OSError), os.scandir(self._job.scratch_folder) as entries:
            total += sum(entry.stat().st_size for entry in entries)
        return total


def _state_and_ticks(pid: int) -> tuple[str, int]:
    """The scheduler's state letters, and the CPU time, of a process and its children."""
    states, ticks = "", 0
    with contextlib.suppress(OSError, IndexError):
        with open(f"/proc/{pid}/task/{pid}/children", "rb") as file:
            family = [pid, *map(int, file.read().split())]
        for member in family:
            with open(f"/proc/{member}/stat", "rb") as file:
                fields = file.read().rpartition(b") ")[2].split()
            states += fields[0].decode()
            ticks += int(fields[11]) + int(fields[12])
    return states, ticks
