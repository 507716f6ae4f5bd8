#!/usr/bin/env python3
"""Usage: examples/analysis.py BINARY

Plays a chat app. One client analyses a small sequencing run in a sandbox and is then killed; a
second client takes up the same DataFrame by the sandbox's ID. Everything is made in a temporary
folder and removed afterwards. Exits with 1 if an answer is wrong.
"""

import base64
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import textwrap
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

RUN = "demo-run"
SAMPLES = {"liver": 36.0, "kidney": 35.0, "spleen": 27.0, "lung": 34.0}  # Mean quality of each.
READS_PER_SAMPLE = 2500
TOOLS_WITHOUT_SANDBOX = {"find_tools", "recall", "new_sandbox"}

QUALITY_MODULE = """\
def percent_q30(reads):
    return (reads.quality >= 30).groupby(reads["sample"]).mean().mul(100).round(1)
"""


class ExampleError(Exception):
    """The server did not answer as it should."""


@dataclass
class Result:
    text: str
    images: list[bytes]
    facts: dict[str, Any]


class Chat:
    """An MCP client: one `sandkeep stdio` process, and a line of JSON for each message."""

    def __init__(self, sandkeep: list[str], sandbox_id: str = "new") -> None:
        self.sandbox_id = sandbox_id
        self._last_id = 0
        self._process = subprocess.Popen(
            [*sandkeep, "stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )
        self._request(
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": "example", "version": "1"},
        )
        self._send({"method": "notifications/initialized"})

    def call(self, tool: str, /, *, expect: str = "ok", **arguments: str | int) -> Result:
        """Call a tool in this chat's sandbox, and show both sides."""
        show_call(tool, arguments)
        result = self._call(tool, arguments)
        while result.facts["status"] == "running" and expect != "running":
            waiting = {"step": result.facts["step"], "wait": 45} if "step" in result.facts else {}
            result = self._call("status", waiting) if waiting else self._call(tool, arguments)
        show_result(result)
        check(f"the status of {tool}", result.facts["status"], expect, quietly=True)
        return result

    def python(self, code: str, *, expect: str = "ok") -> Result:
        return self.call("run_script", code=textwrap.dedent(code).strip(), expect=expect)

    def kill(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _call(self, tool: str, arguments: dict[str, Any]) -> Result:
        if tool not in TOOLS_WITHOUT_SANDBOX:
            arguments = {"sandbox_id": self.sandbox_id, **arguments}
        reply = self._request("tools/call", name=tool, arguments=arguments)
        text, *images = reply["content"]
        facts = reply["_meta"]["dev.sandkeep/result"]
        self.sandbox_id = facts.get("sandbox_id", self.sandbox_id)
        return Result(text["text"], [base64.b64decode(image["data"]) for image in images], facts)

    def _send(self, message: dict[str, Any]) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)

    def _request(self, method: str, **params: Any) -> Any:
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": params})
        for line in self._process.stdout or ():
            message = json.loads(line)
            if "error" in message:
                raise ExampleError(message["error"]["message"])
            if message.get("id") == self._last_id:
                return message["result"]
        raise ExampleError("the server closed the connection")


def first_chat(chat: Chat, repository: str, answers: dict[str, float]) -> None:
    heading("Mount the run. Nothing is copied.")
    chat.call("mount_run", run=RUN)

    heading("Load it once")
    chat.python(f"""
        import pandas as pd
        reads = pd.read_csv("/runs/{RUN}/reads.csv")
        reads.head(3)
    """)

    heading("Fetch the lab's code, and use it")
    chat.call("clone_repo", url=repository)
    result = chat.python("""
        from lab.quality import percent_q30
        q30 = percent_q30(reads)
        print(q30.to_json())
    """)
    check("the share of good reads", json.loads(result.text.splitlines()[0]), answers)

    heading("Plot it")
    result = chat.python("""
        import matplotlib.pyplot as plt
        q30.plot.bar(ylabel="% of reads at Q30 or better", rot=0)
        plt.show()
    """)
    check("the number of images", len(result.images), 1)

    heading("Start a loop that never ends, and interrupt it")
    chat.python("import time\nwhile True: time.sleep(1)", expect="running")
    chat.call("interrupt", expect="interrupted")


def second_chat(chat: Chat, answers: dict[str, float]) -> None:
    heading(f"A new client resumes with only the ID, {chat.sandbox_id}")
    chat.call("status")
    result = chat.python("print(len(reads), q30.idxmin())")
    rows, worst = result.text.split()[:2]
    check("the number of reads", int(rows), READS_PER_SAMPLE * len(SAMPLES))
    check("the worst sample", worst, min(answers, key=answers.__getitem__))


def make_run(folder: Path) -> dict[str, float]:
    """Write a made-up run, and return the percentage of good reads in each sample."""
    generator = random.Random(1)
    lines, answers = ["sample,length,quality"], {}
    for sample, mean in sorted(SAMPLES.items()):
        qualities = [round(generator.gauss(mean, 4)) for _ in range(READS_PER_SAMPLE)]
        lines += [f"{sample},{generator.randint(140, 151)},{quality}" for quality in qualities]
        answers[sample] = round(100 * sum(q >= 30 for q in qualities) / len(qualities), 1)
    folder.mkdir(parents=True)
    (folder / "reads.csv").write_text("\n".join(lines) + "\n")
    (folder / "RunParameters.json").write_text(json.dumps({"RunName": RUN}))
    return answers


@contextlib.contextmanager
def git_server(folder: Path) -> Iterator[str]:
    """Serve a repository with `quality.py` on loopback, and yield its HOST:PORT."""

    def git(*arguments: str, stdin: bytes = b"") -> bytes:
        identity = ["-c", "user.name=Example", "-c", "user.email=example@example.org"]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, input=stdin, cwd=folder, env=environment)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            refs = git("upload-pack", "--stateless-rpc", "--advertise-refs", ".")
            self.reply("advertisement", b"001e# service=git-upload-pack\n0000" + refs)

        def do_POST(self) -> None:
            wishes = self.rfile.read(int(self.headers["Content-Length"]))
            self.reply("result", git("upload-pack", "--stateless-rpc", ".", stdin=wishes))

        def reply(self, kind: str, body: bytes) -> None:
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    folder.mkdir()
    (folder / "quality.py").write_text(QUALITY_MODULE)
    git("init", "--quiet", "--initial-branch=main")
    git("add", ".")
    git("commit", "--quiet", "--message=Add percent_q30")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def styled(text: str, code: int) -> str:
    return f"\033[{code}m{text}\033[0m" if sys.stdout.isatty() else text


def heading(text: str) -> None:
    print(f"\n{styled(text, 1)}", flush=True)


def show_call(tool: str, arguments: dict[str, str | int]) -> None:
    brief = [f"{name}={value!r}" for name, value in arguments.items() if name != "code"]
    lines = [" ".join([tool, *brief]), *str(arguments.get("code", "")).splitlines()]
    print(styled("  > " + "\n  >   ".join(lines), 36), flush=True)


def show_result(result: Result) -> None:
    images = [f"(an image of {len(image):,} bytes)" for image in result.images]
    print(textwrap.indent("\n".join([*images, result.text]), "    "), flush=True)


def check(what: str, got: object, expected: object, *, quietly: bool = False) -> None:
    if got != expected:
        raise ExampleError(f"{what} is {got!r}, and should be {expected!r}")
    if not quietly:
        print(styled(f"  Checked: {what} is right.", 32), flush=True)


def remove_folder(folder: Path) -> None:
    # An overlay file system leaves a folder that even its owner may not enter.
    subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)
    subprocess.run(["rm", "-rf", folder], check=False)


def main(binary: str) -> None:
    with contextlib.ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(prefix="sandkeep-example-", dir="/var/tmp"))
        cleanup.callback(remove_folder, folder)
        answers = make_run(folder / "runs" / RUN)
        git_host = cleanup.enter_context(git_server(folder / "lab"))
        (folder / "config.toml").write_text(
            textwrap.dedent(f"""
                state_dir = "state"
                inline_wait = "2s"
                runs = [{{ path = "runs" }}]
                git.hosts = ["{git_host}"]
            """)
        )
        sandkeep = [binary, "--config", str(folder / "config.toml")]
        cleanup.callback(subprocess.run, [*sandkeep, "stop", "--force"], stdout=subprocess.DEVNULL)

        first = Chat(sandkeep)
        cleanup.callback(first.kill)
        first_chat(first, f"http://{git_host}/lab.git", answers)
        heading("Kill the client")
        first.kill()

        second = Chat(sandkeep, first.sandbox_id)
        cleanup.callback(second.kill)
        second_chat(second, answers)
    heading("The analysis outlived its client, and every answer is right.")


def run(example: Callable[[str], None], usage: str | None) -> None:
    if len(sys.argv) != 2:
        sys.exit(usage)
    try:
        example(sys.argv[1])
    except (ExampleError, OSError) as error:
        sys.exit(f"The example failed: {error}\n`{sys.argv[1]} doctor` checks this host.")


if __name__ == "__main__":
    run(main, __doc__)
