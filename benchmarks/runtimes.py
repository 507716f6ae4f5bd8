"""What gVisor costs, beside runc."""

import contextlib
from functools import partial

from report import Report
from starts import new_sandboxes
from subjects import Bench

RUNTIMES = ("runc", "runsc")
CALLS = {
    "Python call": ("run_script", {"code": "1 + 1"}),
    "Bash call": ("bash", {"command": "true"}),
    "write_file": ("write_file", {"path": "note", "content": "x"}),
    "read_file": ("read_file", {"path": "note"}),
}


def measure_first_answers(bench: Bench, report: Report, runtime: str) -> None:
    for label, spares in (("with a spare", "true"), ("with no spare", "false")):
        with bench.sandkeep(f'runtime = "{runtime}"\nspares = {spares}') as server:
            new_sandboxes(server, 1)[0].close()
            for _ in range(5):
                server.settle()
                with report.timing(f"First pandas answer, {label}: {runtime}"):
                    (sandbox,) = new_sandboxes(server, 1)
                sandbox.close()


def measure(bench: Bench, report: Report) -> None:
    for runtime in RUNTIMES:
        measure_first_answers(bench, report, runtime)
    with contextlib.ExitStack() as stack:
        sandboxes = {
            runtime: stack.enter_context(
                bench.sandkeep(f'runtime = "{runtime}"\nspares = false')
            ).sandbox()
            for runtime in RUNTIMES
        }
        for label, (tool, arguments) in CALLS.items():
            sides = {
                f"{label}: {runtime}": partial(sandbox.call, tool, **arguments)
                for runtime, sandbox in sandboxes.items()
            }
            # The pause lets the standby be forked, as it is while a model thinks.
            report.race(sides, 20, pause=0.25)
