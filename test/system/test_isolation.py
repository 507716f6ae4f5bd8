"""A sandbox sees nothing of its host or of another sandbox, where the tests plant canaries."""

import secrets
import socket
import subprocess
import sys

import pytest
from keeping import needs_runc

PROCESSES = r"cat /proc/[0-9]*/cmdline | tr '\0' ' '"


@pytest.fixture
def canary():
    return f"canary-{secrets.token_hex(8)}"


def connecting(family, address):
    return f"import socket; socket.socket(socket.{family}).connect({address!r})"


def test_host_files_are_not_there(server, shared_box, tmp_path, canary):
    (tmp_path / canary).write_text("secret")
    for path in (tmp_path / canary, server.config, server.state):
        assert not shared_box.exists(str(path))
        assert not shared_box.exists(f"/outputs/../..{path}")
        assert shared_box.bash(f"test -e {path}").meta["exit_code"] == 1


def test_a_link_to_a_host_folder_leads_nowhere(server, shared_box, tmp_path):
    folder = tmp_path / "host"
    folder.mkdir()
    (folder / "file").write_text("the host's")
    for link in ("/workspace/way-out", "/outputs/way-out"):
        shared_box.bash(f"ln -s {folder} {link}")
        assert shared_box.call("read_file", path=f"{link}/file").is_error
        assert shared_box.call("write_file", path=f"{link}/file", content="changed").is_error
        assert shared_box.call("write_file", path=f"{link}/new", content="added").is_error
        copied = server.cli("cp", f"{shared_box.id}:{link}/file", tmp_path, check=False)
        assert copied.returncode == 1
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"file": "the host's"}


def test_a_link_left_in_outputs_leads_nowhere_once_the_sandbox_has_ended(server, box, tmp_path):
    (tmp_path / "file").write_text("the host's")
    box.bash(f"ln -s {tmp_path}/file /outputs/link; ln -s {tmp_path} /outputs/folder")
    server.cli("end", box.id)
    for path in ("link", "folder/file", "../../config.toml"):
        copied = server.cli("cp", f"{box.id}:/outputs/{path}", tmp_path / "copy", check=False)
        assert copied.returncode == 1
    assert not (tmp_path / "copy").exists()


def test_host_processes_are_not_there(shared_box, canary):
    command = [sys.executable, "-c", "import sys; sys.stdin.read()", canary]
    with subprocess.Popen(command, stdin=subprocess.PIPE):
        processes = shared_box.bash(PROCESSES).output
    assert "agent" in processes
    assert canary not in processes


def test_the_hosts_environment_is_not_there(make_server, canary):
    box = make_server(env={"HOST_SECRET": canary}).client().sandbox()
    seen = box.python("import os; print(dict(os.environ))").output
    seen += box.bash(r"env; cat /proc/[0-9]*/environ 2>&1 | tr '\0' ' '").output
    assert "PATH=" in seen
    assert canary not in seen


def test_the_hosts_listeners_are_out_of_reach(shared_box, canary):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(f"\0{canary}")
        unix.listen()
        for code in (
            connecting("AF_INET", tcp.getsockname()),
            connecting("AF_UNIX", f"\0{canary}"),
        ):
            assert "ConnectionRefusedError" in shared_box.python(code).text


def test_there_is_no_route_beyond_its_own_loopback(shared_box):
    assert shared_box.bash("tail -n +2 /proc/net/route").output == ""
    shared_box.python("import socket; listener = socket.create_server(('127.0.0.1', 7000))")
    assert shared_box.python(connecting("AF_INET", ("127.0.0.1", 7000))).status == "ok"


def test_sandboxes_share_nothing(client, box, canary):
    paths = [f"{folder}/{canary}" for folder in ("/workspace", "/outputs", "/tmp", "/dev/shm", "")]
    box.bash(f"touch {' '.join(paths)}; export MARK={canary}; (exec -a {canary} sleep 999) &")
    box.python("import socket; listener = socket.create_server(('127.0.0.1', 7001))")
    assert all(map(box.exists, paths))
    assert canary in box.bash(PROCESSES).output

    other = client.sandbox()
    assert not any(map(other.exists, paths))
    assert canary not in other.bash(f"env; {PROCESSES}").output
    assert "NameError" in other.python("listener").text
    assert "ConnectionRefusedError" in other.python(connecting("AF_INET", ("127.0.0.1", 7001))).text


def test_changes_to_the_root_stay_out_of_the_image(client, box):
    assert box.bash("rm /usr/bin/tac && echo changed > /etc/debian_version").status == "ok"
    assert client.sandbox().bash("tac /etc/debian_version").output != "changed"


@needs_runc("the ID map is its own; test_gvisor.py looks from the host")
def test_root_inside_is_not_the_hosts_root(shared_box):
    user, inside, outside = shared_box.bash("id -u; head -1 /proc/self/uid_map").output.split()[:3]
    assert (user, inside) == ("0", "0")
    assert outside != "0"
    assert shared_box.bash("grep Seccomp: /proc/self/status").output.split() == ["Seccomp:", "2"]


def test_skills_are_read_only(shared_box):
    assert shared_box.bash("ls /skills/*/SKILL.md").status == "ok"
    assert "Read-only" in shared_box.bash("touch /skills/new").text


def test_without_an_image_nothing_runs_on_the_host(make_server, tmp_path):
    client = make_server(f'images_dir = "{tmp_path}/none"').client()
    result = client.call("bash", sandbox_id="new", command=f"touch {tmp_path}/ran")
    assert result.is_error
    assert "sandkeep image build" in result.text
    assert not (tmp_path / "ran").exists()


@needs_runc("runc is not used; test_gvisor.py breaks runsc")
def test_without_a_working_runtime_nothing_runs_on_the_host(make_server, tmp_path):
    (tmp_path / "runc").write_text("#!/bin/sh\necho 'runc is out of order' >&2; exit 1\n")
    (tmp_path / "runc").chmod(0o755)
    client = make_server(env={"PATH": f"{tmp_path}:/usr/bin:/bin"}).client()
    result = client.call("bash", sandbox_id="new", command=f"touch {tmp_path}/ran")
    assert result.is_error
    assert "out of order" in result.text
    assert not (tmp_path / "ran").exists()
