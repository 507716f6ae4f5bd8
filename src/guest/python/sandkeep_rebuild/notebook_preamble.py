# Stands in for what the sandbox did around the steps. Run this cell first.
import base64
import importlib.metadata
import os
import pathlib
import subprocess
import sys
import tempfile

import IPython


class _Sandbox:
    def __init__(self) -> None:
        self.export = pathlib.Path("sandkeep-export").resolve()
        if os.path.isdir("/workspace"):
            os.chdir("/workspace")
        self.workspace = pathlib.Path.cwd()
        self.directory, self.variables = str(self.workspace), dict(os.environ)

    def bash_step(self, _: str, cell: str) -> None:
        """Run bash in the directory, and with the variables, that the last such cell left."""
        with tempfile.NamedTemporaryFile() as state, tempfile.TemporaryFile() as output:
            keep = f'{{ printf "%s\\0" "$PWD"; /usr/bin/env -0; }} >|{state.name}'
            done = subprocess.run(
                ["bash", "-c", f"trap '{keep}' EXIT; eval \"$(cat)\"", "bash"],
                input=cell.encode(),
                stdout=output,
                stderr=output,
                cwd=self.directory if os.path.isdir(self.directory) else self.workspace,
                env=self.variables,
                check=False,
            )
            output.seek(0)
            print(output.read().decode(errors="replace"), end="")
            if entries := os.fsdecode(state.read()).split("\0")[:-1]:
                self.directory = entries[0]
                self.variables = dict(entry.partition("=")[::2] for entry in entries[1:])
        importlib.invalidate_caches()
        if done.returncode:
            raise ChildProcessError(f"exit code {done.returncode}")

    def write_file(
        self, path: str, content: str | bytes, append: bool = False, executable: bool = False
    ) -> None:
        target = self._place(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("ab" if append else "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        if executable:
            target.chmod(0o755)

    def decode(self, text: str) -> bytes:
        return base64.b64decode(text)

    def kept(self, name: str) -> bytes:
        return (self.export / name).read_bytes()

    def mount_run(self, name: str) -> None:
        if not os.path.isdir(f"/runs/{name}"):
            raise FileNotFoundError(f"mount or link the run {name} at /runs/{name}")

    def clone_repo(self, url: str, path: str, commit: str) -> None:
        git = ["git", "-C", str(self._place(path))]
        subprocess.run(["git", "init", "-q", git[-1]], check=True)
        if subprocess.run([*git, "cat-file", "-e", commit], check=False).returncode:
            subprocess.run([*git, "fetch", "-q", "--depth=1", "--", url, commit], check=True)
        subprocess.run([*git, "checkout", "-q", commit], check=True)

    def install(self, name: str, version: str, source: str) -> None:
        """For a package that no step installed."""
        if version not in (found.version for found in importlib.metadata.distributions(name=name)):
            wheel = self.export / os.path.basename(source)
            wanted = str(wheel) if wheel.is_file() else source or f"{name}=={version}"
            subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--", wanted], check=True)

    def _place(self, path: str) -> pathlib.Path:
        return self.workspace / path.removeprefix("/workspace/")


_sandbox = _Sandbox()
IPython.get_ipython().register_magic_function(_sandbox.bash_step, "cell", "bash_step")
IPython.get_ipython().register_magic_function(lambda _: None, "line", "restart")
