"""The file tools, beside the official filesystem server."""

import contextlib
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from peers import filesystem_server
from report import Report, require
from subjects import Bench


def text_of(size: int) -> str:
    lines = (f'{n}\t{n * 7919 % 10007}\t"sample {n % 13}", as read\n' for n in range(size // 20))
    return "".join(lines)[:size]


def flush_time(folder: Path, content: bytes) -> float:
    """How much longer the disk takes to replace a file durably than to replace it at all."""

    def replace(name: str, flush: Callable[[int], None]) -> float:
        start = time.perf_counter()
        with (folder / "draft").open("wb", buffering=0) as draft:
            draft.write(content)
            flush(draft.fileno())
        (folder / "draft").replace(folder / name)
        directory = os.open(folder, os.O_RDONLY)
        flush(directory)
        os.close(directory)
        return 1000 * (time.perf_counter() - start)

    return replace("durable", os.fsync) - replace("plain", lambda _: None)


def measure(bench: Bench, report: Report) -> None:
    folder = bench.new_folder()
    with bench.sandkeep() as server, contextlib.closing(filesystem_server(folder)) as peer:
        sandbox = server.sandbox()
        server.settle()
        for label, size, count in (("Write 1 MiB", 2**20, 100), ("Write 4 KB", 4000, 500)):
            ours, theirs = f"{label}: sandkeep", f"{label}: filesystem server"
            flush, net = f"{label}: the disk's flush alone", f"{label}: sandkeep less the flush"
            content = text_of(size)
            sides = {
                ours: partial(sandbox.call, "write_file", path="table", content=content),
                theirs: partial(peer.call, "write_file", path=f"{folder}/table", content=content),
            }
            report.race(sides, count, burst=20)
            for _ in range(count):
                report.add(flush, flush_time(folder, content.encode()))
            report.add(net, report.median(ours) - report.median(flush))
            require(report.median(net) > 0, "the disk's flushes vary too much to be taken apart")
            report.at_least(
                f"{label}, flush apart: speed over the filesystem server", theirs, net, 2
            )

        ours, theirs = "Read 4 KB: sandkeep", "Read 4 KB: filesystem server"
        sides = {
            ours: partial(sandbox.call, "read_file", path="table"),
            theirs: partial(peer.call, "read_text_file", path=f"{folder}/table"),
        }
        report.race(sides, 500, burst=20)
        report.at_least("Read 4 KB: speed over the filesystem server", theirs, ours, 2)
