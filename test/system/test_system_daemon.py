"""Root's daemon, opened to a group. Debian's stock users stand for the people who come by ssh."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest
from harness import BINARY, PATIENCE, Client, Server, gate
from serving import Site

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root has a system daemon")

GROUP = "users"
# Puts the server's file at the system's place, for this process alone.
AS_SYSTEM_CONFIG = """
mount -t tmpfs tmpfs "$0/layer" && mkdir -p "$0/layer/sandkeep" &&
cp "$0/config.toml" "$0/layer/sandkeep" &&
mount -t overlay overlay -o "lowerdir=$0/layer:/etc" /etc && exec "$@"
"""


class User:
    """One who has no configuration of their own."""

    def __init__(self, server, name, group=GROUP):
        self.home = server.folder / name
        self.home.mkdir(exist_ok=True)
        shutil.chown(self.home, name)
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        self.prefix = ["unshare", "--mount", "sh", "-c", AS_SYSTEM_CONFIG, server.folder]
        self.prefix += ["setpriv", "--reuid", name, "--regid", "nogroup", "--groups", group]
        self.program = server.folder / "sandkeep"

    def run(self, *command):
        return subprocess.run(
            [*self.prefix, *command],
            env=self.env,
            cwd=self.home,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )

    def cli(self, *arguments):
        return self.run(self.program, *arguments)

    @contextlib.contextmanager
    def client(self):
        connected = Client([*self.prefix, self.program, "stdio"], env=self.env)
        try:
            yield connected
        finally:
            connected.kill()


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(Server(f'socket_group = "{GROUP}"')) as shared:
        shared.folder.chmod(0o755)
        shared.config.chmod(0o644)
        (shared.folder / "layer").mkdir()
        # The build may be in a folder that is closed to others.
        shutil.copyfile(BINARY, shared.folder / "sandkeep")
        (shared.folder / "sandkeep").chmod(0o755)
        yield shared


def test_a_member_is_the_account_of_their_name(server):
    with contextlib.closing(Site(server)) as site, User(server, "games").client() as client:
        box = client.sandbox()
        box.python("x = 42")
        assert site.client(site.token("games")).sandbox(box.id).python("x").output == "42"
        assert box.id in User(server, "games").cli("ls").stdout
        assert box.id not in server.cli("ls").stdout
        for command in ["show"], ["end"], ["restore"], ["hibernate"], ["run", "-c", "x"]:
            assert "Unknown sandbox ID" in User(server, "mail").cli(*command, box.id).stderr
        assert "Unknown sandbox ID" in User(server, "mail").cli("cp", f"{box.id}:/etc", ".").stderr


def test_a_member_is_not_the_operator(server):
    server.cli("ls")
    daemon, member = server.daemon_pid(), User(server, "games")
    for command in ["token", "create", "root"], ["token", "ls"], ["account", "ls"], ["audit"]:
        assert "Only the operator" in member.cli(*command).stderr
    for command in ["stop"], ["serve", "--listen", "127.0.0.1:0"]:
        assert member.cli(*command).returncode == 1
    assert server.json("audit", "--account", "games")[-1]["outcome"] == "denied"
    assert server.daemon_pid() == daemon


def test_what_names_no_accounts_is_offered_to_the_operator_alone(server):
    for run in "closed/roots", "open/everyones":
        (server.folder / run).mkdir(parents=True)
    server.configure(f"""
socket_group = "{GROUP}"
connectors.pager.command = ["true"]
[[runs]]
path = "{server.folder}/closed"
[[runs]]
path = "{server.folder}/open"
accounts = ["games"]
""")
    server.config.chmod(0o644)
    member = User(server, "games")
    assert "roots" in server.cli("runs", "ls").stdout
    assert member.cli("runs", "ls").stdout.split()[::2] == ["everyones"]
    with member.client() as client:
        assert "pager" not in str(client.request("tools/list"))


def test_others_stay_outside(server):
    server.cli("ls")
    outsider = User(server, "news", group="news")
    assert "closed to this user" in outsider.cli("--config", server.config, "ls").stderr
    assert "not running" in outsider.cli("stop").stdout  # Their own daemon, that is.


def test_a_member_never_starts_a_daemon(server):
    server.cli("stop")
    member = User(server, "games")
    with member.client() as client:
        assert "system daemon is not running" in client.call("status").text
        assert member.cli("doctor").returncode == 1
        assert not list(member.home.glob(".*"))
        server.cli("ls")
        assert member.cli("doctor").returncode == 0
        assert not client.call("status").is_error


def test_a_shared_file_is_for_its_member_alone(server):
    server.cli("ls")
    member = User(server, "games")
    with member.client() as client:
        box = client.sandbox()
        box.bash("echo mine > /outputs/a; chmod 4700 /outputs/a")
        text = box.call("share_file", path="/outputs/a").output
    place = re.search(r"^scp games@[^:]+:(\S+) \.$", text, re.MULTILINE)[1]
    assert member.run("cat", place).stdout == "mine\n"
    assert os.stat(place).st_mode & 0o7777 == 0o600
    assert "Permission denied" in User(server, "mail").run("cat", place).stderr


def test_a_removed_member_stays_out(server):
    server.cli("ls")
    with User(server, "mail").client() as client:
        assert not client.call("status").is_error
        server.cli("account", "remove", "mail")
        assert "has been removed" in client.call("new_sandbox").text
    assert "has been removed" in User(server, "mail").cli("ls").stderr


def test_a_connection_does_not_pass_to_a_later_account_of_its_name(server):
    server.cli("ls")
    with User(server, "lp").client() as client:
        assert not client.call("status").is_error
        server.cli("account", "remove", "lp")
        server.cli("account", "renew", "lp")
        assert "replaced by a new one" in client.call("status").text
    assert User(server, "lp").cli("ls").returncode == 0


# Speaks the socket's frames, as no command of sandkeep's would.
GREEDY_MEMBER = """
import json, socket, struct, sys

def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(sys.argv[1])
    return connection

def send(connection, op, number=1, payload=b"", **body):
    text = json.dumps({"id": number, "op": op, "body": body}).encode()
    connection.sendall(struct.pack("<II", len(text), len(payload)) + text + payload)

def error(connection):
    text, payload = struct.unpack("<II", connection.recv(8, socket.MSG_WAITALL))
    reply = json.loads(connection.recv(text + payload, socket.MSG_WAITALL)[:text])
    return reply.get("error", {}).get("message", "none")

def probe(connection, payload=b""):
    send(connection, "list", 0, payload, all=False)
    return error(connection)

def wait(connection, number, payload=b""):
    arguments = {"sandbox_id": sys.argv[2], "step": 1, "wait": 40}
    send(connection, "tool", number, payload, name="status", arguments=arguments)
"""


def as_greedy_member(server, name, code):
    """Runs the code beside a step that waits, and returns the lines that it prints."""
    server.cli("ls")
    member = User(server, name)
    with member.client() as client:
        box = client.sandbox()
        step = box.start("bash", command=gate("held"))
        box.wait_at_gate("held")
        socket = server.state / "daemon.sock"
        done = member.run("/usr/bin/python3", "-c", GREEDY_MEMBER + code, socket, box.id)
        assert User(server, "games").cli("ls").returncode == 0
        server.cli("account", "remove", name, "--yes")
        assert step.result().status in ("interrupted", "running")
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_member_has_so_many_connections_and_calls(server):
    code = """
held = [connect() for _ in range(255)]
print(probe(held[-1]), probe(connect()), sep="\\n")
for number in range(1, 511): wait(held[0], number)
print(probe(held[0]))
wait(held[0], 511)
print(probe(held[0]))
"""
    under, over, calls_under, calls_over = as_greedy_member(server, "man", code)
    assert (under, calls_under) == ("none", "none")
    assert "256 connections" in over
    assert "Busy: 512 calls" in calls_over


def test_a_member_cannot_fill_the_daemons_memory(server):
    code = """
calls, large = connect(), bytes(32 * 2**20)
for number in range(1, 4): wait(calls, number, large)
print(probe(calls, large[:-2**20]), probe(calls, large), sep="\\n")
unfinished = []
try:
    for _ in range(20):
        unfinished.append(connect())
        unfinished[-1].sendall(struct.pack("<II", len(large), 0) + large[:-2**20])
except ConnectionError:
    print(len(unfinished))
"""
    under, over, cut_off_at = as_greedy_member(server, "uucp", code)
    assert (under, cut_off_at) == ("none", "9")
    assert "may hold 128 MiB" in over
