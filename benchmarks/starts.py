"""From nothing to a first answer."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from clients import StdioClient
from peers import Ipykernel, filesystem_server
from report import Report, require_same
from subjects import RESULT_KEY, Bench, Sandbox, Sandkeep

QUESTION = "import pandas as pd\nprint(pd.Series([1, 2, 3]).sum())"
WITH_SETUP = """
[environments.prepared]
setup = "cp -r /usr/lib/python3/dist-packages/pandas /opt; echo READY=1 >> $SANDKEEP_ENV"
"""


def new_sandboxes(server: Sandkeep, count: int) -> list[Sandbox]:
    arguments = {"sandbox_id": "new", "code": QUESTION}
    client = server.stdio
    calls = [
        client.send("tools/call", name="run_script", arguments=arguments) for _ in range(count)
    ]
    results = list(map(client.receive, calls))
    require_same({result["content"][0]["text"][:2] for result in results}, {"6\n"})
    return [
        Sandbox(server, client, result["_meta"][RESULT_KEY]["sandbox_id"]) for result in results
    ]


def race_new_kernels(
    bench: Bench, server: Sandkeep, count: int, label: str, report: Report
) -> None:
    def new_kernel(_: int) -> Ipykernel:
        kernel = Ipykernel(bench.folder)
        require_same(kernel.run(QUESTION), "6")
        return kernel

    server.settle()
    with report.timing(f"{label}: sandkeep"):
        sandboxes = new_sandboxes(server, count)
    for sandbox in sandboxes:
        sandbox.close()
    server.settle()
    with report.timing(f"{label}: ipykernel"), ThreadPoolExecutor(count) as pool:
        kernels = list(pool.map(new_kernel, range(count)))
    for kernel in kernels:
        kernel.close()


def measure_first_answers(bench: Bench, report: Report) -> None:
    for label, config, count, rounds, target in (
        ("First pandas answer", "", 1, 11, 20),
        ("Ten first answers at once, no spare", "spares = false", 10, 3, 1),
    ):
        with bench.sandkeep(config) as server:
            new_sandboxes(server, 1)
            for _ in range(rounds):
                race_new_kernels(bench, server, count, label, report)
        report.at_least(
            f"{label}: speed over ipykernel", f"{label}: ipykernel", f"{label}: sandkeep", target
        )


def measure_cached_setup(bench: Bench, report: Report) -> None:
    names = {"default": "Cold start: no setup", "prepared": "Cold start: cached setup"}
    with bench.sandkeep(f"spares = false\n{WITH_SETUP}") as server:
        server.sandbox(environment="prepared").close()
        for _ in range(21):
            for environment, name in names.items():
                with report.timing(name):
                    sandbox = server.sandbox(environment=environment)
                    ready = sandbox.bash("echo [$READY]")
                require_same(ready, "[1]" if environment == "prepared" else "[]")
                sandbox.close()
    title = "Cold start to a first bash answer: time with a cached setup over none"
    report.at_most(title, names["prepared"], names["default"], 1.1)


def measure_first_reply(bench: Bench, report: Report) -> None:
    ours, theirs = "Start to first reply: sandkeep stdio", "Start to first reply: filesystem server"
    with bench.sandkeep() as server:
        for _ in range(21):
            with contextlib.ExitStack() as stack, report.timing(ours):
                stack.callback(StdioClient([*server.command, "stdio"]).close)
            with contextlib.ExitStack() as stack, report.timing(theirs):
                stack.callback(filesystem_server(bench.folder).close)
    report.at_least("Start to first reply: speed over the filesystem server", theirs, ours, 20)


def measure(bench: Bench, report: Report) -> None:
    measure_first_answers(bench, report)
    measure_cached_setup(bench, report)
    measure_first_reply(bench, report)
