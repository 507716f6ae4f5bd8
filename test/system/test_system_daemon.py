"""Root's daemon, opened to a group. Debian's stock users stand for the people who come by ssh."""

import contextlib
import os
import re
import shutil
import subprocess

import pytest
from harness import BINARY, PATIENCE, Client, Server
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
