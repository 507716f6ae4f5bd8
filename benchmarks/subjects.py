"""The two things that are measured, each driven from outside as a client would drive it."""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_client.manager import KernelManager  # type: ignore[import-not-found]

PATIENCE_SECONDS = 1800


class Sandkeep:
    """A daemon of its own, one MCP connection to it, and its command line."""

    def __init__(self, binary: Path, folder: Path, *, exact: bool) -> None:
        self.folder = folder
        self._state = folder / "state"
        folder.mkdir()
        config = folder / "config.toml"
        # A background snapshot would leave `hibernate` nothing to write.
        config.write_text(
            f"state_dir = {json.dumps(str(self._state))}\n"
            f"exact_hibernation = {json.dumps(exact)}\n"
            f'snapshot_after = "1h"\ngrace = "1ms"\ninline_wait = "{PATIENCE_SECONDS}s"\n'
        )
        self._command = [str(binary), "--config", str(config)]
        self._server = subprocess.Popen(
            [*self._command, "stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._last_id = 0
        client = {"name": "benchmark", "version": "1"}
        self._request(
            "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client
        )
        self._send({"method": "notifications/initialized"})

    def close(self) -> None:
        self._server.communicate()
        self.cli("stop", "--force")

    def cli(self, *arguments: str) -> Any:
        command = [*self._command, *arguments, "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def call(self, tool: str, **arguments: str) -> tuple[str, dict[str, Any]]:
        """The text and the facts of a call that must succeed and lose nothing."""
        result = self._request("tools/call", name=tool, arguments=arguments)
        text, facts = result["content"][0]["text"], result["_meta"]["dev.sandkeep/result"]
        if facts["status"] != "ok" or facts.get("lost"):
            raise RuntimeError(f"{tool} failed: {text}")
        return text, facts

    @contextlib.contextmanager
    def sandbox(self) -> Iterator["Sandbox"]:
        name = self.call("new_sandbox")[1]["sandbox_id"]
        yield Sandbox(self, name, self._state / "sandboxes" / name)
        self.cli("end", name)

    def _send(self, message: dict[str, Any]) -> None:
        assert self._server.stdin
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._server.stdin, flush=True)

    def _request(self, method: str, **parameters: Any) -> Any:
        assert self._server.stdout
        self._last_id += 1
        self._send({"id": self._last_id, "method": method, "params": parameters})
        for line in self._server.stdout:
            message = json.loads(line)
            if message.get("id") != self._last_id:
                continue
            if "error" in message:
                raise RuntimeError(f"{method} failed: {message['error']}")
            return message["result"]
        raise RuntimeError("sandkeep closed the connection")


class Sandbox:
    def __init__(self, server: Sandkeep, name: str, home: Path) -> None:
        self._server = server
        self._name = name
        self._home = home

    def run(self, code: str) -> str:
        """The first line of the reply."""
        text, _ = self._server.call("run_script", sandbox_id=self._name, code=code)
        return text.partition("\n")[0]

    def hibernate(self, expected_way: str) -> None:
        way = self._server.cli("hibernate", self._name)["way"]
        if way != expected_way:
            raise RuntimeError(f"the sandbox hibernated the {way} way, not the {expected_way} way")

    def saved_files(self) -> list[Path]:
        files = [*self._home.glob("snapshots/*"), *self._home.glob("checkpoint/*")]
        if not files:
            raise RuntimeError(f"nothing is saved in {self._home}")
        return files

    def processes(self) -> "Processes":
        text, _ = self._server.call(
            "bash", sandbox_id=self._name, command="readlink /proc/self/ns/pid"
        )
        return Processes(text.partition("\n")[0])


class Processes:
    """The members of a PID namespace, as the host sees them."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace

    def pids(self) -> list[int]:
        members = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{name}/ns/pid") == self._namespace:
                    members.append(int(name))
        return members

    def memory(self) -> int:
        """Resident bytes, with mapped files, and with each shared page counted once."""
        # Shares change when a process starts or ends, so a sum that spans that is taken again.
        while True:
            members = self.pids()
            total = sum(map(_proportional_size, members))
            if members == self.pids():
                return total

    @contextlib.contextmanager
    def survivors(self) -> Iterator[list[int]]:
        """Fills a list with the present members that outlive the block."""
        members = self.pids()
        if not members:
            raise RuntimeError("the sandbox's processes cannot be seen")
        left: list[int] = []
        yield left
        left += [pid for pid in members if _proportional_size(pid) > 0]


def _proportional_size(pid: int) -> int:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1]) * 1024
    return 0


class Ipykernel:
    """A new Jupyter kernel of this interpreter, outside any container."""

    def __init__(self, folder: Path) -> None:
        self._manager = KernelManager(transport="ipc", ip=str(folder / "kernel"))
        self._manager.start_kernel(
            cwd=folder, env={**os.environ, "IPYTHONDIR": str(folder / "ipython")}
        )
        self._client = self._manager.client()
        self._client.start_channels()
        self._client.wait_for_ready(timeout=PATIENCE_SECONDS)

    def close(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)

    def run(self, code: str) -> str:
        """The first line that the code printed."""
        printed: list[str] = []
        reply = self._client.execute_interactive(
            code,
            timeout=PATIENCE_SECONDS,
            output_hook=lambda message: printed.append(message["content"].get("text", "")),
        )["content"]
        if reply["status"] != "ok":
            raise RuntimeError(f"ipykernel failed: {reply['ename']}: {reply['evalue']}")
        return "".join(printed).partition("\n")[0]
