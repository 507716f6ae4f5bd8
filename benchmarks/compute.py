"""Work whose speed the container must not touch: scanning a run, NumPy, and a clone."""

import itertools
import json
import os
import random
import subprocess
import sys
from pathlib import Path

from peers import bare_python
from report import Report, require_same
from subjects import Bench, Sandbox

sys.path.append(str(Path(__file__).resolve().parents[1] / "test/system"))
from git_server import GitServer  # type: ignore[import-not-found]

TIMED = """
import glob, time, zlib, numpy as np
def work():
    {}
work(); start = time.perf_counter(); work(); print(1000 * (time.perf_counter() - start))
"""
WORK = {
    "Scan a mounted run": "return sum(zlib.crc32(open(path, 'rb').read()) "
    "for path in glob.glob('/runs/tiles/*'))",
    "NumPy compute": "a = np.random.default_rng(0).random((2000, 2000)); "
    "return (a @ a).sum() + np.sort(a, axis=None)[0]",
}
IN_PLACE_WRITES = """
def write():
    start = time.perf_counter(); np.add(array, 1, out=array)
    return 1000 * (time.perf_counter() - start)
print(write(), write())
"""


def measure_python(sandbox: Sandbox, runs: Path, report: Report) -> None:
    root = sandbox.server.image_root()
    for label, work in WORK.items():
        ours, theirs = f"{label}: sandkeep", f"{label}: the same Python, bare"
        for _ in range(9):
            report.add(ours, float(sandbox.run(TIMED.format(work))))
            report.add(theirs, float(bare_python(root, runs, TIMED.format(work))))
        report.at_most(f"{label}: time over bare Python", ours, theirs, 1.05)
    sandbox.run("array = np.ones(2**27)")
    for _ in range(5):
        first, second = map(float, sandbox.run(IN_PLACE_WRITES).split())
        report.add("A step's first in-place write of 1 GiB, which the standby shares", first)
        report.add("Its second", second)
    sandbox.run("del array")


def source_tree(count: int) -> dict[str, bytes]:
    words = [random.Random(n).randbytes(4).hex() for n in range(2000)]
    return {
        f"src/part{n % 40}/file{n}.py": " ".join(random.Random(n).choices(words, k=900)).encode()
        for n in range(count)
    }


def measure_clone(sandbox: Sandbox, url: str, label: str, folder: Path, report: Report) -> None:
    ours, theirs = f"{label}: sandkeep", f"{label}: git"
    names = (f"{label}-{number}" for number in itertools.count())
    git = ["git", "clone", "--quiet", "--depth=1", url]
    sides = {
        ours: lambda: require_same(
            sandbox.call("clone_repo", url=url, path=next(names))[:6], "Cloned"
        ),
        theirs: lambda: subprocess.run([*git, folder / next(names)], check=True),
    }
    report.race(sides, 9, pause=0.1)
    report.at_most(f"{label}: time over `git clone --depth 1`", ours, theirs, 1.2)


def measure(bench: Bench, report: Report) -> None:
    runs = bench.new_folder()
    (runs / "tiles").mkdir()
    for number in range(2048):
        (runs / "tiles" / str(number)).write_bytes(os.urandom(2**19))
    os.sync()
    with GitServer(bench.new_folder()) as forge:
        config = f'[[runs]]\npath = {json.dumps(str(runs))}\n[git]\nhosts = ["{forge.host}"]'
        with bench.sandkeep(f'snapshot_after = "1h"\n{config}') as server:
            sandbox = server.sandbox()
            sandbox.call("mount_run", run="tiles")
            measure_python(sandbox, runs, report)
            for count in (20, 2000):
                repository = forge.create(f"files-{count}", commits=50)
                repository.commit(files=source_tree(count))
                repository.git("repack", "-adq")
                label = f"Shallow clone of {count:,} files"
                measure_clone(sandbox, repository.url, label, bench.new_folder(), report)
