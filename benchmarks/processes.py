"""The memory of processes, as the host sees it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


class Processes:
    """The members of a PID namespace, as the host sees them."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace

    def pids(self) -> list[int]:
        members = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{name}/ns/pid") == self._namespace:
                    members.append(int(name))
        return members

    def memory(self) -> int:
        """Resident bytes, with mapped files, and with each shared page counted once."""
        # Shares change when a process starts or ends, so a sum that spans that is taken again.
        while True:
            members = self.pids()
            total = sum(map(proportional_size, members))
            if members == self.pids():
                return total

    @contextlib.contextmanager
    def survivors(self) -> Iterator[list[int]]:
        """Fills a list with the present members that outlive the block."""
        members = self.pids()
        if not members:
            raise RuntimeError("the sandbox's processes cannot be seen")
        left: list[int] = []
        yield left
        left += [pid for pid in members if proportional_size(pid) > 0]


def proportional_size(pid: int) -> int:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1]) * 1024
    return 0
