"""The commands for a researcher's own use."""

import fcntl
import json
import os
import pty
import random
import select
import shlex
import signal
import struct
import subprocess
import termios
import tomllib
from pathlib import Path

import pytest
from harness import BINARY, PATIENCE, REPOSITORY, Client, gate, wait_until
from keeping import Processes


def test_version_and_help(server):
    assert server.cli("--version").stdout.startswith("sandkeep ")
    assert "stdio" in server.cli("--help").stdout


@pytest.mark.parametrize(
    "arguments",
    [[], ["teleport"], ["show"], ["ls", "--bogus"], ["connect", "notepad"], ["image"], ["cp", "a"]],
    ids=" ".join,
)
def test_wrong_usage_exits_with_2(server, arguments):
    done = server.cli(*arguments, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr


@pytest.mark.parametrize("command", ["show", "run", "shell", "end", "restore"])
def test_an_unknown_id_exits_with_1(server, command):
    done = server.cli(command, "sb-unknown", input="true", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "sb-unknown" in done.stderr


def test_ls_end_and_restore(server, client):
    def state(*options):
        return {each["sandbox_id"]: each["state"] for each in server.json("ls", *options)}

    box = client.sandbox(name="my analysis")
    box.bash("true")
    [line] = [line for line in server.cli("ls").stdout.splitlines() if box.id in line]
    assert "my analysis" in line
    assert state()[box.id] == "idle"
    assert server.json("end", box.id) == {"sandbox_id": box.id, "status": "ok"}
    assert box.id not in state()
    assert state("--all")[box.id] == "ended"
    assert server.json("restore", box.id)["sandbox_id"] == box.id
    assert box.id in state()


def test_show(server, box):
    box.python("table = [1, 2, 3]; open('/outputs/result', 'w').write('42')")
    wait_until(lambda: "table: list" in server.cli("show", box.id).stdout)
    shown = server.json("show", box.id)
    assert (shown["state"], shown["steps"]) == ("idle", 1)
    assert [variable["name"] for variable in shown["variables"]] == ["table"]
    assert Path(shown["outputs"], "result").read_text() == "42"


def test_run_shares_the_kernel_with_the_chat(server, shared_box, tmp_path):
    shared_box.python("x = 6")
    (tmp_path / "script.py").write_text("y = x * 7\nprint(y)\n", encoding="utf-8-sig")
    assert server.cli("run", shared_box.id, tmp_path / "script.py").stdout == "42\n"
    assert server.cli("run", shared_box.id, input="print(y + 1)").stdout == "43\n"
    assert shared_box.python("y").output == "42"
    facts = server.json("run", shared_box.id, "-c", "print(y)")
    assert (facts["status"], facts["output"]) == ("ok", "42\n")


def test_run_passes_on_failure(server, shared_box, tmp_path):
    (tmp_path / "script.sh").write_text("echo from bash; exit 7")
    done = server.cli("run", shared_box.id, tmp_path / "script.sh", check=False)
    assert (done.returncode, done.stdout) == (7, "from bash\n")
    assert server.cli("run", shared_box.id, "-c", "1 / 0", check=False).returncode == 1
    slow = server.cli("run", shared_box.id, "--timeout=0.2", input="while 1: pass", check=False)
    assert slow.returncode == 1
    assert "timeout" in slow.stderr
    missing = server.cli("run", shared_box.id, tmp_path / "absent.py", check=False)
    assert missing.returncode == 1
    assert "absent.py" in missing.stderr


def test_run_prints_long_output_whole(server, shared_box):
    printed = server.cli("run", shared_box.id, "--language=bash", "-c", "seq 1000000").stdout
    whole = printed == "".join(f"{number}\n" for number in range(1, 1_000_001))
    assert whole


def test_run_new_names_its_sandbox(server):
    done = server.cli("run", "new", "-c", "x = 1")
    assert done.stdout == ""
    assert server.cli("run", done.stderr.split()[-1], "-c", "x").stdout == "1\n"


def test_ctrl_c_interrupts_a_run(server, box):
    command = [BINARY, "run", box.id, "--language=bash", "-c", gate("never")]
    with subprocess.Popen(command, env=server.env, stderr=subprocess.PIPE, text=True) as process:
        box.wait_at_gate("never")
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode != 0
    assert box.call("status").meta["state"] == "idle"


def test_shell_on_a_terminal(server, box):
    screen = bytearray()

    def resize(rows, columns):
        fcntl.ioctl(keyboard, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def shows(text):
        while select.select([keyboard], [], [], 0)[0]:
            screen.extend(os.read(keyboard, 4096))
        return text in screen

    def enter(line, expected):
        os.write(keyboard, line + b"\n")
        wait_until(lambda: shows(expected))

    box.bash("mkdir here; cd here; export MARK=exported")
    keyboard, terminal = pty.openpty()
    resize(30, 100)
    settings = termios.tcgetattr(terminal)
    process = subprocess.Popen(
        ["setsid", "--ctty", BINARY, "shell", box.id],
        env=server.env | {"TERM": "xterm"},
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    try:
        wait_until(lambda: shows(b"# "))
        enter(b"echo $PWD $MARK $(stty size)", b"/workspace/here exported 30 100")
        resize(40, 120)
        enter(b'until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; echo re$?', b"re0")
        enter(b"sh -c 'echo asleep$?; exec sleep 999'", b"asleep0")
        assert box.bash("echo free").output == "free"
        screen.clear()
        os.write(keyboard, b"\x03")
        wait_until(lambda: shows(b"# "))
        enter(b"echo status $?", b"status 130")
        os.write(keyboard, b"exit 5\n")
        assert process.wait(PATIENCE) == 5
        assert termios.tcgetattr(terminal) == settings
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


def test_shell_on_a_pipe(server, shared_box):
    done = server.cli("shell", shared_box.id, input="echo piped; exit 3", check=False)
    assert (done.returncode, done.stdout) == (3, "piped\n")


def test_cp_takes_a_folder_in_and_out(server, shared_box, tmp_path):
    def contents(folder):
        return {
            path.relative_to(folder): path.is_file()
            and (hash(path.read_bytes()), os.access(path, os.X_OK))
            for path in folder.rglob("*")
        }

    source = tmp_path / "my data"
    (source / "inner/empty").mkdir(parents=True)
    for size in (0, 4 * 2**20, 9 * 2**20 + 1):
        (source / f"inner/é {size}").write_bytes(random.Random(size).randbytes(size))
    (source / "tool").write_text("#!/bin/sh\necho ran\n")
    (source / "tool").chmod(0o755)
    server.cli("cp", source, f"{shared_box.id}:/workspace")
    assert shared_box.bash("'/workspace/my data/tool'").output == "ran"
    server.cli("cp", f"{shared_box.id}:my data", tmp_path / "back")
    assert contents(tmp_path / "back") == contents(source)


def test_cp_names_what_it_leaves_out(server, shared_box, tmp_path):
    shared_box.bash("mkdir odd; mkfifo odd/pipe; ln -s /etc odd/link; echo plain > odd/file")
    assert "Left out" in server.cli("cp", f"{shared_box.id}:odd", tmp_path).stderr
    assert os.listdir(tmp_path / "odd") == ["file"]


def test_cp_failures_leave_nothing(server, shared_box, tmp_path):
    inside = f"{shared_box.id}:absent"
    for pair in ((inside, tmp_path), (tmp_path / "absent", inside), (tmp_path, tmp_path / "b")):
        done = server.cli("cp", *pair, check=False)
        assert done.returncode == 1
        assert done.stderr.startswith("sandkeep: ")
    assert os.listdir(tmp_path) == []
    assert not shared_box.exists("absent")


def test_stop_ends_every_process_and_says_what_it_interrupted(make_server):
    server = make_server()
    assert "not running" in server.cli("stop").stdout
    assert not server.state.exists()
    box = server.client().sandbox()
    box.python("kept = 11; numbers = (n for n in range(9))")
    box.bash("sleep 999 &")
    processes = Processes(box)
    box.start("bash", command=gate("never"))
    box.wait_at_gate("never")
    assert processes.living()

    report = server.cli("stop").stdout
    for words in (box.id, "numbers", "Interrupted", "has stopped"):
        assert words in report
    assert processes.living() == []
    assert "not running" in server.cli("stop").stdout
    result = box.python("kept")
    assert (result.text.splitlines()[0], result.meta["lost"]) == ("11", ["numbers"])


def test_stop_outlasts_a_daemon_that_goes_under_it(make_server):
    server = make_server()
    processes = Processes(server.client().sandbox())
    os.kill(server.daemon_pid(), signal.SIGSTOP)
    with subprocess.Popen([BINARY, "stop"], env=server.env) as stopping:
        wait_until(lambda: "poll" in Path(f"/proc/{stopping.pid}/wchan").read_text())
        server.kill_daemon()
    assert (stopping.returncode, processes.living()) == (0, [])


def test_runs_add_and_ls(make_server, tmp_path):
    (tmp_path / 'odd "é" \\ name/first').mkdir(parents=True)
    [folder] = tmp_path.iterdir()
    server = make_server("# A comment of the user's.\n[git]\nhosts = []")
    client = server.client()
    assert "runs add" in client.call("mount_run", sandbox_id="new").text
    assert server.json("runs", "ls") == []
    assert server.cli("runs", "add", tmp_path / "absent", check=False).returncode == 1

    for _ in range(2):
        assert "1 run" in server.cli("runs", "add", folder).stdout
    assert server.json("runs", "ls") == [{"name": "first", "path": str(folder / "first")}]
    assert "# A comment of the user's." in server.config.read_text()
    assert client.call("mount_run", sandbox_id="new", run="first").status == "ok"


def test_image_build_leaves_an_existing_image_alone(server):
    done = server.cli("image", "build", "--if-missing")
    assert done.stdout + done.stderr == ""


def command_in(app, snippet):
    if app == "claude-code":
        words = shlex.split(snippet)
        assert words[:3] == ["claude", "mcp", "add"]
        return words[words.index("--") + 1 :]
    if app == "codex":
        entry = tomllib.loads(snippet)["mcp_servers"]["sandkeep"]
    else:
        entry = json.loads(snippet)["servers" if app == "vscode" else "mcpServers"]["sandkeep"]
    return [entry["command"], *entry["args"]]


def assert_reaches(command, box):
    """Apps start a server with next to no environment."""
    client = Client(command, env={})
    try:
        assert client.call("status", sandbox_id=box.id).status == "ok"
    finally:
        client.kill()


@pytest.mark.parametrize(
    "app", ["claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini-cli"]
)
def test_connect_gives_a_snippet_that_works(server, shared_box, app):
    snippet = server.cli("connect", app).stdout
    assert snippet in server.cli("connect").stdout
    command = command_in(app, snippet)
    assert os.path.isabs(command[0])
    assert_reaches(command, shared_box)


def test_connect_over_ssh(server, shared_box, tmp_path):
    config = tmp_path / "it's a config.toml"
    config.write_text(server.config.read_text())
    snippet = server.cli("--config", config, "connect", "cursor", "--ssh", "ana@lab").stdout
    *ssh, host, remote = command_in("cursor", snippet)
    assert (ssh[0], host) == ("ssh", "ana@lab")
    assert "BatchMode=yes" in ssh
    assert any(word.startswith("ServerAliveInterval=") for word in ssh)
    assert_reaches(["/bin/sh", "-c", remote], shared_box)
    assert server.cli("connect", "cursor", "--ssh=-oOption", check=False).returncode == 1


@pytest.mark.parametrize(
    ("options", "path"), [([], "docs/tools.md"), (["--json"], "schemas/tools.json")]
)
def test_the_committed_reference_is_current(server, options, path):
    assert server.cli("reference", *options).stdout == (REPOSITORY / path).read_text()


def test_the_reference_is_what_a_client_gets(make_server):
    server = make_server('connectors.any.command = ["true"]')
    assert server.json("reference")["tools"] == server.client().request("tools/list")["tools"]
