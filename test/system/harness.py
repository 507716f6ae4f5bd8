"""Drives the real binary from outside: an MCP client on stdio, and a throwaway installation.

server = Server('inline_wait = "1s"')
box = server.client().sandbox()
assert box.python("6 * 7").output == "42"
server.close()
"""

import base64
import contextlib
import itertools
import json
import os
import queue
import select
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import Future
from pathlib import Path

import jsonschema

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = os.path.abspath(os.environ.get("SANDKEEP_BINARY", REPOSITORY / "build/sandkeep"))
RESULT_KEY = "dev.sandkeep/result"
RESULT_SCHEMA = jsonschema.Draft202012Validator(
    json.loads((REPOSITORY / "schemas/result.schema.json").read_text())
)
RUNTIME = os.environ.get("SANDKEEP_RUNTIME", "runc")
# Seconds after which a wait counts as a hang. No test measures speed by it.
PATIENCE = 90


def wait_until(condition, patience=PATIENCE):
    """Poll `condition`, and return its first true value."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {patience} s"
        time.sleep(0.05)
    return value


def gate(name):
    """Bash that makes the file NAME.reached, and then waits until there is a file NAME."""
    return f"touch {name}.reached; until [ -e {name} ]; do sleep 0.05; done"


def peak_memory(pid):
    """The most bytes that a process has held."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


class ProtocolError(Exception):
    """A JSON-RPC error."""

    def __init__(self, error):
        super().__init__(error)
        self.code, self.message, self.data = error["code"], error["message"], error.get("data")


class Result:
    """A tool's result. Each one is checked against the published schema."""

    def __init__(self, raw):
        self.raw = raw
        self.text = "\n".join(part["text"] for part in raw["content"] if part["type"] == "text")
        self.images = [base64.b64decode(p["data"]) for p in raw["content"] if p["type"] == "image"]
        self.is_error = raw.get("isError", False)
        self.meta = raw["_meta"][RESULT_KEY]
        RESULT_SCHEMA.validate(self.meta)
        assert "structuredContent" not in raw
        assert self.meta.get("sandbox_id", "") in self.text
        self.status = self.meta["status"]

    def __repr__(self):
        return f"Result({self.text[:2000]!r}, {self.meta})"

    @property
    def output(self):
        """The text without its last line, which names the sandbox. The call must have gone well."""
        assert (self.status, self.is_error) == ("ok", False), self
        return self.text.rpartition("[sandbox_id: ")[0].removesuffix("\n")


class Pending:
    """A request that has been sent."""

    def __init__(self, request_id):
        self.id = request_id
        self.future = Future()

    def reply(self, patience=PATIENCE):
        message = self.future.result(patience)
        if "error" in message:
            raise ProtocolError(message["error"])
        return message["result"]

    def result(self, patience=PATIENCE):
        return Result(self.reply(patience))


class Client:
    """Speaks MCP to the program that `argv` starts. With `revision=None` it skips the handshake.

    Messages that answer no request made by `start_request` go to the queue `others`.
    """

    def __init__(self, argv, *, revision="2025-11-25", env=None):
        self.process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env
        )
        self.others = queue.Queue()
        self._ids = itertools.count(1)
        self._pending = {}
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if revision:
            self.greeting = self.request(
                "initialize",
                protocolVersion=revision,
                capabilities={},
                clientInfo={"name": "test", "version": "1"},
            )
            self.notify("notifications/initialized")

    def _read(self):
        try:
            for line in self.process.stdout:
                if not line.endswith(b"\n"):
                    break
                message = json.loads(line.decode())
                request_id = message.get("id") if isinstance(message, dict) else None
                if pending := self._pending.pop(request_id, None):
                    pending.future.set_result(message)
                else:
                    self.others.put(message)
        finally:
            for pending in list(self._pending.values()):
                pending.future.set_exception(EOFError("the server closed its output"))

    def send(self, message):
        """Send one line: bytes as they are, and anything else as JSON."""
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        with self._writing:
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def receive(self):
        return self.others.get(timeout=PATIENCE)

    def notify(self, method, **params):
        self.send({"jsonrpc": "2.0", "method": method, "params": params})

    def start_request(self, method, **params):
        pending = Pending(next(self._ids))
        self._pending[pending.id] = pending
        self.send({"jsonrpc": "2.0", "id": pending.id, "method": method, "params": params})
        return pending

    def request(self, method, **params):
        return self.start_request(method, **params).reply()

    def start(self, tool, /, **arguments):
        """Call a tool without waiting; `.result()` waits."""
        return self.start_request("tools/call", name=tool, arguments=arguments)

    def call(self, tool, /, **arguments):
        return self.start(tool, **arguments).result()

    def sandbox(self, sandbox_id=None, **options):
        """The sandbox with this ID, or one that `new_sandbox` makes with these options."""
        if sandbox_id is None:
            made = self.call("new_sandbox", **options)
            assert not made.is_error, made
            sandbox_id = made.meta["sandbox_id"]
        return Sandbox(self, sandbox_id)

    def kill(self):
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        self._reader.join(PATIENCE)
        self.process.stdout.close()


class Sandbox:
    """A client's calls, with the sandbox's ID filled in."""

    def __init__(self, client, sandbox_id):
        self.client = client
        self.id = sandbox_id

    def start(self, tool, /, **arguments):
        return self.client.start(tool, sandbox_id=self.id, **arguments)

    def call(self, tool, /, **arguments):
        return self.start(tool, **arguments).result()

    def python(self, code, **arguments):
        return self.call("run_script", code=code, **arguments)

    def bash(self, command, **arguments):
        return self.call("bash", command=command, **arguments)

    def exists(self, path):
        return not self.call("read_file", path=path).is_error

    def wait_for_file(self, path):
        wait_until(lambda: self.exists(path))

    def wait_at_gate(self, name):
        self.wait_for_file(f"{name}.reached")

    def open_gate(self, name):
        assert not self.call("write_file", path=name, content="").is_error

    def wait_for_status(self, *parts):
        """The overview, once it has these parts. A slow host may first give an older one."""

        def complete():
            result = self.call("status")
            return all(part in result.text for part in parts) and result

        return wait_until(complete)

    def wait_for_step(self, step):
        """The step's result once it has ended, as `status` gives it."""

        def ended():
            result = self.call("status", step=step, wait=10)
            return result.status != "running" and result

        return wait_until(ended)


class Server:
    """A configuration and a state folder of its own. The daemon starts with the first call.

    `config` is TOML to add to the file, and `env` holds variables to add to the environment.
    Each command runs `binary`, which may be changed between them.
    """

    def __init__(self, config="", *, env=None, binary=BINARY):
        self.binary = binary
        # /tmp is often in memory.
        self.folder = Path(tempfile.mkdtemp(prefix="sandkeep-test-", dir="/var/tmp"))
        self.state = self.folder / "state"
        self.config = self.folder / "config.toml"
        self.env = os.environ | {"SANDKEEP_CONFIG": str(self.config)} | (env or {})
        self._clients = []
        self.configure(config)

    def configure(self, config):
        """Replace the added TOML."""
        head = f'state_dir = "{self.state}"\n'
        for costly in ("exact_hibernation", "spares"):
            if costly not in config:
                head += f"{costly} = false\n"
        if RUNTIME != "runc" and "runtime =" not in config:
            head += f'runtime = "{RUNTIME}"\n'
        draft = self.config.with_suffix(".draft")
        draft.write_text(f"{head}{config}\n")
        draft.replace(self.config)

    def cli(self, *arguments, input="", check=True):
        """Run a command, which must succeed unless `check` is false."""
        done = subprocess.run(
            [self.binary, *map(str, arguments)],
            input=input,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        assert done.returncode == 0 or not check, done
        return done

    def json(self, *arguments):
        return json.loads(self.cli(*arguments, "--json").stdout)

    def client(self, **options):
        self._clients.append(Client([self.binary, "stdio"], env=self.env, **options))
        return self._clients[-1]

    def daemon_pid(self):
        return int((self.state / "daemon.pid").read_text())

    def kill_daemon(self):
        """Send SIGKILL, and return once the daemon is gone."""
        daemon = os.pidfd_open(self.daemon_pid())
        try:
            signal.pidfd_send_signal(daemon, signal.SIGKILL)
            assert select.select([daemon], [], [], PATIENCE)[0]
        finally:
            os.close(daemon)

    def close(self):
        for client in self._clients:
            client.kill()
        self.configure("")
        try:
            self.cli("stop", "--force")
        finally:
            with contextlib.suppress(FileNotFoundError):
                print((self.state / "daemon.log").read_text())  # pytest shows it on a failure.
        remove_tree(self.folder)


def remove_tree(folder):
    """Remove a folder whose files may belong to the user's subordinate IDs."""
    remove = ["rm", "-rf", "--one-file-system", folder]
    # AppArmor may deny `unshare` its namespace, so that is the last resort.
    subprocess.run(["chmod", "-Rf", "u+rwX", folder], check=False)
    if subprocess.run(remove, capture_output=True, check=False).returncode != 0:
        subprocess.run(["unshare", "--map-auto", "--map-root-user", *remove], check=True)
