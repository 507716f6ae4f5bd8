"""What a sandbox holds of each resource, and what more replicas cost. docs/sizing.md uses these."""

import contextlib
import os
import subprocess
import time
from functools import partial
from pathlib import Path

from hop import start_replicas
from report import Report, require
from s3_server import S3Server
from scale import LOAD, resident_memory
from subjects import Bench, Sandbox, Sandkeep

MIB = 2**20
AWAKE = 20
REST_SECONDS = 10


def count_in(process: int, folder: str) -> int:
    return len(os.listdir(f"/proc/{process}/{folder}"))


def processor_share(processes: list[int]) -> float:
    """The thousandths of a core that the processes use over the next seconds."""

    def nanoseconds() -> int:
        threads = (file for each in processes for file in Path(f"/proc/{each}/task").iterdir())
        return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)

    before = nanoseconds()
    time.sleep(REST_SECONDS)
    return (nanoseconds() - before) / REST_SECONDS / 1e6


def daemon_use(server: Sandkeep) -> dict[str, float]:
    daemon = server.daemon_pid()
    return {
        "CPU (millicores)": processor_share([daemon]),
        "descriptors": count_in(daemon, "fd"),
        "threads": count_in(daemon, "task"),
        "memory (MiB)": resident_memory(daemon),
    }


def charged_memory(process: int) -> int:
    """What the process's cgroup counts against a limit, with the kernel's memory and file cache."""
    lines = Path(f"/proc/{process}/cgroup").read_text().splitlines()
    groups = dict(line.split(":", 2)[1:] for line in lines)
    if "memory" in groups:
        return int(
            Path(f"/sys/fs/cgroup/memory{groups['memory']}/memory.usage_in_bytes").read_text()
        )
    return int(Path(f"/sys/fs/cgroup{groups['']}/memory.current").read_text())


def load(server: Sandkeep, count: int) -> list[Sandbox]:
    sandboxes = [server.sandbox() for _ in range(count)]
    for sandbox in sandboxes:
        sandbox.run(f"{LOAD}; frame.to_csv('/outputs/frame.csv')")
    return sandboxes


def measure_awake(bench: Bench, report: Report) -> None:
    with bench.sandkeep("spares = false\nexact_hibernation = false") as server:
        load(server, 1)
        time.sleep(REST_SECONDS)
        before = daemon_use(server)
        namespaces = [sandbox.processes() for sandbox in load(server, AWAKE)]
        time.sleep(REST_SECONDS)  # For the background snapshots.
        groups = [namespace.pids() for namespace in namespaces]
        for name, after in daemon_use(server).items():
            report.add(
                f"For each awake sandbox, the daemon's {name}", (after - before[name]) / AWAKE
            )
        everyone = [process for group in groups for process in group]
        report.add("An idle sandbox's CPU (millicores)", processor_share(everyone) / AWAKE)
        for group in groups:
            report.add("An idle sandbox's threads", sum(count_in(each, "task") for each in group))
            report.add("An idle sandbox's cgroup (MiB)", charged_memory(group[0]) / MIB)


def disk_use(server: Sandkeep, sandbox: Sandbox, unit: str) -> int:
    folders = [server.state / part / sandbox.id for part in ("sandboxes", "outputs")]
    usage = subprocess.check_output(["du", "--summarize", "--total", unit, *folders])
    return int(usage.splitlines()[-1].split()[0])


def measure_disk(bench: Bench, report: Report) -> None:
    for way, exact in ("snapshot", "false"), ("exact", "true"):
        with bench.sandkeep(f"spares = false\nexact_hibernation = {exact}") as server:
            for sandbox in load(server, 3):
                sandbox.hibernate(way)
                for name, unit in ("disk (KiB)", "-k"), ("inodes", "--inodes"):
                    report.add(f"Hibernated, {way}: {name}", disk_use(server, sandbox, unit))


def measure_bucket(bench: Bench, report: Report) -> None:
    with contextlib.closing(S3Server(bench.new_folder())) as s3:
        backup = s3.entry("s3://lab/copies").replace("[[runs]]", "[backup]") + "images = false"
        with bench.sandkeep(f"spares = false\n{backup}") as server:
            sandboxes = load(server, 5)
            for sandbox in sandboxes:
                sandbox.hibernate("exact")
            server.cli("backup")
            copies = bench.new_folder()
            s3.rclone("copy", ":s3:lab/copies/0/archives", copies)
    for sandbox in sandboxes:
        sizes = [archive.stat().st_size for archive in copies.glob(f"{sandbox.id}.*")]
        require(bool(sizes), "a sandbox was not copied")
        report.add("A sandbox in the bucket (objects)", len(sizes))
        report.add("A sandbox in the bucket (KiB)", sum(sizes) / 1024)


def measure_fan_out(bench: Bench, report: Report) -> None:
    # All share this machine, and their idle work together grows with the square of their number.
    for count in (2, 4, 8):
        with contextlib.ExitStack() as stack:
            replicas = start_replicas(bench, stack, count)
            _, client = replicas[-1]  # The server closes a connection that stays unused.
            report.race({f"`status` among {count} replicas": partial(client.call, "status")}, 100)
            share = processor_share([server.daemon_pid() for server, _ in replicas]) / count
            report.add(f"An idle daemon among {count} replicas (millicores)", share)


def measure(bench: Bench, report: Report) -> None:
    measure_awake(bench, report)
    measure_disk(bench, report)
    measure_bucket(bench, report)
    measure_fan_out(bench, report)
