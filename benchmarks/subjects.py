"""sandkeep, driven from outside as a client would drive it."""

import contextlib
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clients import Client, HttpClient, StdioClient
from processes import Processes
from report import require, require_same

RESULT_KEY = "dev.sandkeep/result"


@dataclass(frozen=True)
class Bench:
    """What every suite is given."""

    binary: Path
    folder: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    @contextlib.contextmanager
    def sandkeep(self, config: str = "") -> Iterator["Sandkeep"]:
        with contextlib.closing(Sandkeep(self.binary, self.new_folder(), config)) as server:
            yield server


class Sandkeep:
    """A daemon of its own, one MCP connection to it, and its command line."""

    def __init__(self, binary: Path, folder: Path, config: str) -> None:
        self.folder = folder
        self.state = folder / "state"
        settings = f'state_dir = {json.dumps(str(self.state))}\ninline_wait = "30m"\n{config}'
        (folder / "config.toml").write_text(settings)
        self.command = [str(binary), "--config", str(folder / "config.toml")]
        self.stdio = StdioClient([*self.command, "stdio"])

    def close(self) -> None:
        self.stdio.close()
        self.cli("stop", "--force")

    def cli(self, *arguments: str) -> Any:
        return json.loads(self.run_command(*arguments, "--json"))

    def run_command(self, *arguments: str) -> bytes:
        return subprocess.check_output([*self.command, *arguments], stdin=subprocess.DEVNULL)

    def sandbox(self, client: Client | None = None, **options: str) -> "Sandbox":
        client = client or self.stdio
        made = client.call("new_sandbox", **options)
        return Sandbox(self, client, made["_meta"][RESULT_KEY]["sandbox_id"])

    @contextlib.contextmanager
    def serve(self, token: str = "") -> Iterator[HttpClient]:
        command = [*self.command, "serve", "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                banner = ""
                while "Bearer" not in banner:
                    banner += server.stdout.readline()
                    require(server.poll() is None, "sandkeep serve has ended")
                (address,) = re.findall(r"listening on http://([^\s/]+)", banner)
                yield HttpClient(address, token or re.findall(r"Token +(\S+)", banner)[0])
            finally:
                server.terminate()

    def daemon_pid(self) -> int:
        return int((self.state / "daemon.pid").read_text())

    def image_root(self) -> Path:
        return Path("/var/lib/sandkeep/images/default/rootfs").resolve(strict=True)

    def settle(self) -> None:
        """Waits up to 10 s for the machine to be at rest, as it is once the spares are ready."""
        for _ in range(40):
            before = _idle_share()
            time.sleep(0.25)
            idle, total = (now - then for now, then in zip(_idle_share(), before, strict=True))
            if idle >= 0.9 * total:
                return


def _idle_share() -> tuple[int, int]:
    ticks = list(map(int, Path("/proc/stat").read_text().partition("\n")[0].split()[1:9]))
    return ticks[3], sum(ticks)


@dataclass(frozen=True)
class Sandbox:
    server: Sandkeep
    client: Client
    id: str

    def call(self, tool: str, **arguments: Any) -> str:
        """The first line of the reply to a call that must succeed and lose nothing."""
        result = self.client.call(tool, sandbox_id=self.id, **arguments)
        require(not result["_meta"][RESULT_KEY].get("lost"), f"{tool} lost variables")
        return str(result["content"][0]["text"]).partition("\n")[0]

    def run(self, code: str) -> str:
        return self.call("run_script", code=code)

    def bash(self, command: str) -> str:
        return self.call("bash", command=command)

    def close(self) -> None:
        self.call("end_sandbox")

    def hibernate(self, expected_way: str) -> None:
        require_same(self.server.cli("hibernate", self.id)["way"], expected_way)

    def saved_files(self) -> list[Path]:
        home = self.server.state / "sandboxes" / self.id
        files = [*home.glob("snapshots/*"), *home.glob("checkpoint/*")]
        require(bool(files), f"nothing is saved in {home}")
        return files

    def processes(self) -> Processes:
        return Processes(self.bash("readlink /proc/self/ns/pid"))
