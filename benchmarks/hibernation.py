"""Measures hibernation end to end, beside dill and ipykernel. scripts/benchmark runs it.

Each round measures both sides, and the side that goes first alternates. Every wake is checked
against the sums that the data had before it.
"""

import argparse
import contextlib
import os
import statistics
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from subjects import Ipykernel, Processes, Sandbox, Sandkeep

GIB = 2**30
FRAMES_PER_GIB = 8
TRIVIAL_CALLS = 50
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
IN_PLACE_WRITES = """
import time
def write():
    start = time.perf_counter(); np.add(array, 1, out=array)
    return time.perf_counter() - start
print(write(), write())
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


def require_same(found: str, expected: str) -> None:
    if found != expected:
        raise RuntimeError(f"the data came back different: {found!r} for {expected!r}")


class Results:
    """Samples by the name of what was measured."""

    def __init__(self) -> None:
        self._samples: dict[str, list[float]] = defaultdict(list)

    def add(self, name: str, value: float) -> None:
        self._samples[name].append(value)
        print(f"{name}: {value:.4g}", file=sys.stderr)

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add(f"{name} (s)", time.perf_counter() - start)

    def ratio(self, numerator: str, denominator: str) -> float:
        return self.median(f"{numerator} (s)") / self.median(f"{denominator} (s)")

    def median(self, name: str) -> float:
        return statistics.median(self._samples[name])

    def greatest(self, name: str) -> float:
        return max(self._samples[name])

    def table(self) -> str:
        rows = ["| Measurement | Median | Least | Most | Samples |", "|---|---|---|---|---|"]
        for name, values in self._samples.items():
            figures = (self.median(name), min(values), max(values))
            cells = [name, *(f"{figure:.3g}" for figure in figures), str(len(values))]
            rows.append(f"| {' | '.join(cells)} |")
        return "\n".join(rows)


def measure_hibernation(server: Sandkeep, way: str, gib: int, results: Results) -> None:
    label = f"{way}, {gib} GiB" if gib else f"{way}, one tiny frame"
    with server.sandbox() as sandbox:
        sandbox.run(build_code(gib))
        expected = sandbox.run(SCAN)
        processes = sandbox.processes()
        prime(server.folder, 2 * gib if way == "exact" else gib)  # Exact writes a snapshot too.
        with processes.survivors() as left, results.timing(f"{label}: hibernate"):
            sandbox.hibernate(way)
        results.add("processes left while hibernated", len(left))
        with results.timing(f"{label}: wake and scan, warm"):
            require_same(sandbox.run(SCAN), expected)
        if gib:
            sandbox.hibernate(way)
            evict(sandbox.saved_files())
            with results.timing(f"{label}: wake and scan, cold"):
                require_same(sandbox.run(SCAN), expected)
        sandbox.run("del frames")  # Ending a sandbox saves it.


def measure_plain_write(folder: Path, gib: int, results: Results) -> None:
    with contextlib.closing(Ipykernel(folder)) as kernel:
        kernel.run(f"import os\n{build_code(gib)}")
        prime(folder, gib)
        with results.timing("plain write and fsync"):
            kernel.run(PLAIN_WRITE)
    (folder / "plain.bin").unlink()


def measure_dill(name: str, folder: Path, gib: int, results: Results) -> None:
    with contextlib.closing(Ipykernel(folder)) as kernel:
        kernel.run(f"import dill, os\n{build_code(gib)}")
        expected = kernel.run(SCAN)
        prime(folder, gib)
        with results.timing(f"{name}: dump and fsync"):
            kernel.run(DILL_DUMP.format(protocol=DILL_PROTOCOLS[name]))
    for cache in ("warm", "cold"):
        if cache == "cold":
            evict([folder / "session.dill"])
        with contextlib.ExitStack() as stack, results.timing(f"{name}: load and scan, {cache}"):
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


def measure_memory(server: Sandkeep, gib: int, results: Results) -> None:
    """Apart from the timings, which sampling would slow."""
    with server.sandbox() as sandbox:
        sandbox.run(build_code(gib))
        saving = peak_memory(sandbox.processes(), partial(sandbox.hibernate, "snapshot"))
        waking = peak_memory(sandbox.processes(), partial(sandbox.run, SCAN))
        results.add("peak memory over data, hibernating", saving / (gib * GIB))
        results.add("peak memory over data, waking and scanning", waking / (gib * GIB))
        sandbox.run("del frames")


def measure_steps(name: str, kernel: Sandbox | Ipykernel, gib: int, results: Results) -> None:
    """What a standby costs: a fork after each step, and a copy of each page first written."""

    def trivial_call_ms(pause: float) -> float:
        times = []
        for _ in range(TRIVIAL_CALLS):
            time.sleep(pause)
            start = time.perf_counter()
            kernel.run("x = 1")
            times.append(time.perf_counter() - start)
        return 1000 * statistics.median(times)

    kernel.run("import numpy as np, pandas as pd")
    results.add(f"{name}: trivial call after a pause, no data (ms)", trivial_call_ms(0.03))
    kernel.run(f"array = np.ones({gib * GIB // 8})")
    results.add(f"{name}: trivial call after a pause, {gib} GiB (ms)", trivial_call_ms(0.03))
    results.add(f"{name}: trivial calls back to back, {gib} GiB (ms)", trivial_call_ms(0))
    first, second = map(float, kernel.run(IN_PLACE_WRITES).split())
    results.add(f"{name}: a step's first in-place write of {gib} GiB (s)", first)
    results.add(f"{name}: its second (s)", second)
    kernel.run("del array")


def measure_standby(server: Sandkeep, folder: Path, gib: int, results: Results) -> None:
    with server.sandbox() as sandbox:
        measure_steps("sandkeep", sandbox, gib, results)
    with contextlib.closing(Ipykernel(folder)) as kernel:
        measure_steps("ipykernel", kernel, gib, results)


def verdicts(results: Results, gib: int, large_gib: int) -> str:
    ours = f"snapshot, {gib} GiB"
    save = f"{ours}: hibernate"
    slowness = results.ratio(save, "plain write and fsync")
    rows = [("Time to hibernate over a plain write's", slowness, "≤", 1.3)]
    for dill in DILL_PROTOCOLS:
        speed = results.ratio(f"{dill}: dump and fsync", save)
        rows.append((f"Speed of hibernating over {dill}", speed, "≥", 2))
        for cache in ("warm", "cold"):
            wake = f"{ours}: wake and scan, {cache}"
            speed = results.ratio(f"{dill}: load and scan, {cache}", wake)
            rows.append((f"Speed of waking over ipykernel and {dill}, {cache}", speed, "≥", 2))
    for phase in ("hibernating", "waking and scanning"):
        peak = results.median(f"peak memory over data, {phase}")
        rows.append((f"Peak memory over data, {phase}", peak, "≤", 1.2))
    left = results.greatest("processes left while hibernated")
    rows.append(("Processes left while hibernated", left, "≤", 0))
    for phase in ("hibernate", "wake and scan, warm", "wake and scan, cold") if large_gib else ():
        growth = results.ratio(f"snapshot, {large_gib} GiB: {phase}", f"{ours}: {phase}")
        rows.append(
            (f"Time at {large_gib} GiB over {gib} GiB: {phase}", growth, "≤", large_gib / gib)
        )

    lines = ["| Ratio | Measured | Target | Met |", "|---|---|---|---|"]
    for name, value, relation, target in rows:
        met = value >= target if relation == "≥" else value <= target
        lines.append(f"| {name} | {value:.2f} | {relation} {target:g} | {'yes' if met else 'no'} |")
    return "\n".join(lines)


def hibernates_exactly(server: Sandkeep) -> bool:
    """Also gets the daemon's one self-test out of the way of the timings."""
    findings = server.cli("doctor")["findings"]
    return any(f["subject"] == "hibernation" and f["detail"].startswith("exact") for f in findings)


def run_rounds(rounds: int, measurements: list[Callable[[], None]]) -> None:
    for number in range(rounds):
        for measure in reversed(measurements) if number % 2 else measurements:
            measure()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    parser.add_argument("--gib", type=int, default=1, help="the size of the frames")
    parser.add_argument("--large-gib", type=int, default=10, help="for scaling; 0 leaves it out")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--large-rounds", type=int, default=3)
    options = parser.parse_args()
    if min(options.gib, options.rounds, options.large_rounds) < 1 or options.large_gib < 0:
        parser.error("sizes and rounds must be positive")
    return options


def main() -> None:
    options = parse_options()
    gib, large_gib, results = options.gib, options.large_gib, Results()
    load_before = os.getloadavg()[0]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=options.folder)))
        server = Sandkeep(options.binary, folder / "snapshot", exact=False)
        stack.callback(server.close)
        exact_server = Sandkeep(options.binary, folder / "exact", exact=True)
        stack.callback(exact_server.close)

        measurements: list[Callable[[], None]] = [
            partial(measure_hibernation, server, "snapshot", gib, results),
            partial(measure_plain_write, folder, gib, results),
            *(partial(measure_dill, name, folder, gib, results) for name in DILL_PROTOCOLS),
            partial(measure_hibernation, server, "snapshot", 0, results),
            partial(measure_memory, server, gib, results),
            partial(measure_standby, server, folder, gib, results),
        ]
        if hibernates_exactly(exact_server):
            measurements.append(partial(measure_hibernation, exact_server, "exact", gib, results))
        else:
            print("SKIPPING the exact way: it needs root and CRIU", file=sys.stderr)
        run_rounds(options.rounds, measurements)
        if large_gib:
            large = partial(measure_hibernation, server, "snapshot", large_gib, results)
            run_rounds(options.large_rounds, [large])

    print(verdicts(results, gib, large_gib), results.table(), sep="\n\n")
    print(f"\nLoad average: {load_before:.1f} before, {os.getloadavg()[0]:.1f} after.")


if __name__ == "__main__":
    main()
