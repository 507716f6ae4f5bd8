"""The calls that an analysis makes hundreds of."""

import contextlib
import subprocess
import time
from functools import partial

from peers import Ipykernel, runc_container
from report import Report, require_same
from subjects import RESULT_KEY, Bench, Sandbox

LOAD = "import pandas as pd; frame = pd.DataFrame({'a': range(1000)})"
MANY_LINES = "for number in range(200_000): print(number)"
LOOP = "while True: pass"


def expect(runner: Sandbox | Ipykernel, code: str, first_line: str) -> None:
    require_same(runner.run(code), first_line)


def measure_python(sandbox: Sandbox, kernel: Ipykernel, report: Report) -> None:
    for label, code, line, count, pause, burst, target in (
        ("`print(1+1)`, 50 ms apart", "print(1+1)", "2", 100, 0.05, 10, 2),
        ("`print(1+1)`, back to back", "print(1+1)", "2", 500, 0, 50, 0.8),
        ("Print 200,000 lines", MANY_LINES, "0", 7, 0.05, 1, 2),
    ):
        ours, theirs = f"{label}: sandkeep", f"{label}: ipykernel"
        sides = {ours: partial(expect, sandbox, code, line)}
        report.race(sides | {theirs: partial(expect, kernel, code, line)}, count, pause, burst)
        report.at_least(f"{label}: speed over ipykernel", theirs, ours, target)


def measure_interrupt(sandbox: Sandbox, kernel: Ipykernel, report: Report) -> None:
    ours, theirs = "Interrupt a loop: sandkeep", "Interrupt a loop: ipykernel"
    client = sandbox.server.stdio
    for _ in range(31):
        arguments = {"sandbox_id": sandbox.id, "code": LOOP}
        loop = client.send("tools/call", name="run_script", arguments=arguments)
        time.sleep(0.1)
        with report.timing(ours):
            sandbox.call("interrupt")
            require_same(client.receive(loop)["_meta"][RESULT_KEY]["status"], "interrupted")
        kernel.start(LOOP)
        time.sleep(0.1)
        with report.timing(theirs):
            kernel.interrupt()
        time.sleep(0.02)  # It drops what is sent just after an error.
    report.at_least("Interrupt a loop: speed over ipykernel", theirs, ours, 2)


def measure_bash(bench: Bench, sandbox: Sandbox, report: Report) -> None:
    ours, theirs = "`echo hi`: sandkeep", "`echo hi`: runc exec"
    with runc_container(bench.new_folder(), sandbox.server.image_root()) as runc_exec:
        command = [*runc_exec, "bash", "-c", "echo hi"]
        sides = {
            ours: lambda: require_same(sandbox.bash("echo hi"), "hi"),
            theirs: lambda: require_same(subprocess.check_output(command), b"hi\n"),
        }
        report.race(sides, 100, 0.05, 10)
    report.at_least("`echo hi`: speed over runc exec", theirs, ours, 5)


def measure(bench: Bench, report: Report) -> None:
    with bench.sandkeep() as server, contextlib.closing(Ipykernel(bench.folder)) as kernel:
        sandbox = server.sandbox()
        sandbox.run(LOAD)
        kernel.run(LOAD)
        server.settle()
        measure_python(sandbox, kernel, report)
        measure_interrupt(sandbox, kernel, report)
        measure_bash(bench, sandbox, report)
