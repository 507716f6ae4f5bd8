"""What a call pays for reaching another replica than its sandbox's home."""

import contextlib
import json
import secrets
from collections.abc import Callable
from functools import partial

from clients import Client
from report import Report, require_same
from s3_server import free_ports
from subjects import Bench, Sandbox, Sandkeep

REPLICAS = 3
MIB = "x" * 2**20
CALLS: dict[str, tuple[Callable[[Sandbox], object], int, float]] = {
    "`print(1+1)`, back to back": (lambda box: require_same(box.run("print(1+1)"), "2"), 2000, 0),
    "`print(1+1)`, 50 ms apart": (lambda box: require_same(box.run("print(1+1)"), "2"), 200, 0.05),
    "Write 1 MiB": (lambda box: box.call("write_file", path="file", content=MIB), 100, 0),
}


def start_replicas(
    bench: Bench, stack: contextlib.ExitStack, count: int = REPLICAS
) -> list[tuple[Sandkeep, Client]]:
    """Only the last takes sandboxes."""
    addresses = [f"127.0.0.1:{port}" for port in free_ports(count)]
    token, key = bench.folder / "token", bench.folder / "key"
    for secret in (token, key):
        secret.write_text(secrets.token_hex(32))
    replicas: list[tuple[Sandkeep, Client]] = []
    for number, address in enumerate(addresses):
        config = (
            f'accounts.benchmark.token.file = "{token}"\nhttp.requests_per_second = 1e6\n'
            f"[cluster]\nreplicas = {json.dumps(addresses)}\nreplica = {number}\n"
            f'listen = "{address}"\nkey.file = "{key}"\nclosed = {list(range(count - 1))}'
        )
        server = stack.enter_context(bench.sandkeep(config))
        replicas.append((server, stack.enter_context(server.serve(token.read_text()))))
    return replicas


def measure(bench: Bench, report: Report) -> None:
    with contextlib.ExitStack() as stack:
        (_, elsewhere), _, (home, at_home) = start_replicas(bench, stack)
        near = home.sandbox(at_home)
        far = Sandbox(home, elsewhere, near.id)
        near.run("pass")
        home.settle()
        for label, (call, count, pause) in CALLS.items():
            direct, hopped = f"{label}: at the home", f"{label}: through another replica"
            report.race({direct: partial(call, near), hopped: partial(call, far)}, count, pause, 10)
            if label.startswith("`print"):
                added = report.median(hopped) - report.median(direct)
                report.limit(f"{label}: milliseconds that the hop adds", added, 1)
        report.race({f"List from {REPLICAS} replicas": partial(elsewhere.call, "status")}, 200)
