"""Mounting a large run beside a small one, from a folder and from a bucket."""

import contextlib
from pathlib import Path

from report import Report, require, require_same
from s3_server import S3Server
from subjects import Bench, Sandkeep

FILE_BYTES = 10 * 2**20
FILES = {"10MiB": 1, "10GiB": 1024}


def make_runs(folder: Path) -> None:
    """Bases2Fastq's layout, with sparse files."""
    for run, count in FILES.items():
        for number in range(count):
            sample = folder / run / f"Samples/S{number // 2}"
            sample.mkdir(parents=True, exist_ok=True)
            with (sample / f"S{number // 2}_R{number % 2 + 1}.fastq.gz").open("wb") as reads:
                reads.truncate(FILE_BYTES)
        (folder / run / "RunStats.json").write_text("{}")


def race_mounts(server: Sandkeep, place: str, report: Report) -> None:
    server.settle()
    for _ in range(11):
        for run in FILES:
            sandbox = server.sandbox()
            sandbox.bash("true")
            with report.timing(f"Mount {run} from {place}"):
                reply = sandbox.call("mount_run", run=run)
            require(reply.startswith(f"Mounted read-only at /runs/{run}"), reply)
            size = sandbox.bash(f"wc -c < /runs/{run}/Samples/S0/S0_R1.fastq.gz")
            require_same(size, str(FILE_BYTES))
            sandbox.close()
    large, small = f"Mount 10GiB from {place}", f"Mount 10MiB from {place}"
    report.at_most(f"Mount from {place}: time for 10 GiB over 10 MiB", large, small, 2)


def measure(bench: Bench, report: Report) -> None:
    runs = bench.new_folder()
    make_runs(runs)
    with bench.sandkeep(f'spares = false\n[[runs]]\npath = "{runs}"') as server:
        race_mounts(server, "a folder", report)
    with contextlib.closing(S3Server(bench.new_folder())) as s3:
        s3.rclone("copy", "--ignore-checksum", "--s3-disable-checksum", runs, ":s3:lab/runs")
        with bench.sandkeep("spares = false" + s3.entry("s3://lab/runs")) as server:
            race_mounts(server, "a bucket", report)
