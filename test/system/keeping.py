"""What the tests of hibernation, bad steps, limits and forks have in common."""

import contextlib
import ctypes
import errno
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BINARY, RUNTIME, wait_until

MIB = 2**20

# Two names that a snapshot holds, and two that only a living process can.
MIXED_STATE = """
import sqlite3
a = [1]; b = {"same": a}
numbers = (n for n in range(5)); _ = next(numbers)
database = sqlite3.connect(":memory:")
_ = database.execute("CREATE TABLE t AS SELECT 7"); del _
"""
CHECK_MIXED_STATE = 'b["same"] is a, next(numbers), database.execute("SELECT * FROM t").fetchall()'
SEGFAULT = "import ctypes; ctypes.string_at(0)"
DEAF_LOOP = "import itertools; sum(itertools.repeat(1))"
GREEDY = '[b"m" * 2**22 for _ in range(300)]'

INSTALL_PACKAGE = """
mkdir -p /tmp/wheel/tiny-1.0.dist-info && cd /tmp/wheel
echo 'ANSWER = 42' > tiny.py
printf 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1.0\\n' > tiny-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > tiny-1.0.dist-info/WHEEL
touch tiny-1.0.dist-info/RECORD
python3 -m zipfile -c ../tiny-1.0-py3-none-any.whl *
pip install --quiet --no-index ../tiny-1.0-py3-none-any.whl && cd /workspace
"""

has_criu = os.geteuid() == 0 and (Path(BINARY).resolve().parent / "lib/sandkeep/criu").exists()
needs_criu = pytest.mark.skipif(
    not has_criu or RUNTIME != "runc",
    reason="exact hibernation needs root, runc, and the CRIU that set-up fetches",
)


def needs_runc(reason):
    return pytest.mark.skipif(RUNTIME != "runc", reason=f"under gVisor {reason}")


def ok(result):
    """The first line of a call that went well. Notices come after it."""
    return result.output.partition("\n")[0]


def lost(result):
    """The names that a result reports as lost, which its text must name too."""
    names = set(result.meta.get("lost", []))
    assert all(name in result.text for name in names), result
    return names


def names_step(result, step):
    return re.search(rf"\bstep {step}\b", result.output)


def state(box):
    return box.call("status").meta["state"]


def wait_until_asleep(box):
    """Returns `frozen` or `hibernated`."""
    return wait_until(lambda: (now := state(box)) in ("frozen", "hibernated") and now)


def start_step(box, code):
    """Starts Python code, and returns once it runs. Its last line is the one that takes long."""
    *before, last = code.strip().splitlines()
    marker = f"/tmp/started-{os.urandom(4).hex()}"
    pending = box.start(
        "run_script", code="\n".join([*before, f"open({marker!r}, 'w').close()", last])
    )
    wait_until(lambda: pending.future.done() or box.exists(marker))
    assert not pending.future.done(), pending.result()
    return pending


def hold(box, code=""):
    """Runs the code in a step that then waits, using no CPU, until the result is called."""
    pending = start_step(
        box, f"import os, time\n{code}\nwhile not os.path.exists('/tmp/go'): time.sleep(0.1)"
    )

    def release():
        ok(box.call("write_file", path="/tmp/go", content="now"))
        ok(box.wait_for_step(pending.result().meta["step"]))

    return release


def offer_run(server, name):
    """Makes a run with the file `data.txt`, and returns its folder."""
    runs = server.folder / "runs"
    if not runs.exists():
        runs.mkdir()
        server.cli("runs", "add", runs)
    (runs / name).mkdir()
    (runs / name / "data.txt").write_text("first\nsecond\n")
    return runs / name


def on_a_small_disk(server, scenario, size="96m"):
    """Runs the scenario on a thread whose own mount namespace has `size` for the state folder."""
    clone_newns = 0x20000

    def isolated():
        if ctypes.CDLL(None, use_errno=True).unshare(clone_newns) != 0:
            raise OSError(ctypes.get_errno(), "unshare")
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        server.state.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", server.folder.name, server.state]
        subprocess.run(mount, check=True)
        try:
            scenario()
        finally:
            (server.state / "filler").unlink(missing_ok=True)
            server.cli("stop", "--force")
            print((server.state / "daemon.log").read_text())

    with ThreadPoolExecutor(1) as pool:
        pool.submit(isolated).result()


def fill_disk(server):
    with open(server.state / "filler", "wb", buffering=0) as file, pytest.raises(OSError) as full:
        for _ in range(1000):
            file.write(bytes(MIB))
    assert full.value.errno == errno.ENOSPC


class Processes:
    """The processes that a sandbox has now, as the host sees them.

    Under gVisor they are its own, and its kernel stands for process 1.
    """

    def __init__(self, box):
        namespace = ok(box.bash("readlink /proc/self/ns/pid"))
        self._members = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if RUNTIME == "runsc":
                    if box.id in Path(f"/proc/{name}/cgroup").read_text():
                        self._members[1 if _is_gvisors_kernel(name) else -int(name)] = int(name)
                elif os.readlink(f"/proc/{name}/ns/pid") == namespace:
                    self._members[int(status_of(name)["NSpid"].split()[-1])] = int(name)
        assert 1 in self._members

    def host_pid(self, inner_pid):
        return self._members[inner_pid]

    def living(self):
        found = []
        for pid in self._members.values():
            with contextlib.suppress(OSError):
                if not status_of(pid)["State"].strip().startswith(("Z", "X")):
                    found.append(pid)
        return found


def _is_gvisors_kernel(pid):
    return Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"runsc-sandbox\0")


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return dict(line.split(":", 1) for line in lines)
