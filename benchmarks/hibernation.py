"""Hibernating and waking, beside dill and ipykernel.

Each round measures both sides, and the side that goes first alternates. Every wake is checked
against the sums that the data had before it.
"""

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from peers import Ipykernel
from processes import Processes
from report import Report, require, require_same
from subjects import Bench, Sandkeep

GIB = 2**30
FRAMES_PER_GIB = 8
LARGE_GIB = 10
# A background snapshot would leave `hibernate` nothing to write.
CONFIG = 'snapshot_after = "1h"\ngrace = "1ms"\nspares = false\n'
# Its default copies each array on the way; protocol 5 is dill at its best.
DILL_PROTOCOLS = {"dill": None, "dill with protocol 5": 5}

BUILD = """
import numpy as np, pandas as pd
def build(seed, rows={rows}):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((6, rows)).T, columns=list("abcdef"))
    frame["count"] = random.integers(0, 1000, rows)
    frame["key"] = np.arange(rows)
    return frame
frames = [build(seed) for seed in range({frames})]
"""
SCAN = "print(sum(int(frame[name].to_numpy().sum()) for frame in frames for name in frame))"
DILL_DUMP = """
with open("session.dill", "wb") as file:
    dill.dump({{"frames": frames}}, file, protocol={protocol})
    file.flush(); os.fsync(file.fileno())
"""
DILL_LOAD = """
import dill
with open("session.dill", "rb") as file:
    globals().update(dill.load(file))
"""
PLAIN_WRITE = """
with open("plain.bin", "wb") as file:
    for frame in frames:
        for name in frame:
            file.write(frame[name].to_numpy())
    file.flush(); os.fsync(file.fileno())
"""


def build_code(gib: int) -> str:
    """Frames of eight 8-byte columns. With no size, one small frame."""
    if gib == 0:
        return BUILD.format(rows=10, frames=1)
    return BUILD.format(rows=GIB // FRAMES_PER_GIB // 64, frames=gib * FRAMES_PER_GIB)


def evict(files: list[Path]) -> None:
    """Drops these files, and no others, from the page cache."""
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def prime(folder: Path, gib: int) -> None:
    """Writes and deletes a file of more than this size before a timed write.

    A hypervisor can take back memory that its guest has freed. Filling the page cache is then
    several times slower, and the figures would show whose turn came when.
    """
    piece = bytes(GIB // 64)
    with tempfile.TemporaryFile(dir=folder) as file:
        for _ in range(64 * (gib + 1)):
            file.write(piece)
    os.sync()  # Hibernating syncs the file system, and would pay for earlier writes.


def measure_hibernation(server: Sandkeep, way: str, gib: int, report: Report) -> None:
    label = f"{way}, {gib} GiB" if gib else f"{way}, one tiny frame"
    with contextlib.closing(server.sandbox()) as sandbox:
        sandbox.run(build_code(gib))
        expected = sandbox.run(SCAN)
        processes = sandbox.processes()
        prime(server.folder, 2 * gib if way == "exact" else gib)  # Exact writes a snapshot too.
        with processes.survivors() as left, report.timing(f"{label}: hibernate"):
            sandbox.hibernate(way)
        report.add("left running (processes)", len(left))
        with report.timing(f"{label}: wake and scan, warm"):
            require_same(sandbox.run(SCAN), expected)
        if gib:
            sandbox.hibernate(way)
            evict(sandbox.saved_files())
            with report.timing(f"{label}: wake and scan, cold"):
                require_same(sandbox.run(SCAN), expected)
        sandbox.run("del frames")  # Ending a sandbox saves it.


def measure_plain_write(folder: Path, gib: int, report: Report) -> None:
    with contextlib.closing(Ipykernel(folder)) as kernel:
        kernel.run(f"import os\n{build_code(gib)}")
        prime(folder, gib)
        with report.timing("plain write and fsync"):
            kernel.run(PLAIN_WRITE)
    (folder / "plain.bin").unlink()


def measure_dill(name: str, folder: Path, gib: int, report: Report) -> None:
    with contextlib.closing(Ipykernel(folder)) as kernel:
        kernel.run(f"import dill, os\n{build_code(gib)}")
        expected = kernel.run(SCAN)
        prime(folder, gib)
        with report.timing(f"{name}: dump and fsync"):
            kernel.run(DILL_DUMP.format(protocol=DILL_PROTOCOLS[name]))
    for cache in ("warm", "cold"):
        if cache == "cold":
            evict([folder / "session.dill"])
        with contextlib.ExitStack() as stack, report.timing(f"{name}: load and scan, {cache}"):
            kernel = stack.enter_context(contextlib.closing(Ipykernel(folder)))
            require_same(kernel.run(DILL_LOAD + SCAN), expected)
    (folder / "session.dill").unlink()


def peak_memory(processes: Processes, work: Callable[[], object]) -> int:
    readings = [processes.memory()]
    done = threading.Event()

    def sample() -> None:
        while not done.wait(0.005):
            readings.append(processes.memory())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        work()
    finally:
        done.set()
        sampler.join()
    return max(*readings, processes.memory())


def measure_memory(server: Sandkeep, gib: int, report: Report) -> None:
    """Apart from the timings, which sampling would slow."""
    with contextlib.closing(server.sandbox()) as sandbox:
        sandbox.run(build_code(gib))
        saving = peak_memory(sandbox.processes(), partial(sandbox.hibernate, "snapshot"))
        waking = peak_memory(sandbox.processes(), partial(sandbox.run, SCAN))
        report.add("peak memory over data, hibernating (ratio)", saving / (gib * GIB))
        report.add("peak memory over data, waking and scanning (ratio)", waking / (gib * GIB))
        sandbox.run("del frames")


def judge(report: Report) -> None:
    ours, large = "snapshot, 1 GiB", f"snapshot, {LARGE_GIB} GiB"
    save = f"{ours}: hibernate"
    report.at_most("Hibernate 1 GiB: time over a plain write", save, "plain write and fsync", 1.3)
    for dill in DILL_PROTOCOLS:
        report.at_least(f"Hibernate 1 GiB: speed over {dill}", f"{dill}: dump and fsync", save, 2)
        for cache in ("warm", "cold"):
            title = f"Wake and scan 1 GiB, {cache}: speed over ipykernel and {dill}"
            load, wake = f"{dill}: load and scan, {cache}", f"{ours}: wake and scan, {cache}"
            report.at_least(title, load, wake, 2)
    for phase in ("hibernating", "waking and scanning"):
        peak = report.median(f"peak memory over data, {phase} (ratio)")
        report.limit(f"Peak memory over data, {phase}", peak, 1.2)
    report.limit("Processes left while hibernated", report.greatest("left running (processes)"), 0)
    for phase in ("hibernate", "wake and scan, warm", "wake and scan, cold"):
        title = f"Time at {LARGE_GIB} GiB over 1 GiB: {phase}"
        report.at_most(title, f"{large}: {phase}", f"{ours}: {phase}", LARGE_GIB)


def hibernates_exactly(server: Sandkeep) -> bool:
    """Also gets the daemon's one self-test out of the way of the timings."""
    findings = server.cli("doctor")["findings"]
    return any(f["subject"] == "hibernation" and f["detail"].startswith("exact") for f in findings)


def run_rounds(rounds: int, measurements: list[Callable[[], None]]) -> None:
    for number in range(rounds):
        for measure in reversed(measurements) if number % 2 else measurements:
            measure()


def measure(bench: Bench, report: Report) -> None:
    folder = bench.new_folder()
    with (
        bench.sandkeep(CONFIG + "exact_hibernation = false") as server,
        bench.sandkeep(CONFIG) as exact_server,
    ):
        require(hibernates_exactly(exact_server), "no exact hibernation: see `sandkeep doctor`")
        measurements: list[Callable[[], None]] = [
            partial(measure_hibernation, server, "snapshot", 1, report),
            partial(measure_plain_write, folder, 1, report),
            *(partial(measure_dill, name, folder, 1, report) for name in DILL_PROTOCOLS),
            partial(measure_hibernation, server, "snapshot", 0, report),
            partial(measure_memory, server, 1, report),
            partial(measure_hibernation, exact_server, "exact", 1, report),
        ]
        run_rounds(5, measurements)
        run_rounds(3, [partial(measure_hibernation, server, "snapshot", LARGE_GIB, report)])
    judge(report)
