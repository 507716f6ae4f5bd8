"""What a user could run instead of sandkeep. Each runs bare."""

import contextlib
import json
import os
import queue
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

from clients import HttpClient, StdioClient
from jupyter_client.manager import KernelManager  # type: ignore[import-not-found]

PATIENCE_SECONDS = 1800
TYPESCRIPT = Path(__file__).resolve().parents[1] / "test/typescript"


class Ipykernel:
    """A new Jupyter kernel of this interpreter, outside any container."""

    def __init__(self, folder: Path) -> None:
        self._manager = KernelManager(transport="ipc", ip=str(folder / f"kernel-{id(self)}"))
        self._manager.start_kernel(
            cwd=folder, env={**os.environ, "IPYTHONDIR": str(folder / "ipython")}
        )
        self._client = self._manager.client()
        self._client.start_channels()
        # `wait_for_ready` would end with a pause of 0.2 s, which is no fault of the kernel's.
        while not self._is_heard():
            pass

    def _is_heard(self) -> bool:
        self._client.kernel_info()
        self._client.get_shell_msg(timeout=PATIENCE_SECONDS)
        try:
            self._client.get_iopub_msg(timeout=0.002)
        except queue.Empty:
            return False
        return True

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

    @property
    def pid(self) -> int:
        return int(self._manager.provisioner.pid)

    def start(self, code: str) -> None:
        self._client.execute(code)

    def interrupt(self) -> None:
        """Returns once the code that `start` began has ended."""
        self._manager.interrupt_kernel()
        self._client.get_shell_msg(timeout=PATIENCE_SECONDS)


def filesystem_server(folder: Path) -> StdioClient:
    program = TYPESCRIPT / "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"
    return StdioClient(["node", str(program), str(folder)])


@contextlib.contextmanager
def sdk_server(tools: object) -> Iterator[HttpClient]:
    """A server on the official TypeScript SDK that lists these tools."""
    command = ["node", str(TYPESCRIPT / "list-server.mjs"), json.dumps(tools)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield HttpClient(server.stdout.readline().strip())
        finally:
            server.kill()


@contextlib.contextmanager
def runc_container(folder: Path, root: Path) -> Iterator[list[str]]:
    """Yields the `runc exec` command for a container with runc's own defaults."""
    runc = ["runc", "--root", str(folder / "runc")]
    subprocess.run([*runc, "spec"], cwd=folder, check=True)
    spec = json.loads((folder / "config.json").read_text())
    spec["root"] = {"path": str(root), "readonly": True}
    spec["process"] |= {"args": ["sleep", "infinity"], "terminal": False}
    (folder / "config.json").write_text(json.dumps(spec))
    name = f"peer-{os.getpid()}"
    null = subprocess.DEVNULL
    subprocess.run([*runc, "run", "-d", name], cwd=folder, stdin=null, stdout=null, check=True)
    try:
        yield [*runc, "exec", name]
    finally:
        subprocess.run([*runc, "delete", "--force", name], check=True)


def bare_python(root: Path, data: Path, code: str) -> str:
    """Runs an image's own Python with no container, and `data` as its /runs."""
    inside = shlex.quote(str(root))
    script = (
        f"mount --bind {shlex.quote(str(data))} {inside}/runs && mount --rbind /dev {inside}/dev"
        f' && exec env -i /usr/sbin/chroot {inside} /usr/bin/python3 -B -c "$0"'
    )
    return subprocess.check_output(["unshare", "--mount", "sh", "-c", script, code], text=True)
