#!/usr/bin/env python3
"""Usage: examples/investigation.py BINARY

Plays an on-call agent. A service's logs lie behind the official filesystem MCP server, which is a
connector. The agent finds the release that broke the service while almost none of the data reaches
it. Everything is made in a temporary folder and removed afterwards. Exits with 1 if an answer is
wrong. Needs Node, and `npm ci` in test/typescript; scripts/test installs both.
"""

import contextlib
import json
import random
import subprocess
import tempfile
from pathlib import Path

from analysis import Chat, ExampleError, check, heading, remove_folder, run

PACKAGES = Path(__file__).resolve().parents[1] / "test/typescript/node_modules"
FILESYSTEM_SERVER = PACKAGES / "@modelcontextprotocol/server-filesystem/dist/index.js"
SERVICES = ["cart", "checkout", "search"]
BAD_SERVICE, BAD_RELEASE = "checkout", 2


def investigate(chat: Chat, logs: Path, failures: int) -> None:
    heading("Find a tool")
    results = [chat.call("find_tools", query="logs.read_text_file")]

    heading("A small result comes back as it is")
    arguments = json.dumps({"path": str(logs)})
    results.append(chat.call("call_tool", tool="logs.list_directory", arguments=arguments))
    check("the sandbox", chat.sandbox_id, "new", quietly=True)

    heading("A large one goes to the sandbox")
    arguments = json.dumps({"path": "requests.csv"})
    results.append(chat.call("call_tool", tool="logs.read_text_file", arguments=arguments))

    heading("A script reads it, and joins it with what it fetches itself")
    results.append(
        chat.python(f"""
            import pandas as pd, sandkeep
            requests = pd.read_csv("{results[-1].facts["output_path"]}")
            releases = sandkeep.call_tool("logs.read_text_file", path="releases.json").json()
            joined = pd.merge_asof(requests, pd.DataFrame(releases), on="second", by="service")
            errors = joined[joined.status >= 500].value_counts(["service", "version"])
            print(*errors.idxmax(), errors.max())
        """)
    )
    finding = results[-1].text.splitlines()[0]
    check("the release at fault", finding, f"{BAD_SERVICE} v{BAD_RELEASE} {failures}")

    seen = sum(len(result.text.encode()) for result in results)
    produced = sum(file.stat().st_size for file in logs.iterdir())
    heading(f"The model saw {seen:,} of {produced:,} bytes: {seen / produced:.2%}")
    check("a share under 2%", seen < 0.02 * produced, True, quietly=True)

    heading("The finding is stored, and a later sandbox starts with it")
    service, version, count = finding.split()
    note = f"Release {version} of {service} failed {count} requests."
    chat.call("remember", text=note, scope="organization")
    later = chat.call("new_sandbox", name=f"{service} errors")
    recalled = chat.call("recall", query=f"Why did {service} fail?")
    check("the finding in both", note in later.text and note in recalled.text, True, quietly=True)


def make_logs(folder: Path) -> int:
    """Write four made-up hours with a release in each, and return the bad one's failures."""
    generator = random.Random(1)
    lines, failures = ["second,service,status,ms"], 0
    for second in range(4 * 3600):
        for service in SERVICES:
            broken = (service, second // 3600) == (BAD_SERVICE, BAD_RELEASE)
            failed = generator.random() < (0.2 if broken else 0.002)
            failures += broken and failed
            lines.append(f"{second},{service},{503 if failed else 200},{generator.randint(5, 90)}")
    releases = [
        {"second": hour * 3600, "service": service, "version": f"v{hour}"}
        for hour in range(4)
        for service in SERVICES
    ]
    folder.mkdir()
    (folder / "requests.csv").write_text("\n".join(lines) + "\n")
    (folder / "releases.json").write_text(json.dumps(releases))
    return failures


def main(binary: str) -> None:
    if not FILESYSTEM_SERVER.exists():
        raise ExampleError(f"there is no filesystem server; run `npm ci` in {PACKAGES.parent}")
    with contextlib.ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="sandkeep-example-", dir="/var/tmp"))
        cleanup.callback(remove_folder, folder)
        failures = make_logs(folder / "logs")
        command = json.dumps(["node", str(FILESYSTEM_SERVER), "logs"])
        (folder / "config.toml").write_text(
            f'state_dir = "state"\nenvironments.default.network = "none"\n'
            f"connectors.logs.command = {command}\n"
        )
        sandkeep = [binary, "--config", str(folder / "config.toml")]
        cleanup.callback(subprocess.run, [*sandkeep, "stop", "--force"], stdout=subprocess.DEVNULL)
        chat = Chat(sandkeep)
        cleanup.callback(chat.kill)
        investigate(chat, folder / "logs", failures)
    heading("The data stayed in the sandbox, and every answer is right.")


if __name__ == "__main__":
    run(main, __doc__)
