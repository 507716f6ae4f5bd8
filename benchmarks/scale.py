"""What many sandboxes, many steps and many files cost."""

import contextlib
import subprocess
from functools import partial
from pathlib import Path

from peers import Ipykernel
from processes import proportional_size
from report import Report, require, require_same
from subjects import Bench, Sandbox, Sandkeep

MIB = 2**20
AWAKE = 20
LOAD = "import pandas as pd; frame = pd.DataFrame({'a': range(1000)})"
MANY_FILES = """
import os
for folder in range(1000):
    os.makedirs(f"tree/{folder}")
    for name in range(1000): os.mknod(f"tree/{folder}/{name}")
"""


def measure_idle_memory(bench: Bench, report: Report) -> None:
    ours, theirs = "An idle sandbox with pandas (MiB)", "An idle ipykernel with pandas (MiB)"
    with bench.sandkeep("spares = false") as server:
        sandboxes = [server.sandbox() for _ in range(AWAKE)]
        for sandbox in sandboxes:
            sandbox.run(LOAD)
        groups = [sandbox.processes() for sandbox in sandboxes]
        server.settle()
        for group in groups:
            report.add(ours, group.memory() / MIB)
    with contextlib.ExitStack() as stack:
        kernels = [Ipykernel(bench.folder) for _ in range(AWAKE)]
        for kernel in kernels:
            stack.callback(kernel.close)
            kernel.run(LOAD)
        for kernel in kernels:
            report.add(theirs, proportional_size(kernel.pid) / MIB)
    report.at_most(f"Memory of each of {AWAKE} idle sandboxes over an ipykernel's", ours, theirs, 1)


def fill(server: Sandkeep, count: int) -> Sandbox:
    """Makes that many hibernated sandboxes, each with files and a snapshot, and returns one."""
    first = server.sandbox()
    first.run("kept = 11; open('notes', 'w').write('x')")
    first.hibernate("snapshot")
    client, arguments = server.stdio, {"fork_of": first.id}
    for made in range(1, count, 100):
        batch = range(min(100, count - made))
        calls = [client.send("tools/call", name="new_sandbox", arguments=arguments) for _ in batch]
        require(not any(client.receive(call)["isError"] for call in calls), "a fork failed")
    return first


def resident_memory(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024


def measure_many_sandboxes(bench: Bench, report: Report) -> None:
    config = "max_sandboxes = 20000\nexact_hibernation = false\nspares = false"
    with bench.sandkeep(config) as few, bench.sandkeep(config) as many:
        sandboxes = {"10": fill(few, 10), "10,000": fill(many, 10_000)}
        subprocess.run(["sync"], check=True)
        memory = "The daemon with 10,000 hibernated sandboxes (MiB)"
        report.add(memory, resident_memory(many.daemon_pid()))
        for _ in range(11):
            for count, sandbox in sandboxes.items():
                server = sandbox.server
                server.cli("stop")
                with report.timing(f"{count} sandboxes: start"):
                    server.run_command("daemon", "--detach")
                listing = {f"{count} sandboxes: `status`": partial(server.stdio.call, "status")}
                report.race(listing, 10)
                with report.timing(f"{count} sandboxes: wake"):
                    require_same(sandbox.run("kept"), "11")
    report.limit(memory, report.greatest(memory), 30)
    for work in ("start", "`status`", "wake"):
        title = f"Time with 10,000 sandboxes over ten: {work}"
        report.at_most(title, f"10,000 sandboxes: {work}", f"10 sandboxes: {work}", 1.5)


def measure_long_life(bench: Bench, report: Report) -> None:
    with bench.sandkeep() as server:
        young, old = server.sandbox(), server.sandbox()
        for sandbox in (young, old):
            sandbox.run("count = 0")
        old.run(MANY_FILES)
        for number in range(10_000):
            old.run(f"count += {number}")
        subprocess.run(["sync"], check=True)
        for tool, arguments in (
            ("run_script", {"code": "print(count)"}),
            ("bash", {"command": "true"}),
            ("write_file", {"path": "note", "content": "x"}),
            ("status", {}),
        ):
            fresh, aged = f"`{tool}`, new sandbox", f"`{tool}`, 10,000 steps and a million files"
            sides = {fresh: young, aged: old}
            calls = {name: partial(box.call, tool, **arguments) for name, box in sides.items()}
            report.race(calls, 100, pause=0.02, burst=10)
            report.at_most(f"{aged}: time over a new sandbox's", aged, fresh, 1.25)


def measure(bench: Bench, report: Report) -> None:
    measure_idle_memory(bench, report)
    measure_many_sandboxes(bench, report)
    measure_long_life(bench, report)
