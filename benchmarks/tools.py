"""Every other tool and command, on a small and a large input, through each way in."""

import itertools
import json
import os
from functools import partial
from pathlib import Path

from clients import Client
from files import text_of
from report import Report, Work
from subjects import Bench, Sandbox, Sandkeep

MIB = 2**20
PLOT = "import matplotlib.pyplot as plt, numpy as np; plt.plot(np.sin(np.arange({}) / 50));"
FIXTURES = """
import os
open("small.txt", "w").write("a line\\n" * 10)
open("large.txt", "w").write(("x" * 59 + "\\n") * 2_000_000)
os.mkdir("crowded")
for number in range(50_000): os.mknod(f"crowded/{number}")
"""
VARIABLES = "globals().update({f'v{n}': list(range(n)) for n in range(2000)})"


def time_each(works: dict[str, Work], way: str, report: Report) -> None:
    for name, work in works.items():
        report.race({f"{way}: {name}": work}, 10, pause=0.02)


def tool_calls(box: Sandbox, full: Sandbox) -> dict[str, Work]:
    client, names = box.client, itertools.count()
    read, write = partial(box.call, "read_file"), partial(box.call, "write_file", path="written")

    def make_and_end(**options: str) -> None:
        box.server.sandbox(client, **options).close()

    return {
        "`tools/list`": partial(client.request, "tools/list"),
        "`resources/list`": partial(client.request, "resources/list"),
        "`run_script`, `1 + 1`": partial(box.run, "1 + 1"),
        "`run_script`, 100 KB of code": partial(box.run, "x = [" + "12345678, " * 10_000 + "]"),
        "`run_script`, a plot of 100 points": partial(box.run, PLOT.format(100)),
        "`run_script`, a plot of 100,000": partial(box.run, PLOT.format(10**5)),
        "`bash`, `true`": partial(box.bash, "true"),
        "`bash`, 20 MB of output": partial(box.bash, "head -c 20000000 large.txt"),
        "`read_file`, 10 lines": partial(read, path="small.txt"),
        "`read_file`, the end of 120 MB": partial(read, path="large.txt", offset=1_999_900),
        "`read_file`, a folder of 50,000": partial(read, path="crowded"),
        "`write_file`, 100 bytes": partial(write, content=text_of(100)),
        "`write_file`, 16 MiB": partial(write, content=text_of(16 * MIB)),
        "`mount_run`": lambda: box.call("mount_run", run=f"run-{next(names)}"),
        "`share_file`": partial(box.call, "share_file", path="small.txt"),
        "`interrupt`, idle": partial(box.call, "interrupt"),
        "`status`, all": partial(client.call, "status"),
        "`status`, few variables": partial(box.call, "status"),
        "`status`, 2,000 variables": partial(full.call, "status"),
        "`new_sandbox` and `end_sandbox`": make_and_end,
        "a fork of 2,000 variables, and its end": partial(make_and_end, fork_of=full.id),
    }


def commands(box: Sandbox, folder: Path) -> dict[str, Work]:
    def run(*lines: str) -> None:
        for line in lines:
            box.server.run_command(*line.replace("ID", box.id).split())

    simple = ("ls", "show ID", "run ID -c pass", "runs ls", "image ls", "token ls", "doctor")
    works: dict[str, Work] = {f"`{line}`": partial(run, line) for line in simple}
    for label, size in (("1 KB", 1000), ("256 MiB", 256 * MIB)):
        (folder / str(size)).write_bytes(os.urandom(size))
        works[f"`cp` in, {label}"] = partial(run, f"cp {folder}/{size} ID:{size}")
        works[f"`cp` out, {label}"] = partial(run, f"cp ID:{size} {folder}/copy")
    return works | {
        "`hibernate`, and a step that wakes it": partial(run, "hibernate ID", "run ID -c pass"),
        "`end` and `restore`": partial(run, "end ID", "restore ID"),
    }


def measure_tools(server: Sandkeep, client: Client, way: str, report: Report) -> None:
    box, full = server.sandbox(client), server.sandbox(client)
    box.run(FIXTURES)
    full.run(VARIABLES)
    server.settle()
    time_each(tool_calls(box, full), way, report)


def measure(bench: Bench, report: Report) -> None:
    runs = bench.new_folder()
    for number in range(20):
        (runs / f"run-{number}").mkdir()
    with bench.sandkeep(f"[[runs]]\npath = {json.dumps(str(runs))}") as server:
        measure_tools(server, server.stdio, "stdio", report)
        with server.serve() as client:
            measure_tools(server, client, "HTTP", report)
            time_each(commands(server.sandbox(), bench.new_folder()), "CLI", report)
