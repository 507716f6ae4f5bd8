"""An installation on this host, and the faults that it can suffer here."""

import contextlib
import hashlib
import os
import random
import signal
import subprocess
import threading
import time

import leaks
from harness import BINARY, PATIENCE, Server
from keeping import MIB, on_a_small_disk

CONFIG = """
spares = true
hibernate_after = "1500ms"
snapshot_after = "200ms"
grace = "1s"
disk_reserve = "1MiB"
"""
DISK_BYTES = 4096 * MIB


class ThisHost:
    patience = 2 * PATIENCE
    longest_aim = 3
    power_cuts = 0

    def __init__(self):
        self._server = Server(f"{CONFIG}exact_hibernation = true")
        self.env = self._server.env
        self.uploads = [self._make_upload(number) for number in range(2)]
        self.kinds = {"client": 3, "daemon": 3, "agent": 2, "kernel": 2}
        if os.geteuid() == 0:  # Only root can mount a disk to fill.
            self.kinds["disk"] = 2
        self._filling, self._configuring = threading.Lock(), threading.Lock()
        self._cgroup = None

    def _make_upload(self, number):
        """A file that takes several pieces."""
        path, content = self._server.folder / f"upload-{number}", bytes([number]) * 9 * MIB
        path.write_bytes(content)
        return str(path), hashlib.md5(content).hexdigest()

    def host(self, scenario):
        with contextlib.closing(self._server):
            if "disk" in self.kinds:
                on_a_small_disk(self._server, scenario, DISK_BYTES)
            else:
                scenario()

    @staticmethod
    def argv(*arguments):
        return [BINARY, *arguments]

    def choose_way(self, rng):
        with self._configuring:
            self._server.configure(f"{CONFIG}exact_hibernation = {str(rng.random() < 0.6).lower()}")

    def strike(self, kind, sandbox_id):
        """Says whether there was something to strike."""
        self._cgroup = self._cgroup or leaks.shared_cgroup(self._server.state)
        if kind == "disk":
            return self._fill_disk()
        return sum(map(kill, self._victims(kind, sandbox_id))) > 0

    def _victims(self, kind, sandbox_id):
        tag = self._server.folder.name
        if kind == "daemon":
            with contextlib.suppress(ValueError):  # A new one has yet to write its number.
                pid = self._server.daemon_pid()
                return [pid] if tag in leaks.describe(pid, "environ") else []
            return []
        inside = leaks.processes_with(f"/outputs/{sandbox_id} /outputs ")
        if kind == "agent":
            return [pid for pid in inside if "\t1\nNSpgid" in leaks.describe(pid, "status")]
        pythons = [pid for pid in inside if "sandkeep_kernel" in leaks.describe(pid)]
        return [pid for pid in pythons if "standby" not in leaks.describe(pid, "comm")]

    def _fill_disk(self):
        """Shrinks the disk to what it holds, or nearly, which is quicker than writing to it."""
        with self._filling:
            room = random.choice([0, 0, 16 * 1024, MIB + MIB // 4])
            # More than one round stands for a writer that takes whatever is freed.
            for _ in range(random.choice([1, 1, 8])):
                while not self._resize(self._used() + room):
                    pass
                time.sleep(random.uniform(0.02, 0.3))
            return self._resize(DISK_BYTES)

    def _used(self):
        disk = os.statvfs(self._server.state)
        return (disk.f_blocks - disk.f_bfree) * disk.f_frsize

    def _resize(self, size):
        remount = ["mount", "-o", f"remount,size={size}", self._server.state]
        return subprocess.run(remount, capture_output=True, check=False).returncode == 0

    def find_leaks(self, known_ids):
        server = self._server
        return leaks.find_leaks(
            server.state, known_ids, tag=server.folder.name, cgroup=self._cgroup
        )


def kill(pid):
    try:
        os.kill(pid, signal.SIGKILL)
    except ProcessLookupError:
        return False
    return True
