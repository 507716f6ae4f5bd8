"""A daemon outlasts whatever an agent says. A copy of the installation has a stand-in for one."""

import contextlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, Server, peak_memory, wait_until
from keeping import MIB, needs_runc

pytestmark = needs_runc("the stand-in has no address to listen at")

CONFIG = """
inline_wait = "3s"
total_memory = "1GiB"
[profiles.default]
memory_limit = "256MiB"
"""
BROKEN = "agent broke the protocol"
FAULTS = {
    "a huge body": (r"b'\xff' * 8", "too large"),
    "a huge payload": ("reply(bytes(2 * MIB), status='ok')", "too large"),
    "too many values": ("reply(status='ok', names=[[]] * 600_000)", "500000 values"),
    "deep nesting": ("frame(b'[' * 100_000)", "nests deeper"),
    "no JSON": ("frame(b'{\\xff')", "invalid JSON"),
    "no object": ("frame(b'7')", "not a JSON object"),
    "no id": ("message(body={})", "malformed"),
    "no body": ("message(id=id)", "malformed"),
    "a malformed error": ("message(id=id, error={'code': 'x'})", "malformed"),
    "a misplaced payload": ("message(b'x', id=id, body={}, payload_at='/a/b')", "malformed"),
    "a list for a body": ("message(id=id, body=[])", "`body` has a wrong type"),
    "no status": ("reply()", "`status` is missing"),
    "a wrong type": ("reply(status='ok', figures=[{'path': 1}])", "`path` has a wrong type"),
    "a vast number": ("reply(status='ok', variables_step=2**63 - 1)", "wrong type or range"),
    "an impossible exit code": ("reply(status='ok', exit_code=256)", "impossible"),
    "endless replies": ("repeat(message(id=id + 99, body={}))", "not asked for"),
    "endless reports": ("repeat(message(id=id, report={}))", "not asked for"),
    "endless noise": ("repeat(bytes(MIB))", "invalid JSON"),
}


@pytest.fixture(scope="module")
def server():
    with contextlib.closing(Server(CONFIG)) as made:
        copy = made.folder / "installation"
        source = Path(BINARY).resolve()
        support = copy / "lib/sandkeep"
        shutil.copytree(
            source.parent / "lib/sandkeep", support, ignore=shutil.ignore_patterns("criu")
        )
        made.binary = shutil.copy(source, copy)
        # This one keeps the real agent, since a container has a copy of its programs.
        made.bystander = made.client().sandbox()
        made.bystander.wait_for_step(made.bystander.python("kept = 11").meta["step"])
        shutil.copyfile(Path(__file__).with_name("false_agent.py"), support / "guest/agent")
        yield made


@pytest.fixture(autouse=True)
def all_else_goes_on(server):
    daemon, peak = server.daemon_pid(), peak_memory(server.daemon_pid())
    yield
    step = server.bystander.python("kept").meta["step"]
    assert server.bystander.wait_for_step(step).output.endswith("\n11")
    assert server.daemon_pid() == daemon
    assert peak_memory(daemon) < peak + 150 * MIB


@pytest.fixture
def order(server):
    """Tells a sandbox's agent what to say for each operation, until the test ends."""
    files = set()

    def give(box, **expressions):
        files.add(file := server.state / "outputs" / box.id / "orders.json")
        file.with_suffix("").write_text(json.dumps(expressions))
        file.with_suffix("").chmod(0o644)
        file.with_suffix("").replace(file)

    yield give
    for file in files:
        file.unlink()


def started(client):
    box = client.sandbox()
    assert finish(box).output.endswith("as usual")
    return box


@pytest.fixture(scope="module")
def liar(server):
    return started(server.client())


def finish(box):
    result = box.bash("anything")
    return box.wait_for_step(result.meta["step"]) if result.status == "running" else result


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_is_a_clear_error(liar, order, fault):
    expression, words = FAULTS[fault]
    order(liar, run=expression)
    result = finish(liar)
    assert result.status == "error"
    assert BROKEN in result.text
    assert words in result.text
    order(liar)
    assert finish(liar).output.endswith("as usual")


def test_every_reader_of_a_reply_gets_it_checked(server, liar, order, tmp_path):
    operations = ["read", "write", "fetch", "inspect", "terminal"]
    order(liar, **dict.fromkeys(operations, "message(id=id, body=7)"))
    for tool, more in ("read_file", {}), ("write_file", {"content": ""}), ("share_file", {}):
        assert BROKEN in liar.call(tool, path="a", **more).text
    assert BROKEN in liar.client.call("new_sandbox", rebuild_from=f"{liar.id}:a").text
    assert BROKEN in server.cli("cp", f"{liar.id}:a", tmp_path, check=False).stderr
    assert "State: idle" in liar.call("status").output

    master, terminal = os.openpty()
    with open(master), open(terminal):
        shell = [server.binary, "shell", liar.id]
        done = subprocess.run(
            shell, stdin=terminal, env=server.env, capture_output=True, check=False
        )
    assert BROKEN in done.stderr.decode()


def test_long_words_and_lists_are_cut(liar, order):
    notices = "{'notes': [str(n) for n in range(200_000)]}"
    order(
        liar,
        run=f"reply(status='ok', output='x' * MIB, output_path='/' * MIB, notices={notices})",
        read="message(id=id, error={'code': 200, 'message': 'z' * MIB})",
    )
    assert len(json.dumps(finish(liar).raw)) < 60_000
    assert liar.call("read_file", path="a").text.count("z") <= 4096 + len(liar.id)


def test_an_announced_size_takes_no_memory(server, client, order):
    def resident():
        return int(Path(f"/proc/{server.daemon_pid()}/statm").read_text().split()[1]) * 4096

    boxes = [started(client) for _ in range(4)]
    before = resident()
    for box in boxes:
        order(box, run="stall(struct.pack('<II', 2, 16 * MIB) + b'{}')")
    steps = [box.start("bash", command="anything") for box in boxes]
    assert all("Its output cannot be read now" in step.result().text for step in steps)
    assert resident() < before + 16 * MIB
    for box in boxes:
        order(box, collect="reply(status='interrupted')")
        assert box.wait_for_step(2).status == "interrupted"


def test_a_false_figure_of_memory_puts_nobody_to_sleep(server, liar, order):
    vitals = "{'memory': 2**63}"
    order(liar, vitals=f"reply(**{vitals})", inspect=f"reply(vitals={vitals}, step=0, names=[])")
    wait_until(lambda: server.json("show", liar.id)["usage"]["memory"] == 256 * MIB)
    server.cli("end", started(liar.client).id)
    assert server.json("show", server.bystander.id)["state"] == "idle"


@pytest.mark.parametrize(
    "make", ["os.symlink({canary!r}, path)", "os.mkfifo(path)", "os.mkdir(path)"]
)
def test_only_a_regular_file_passes_for_a_snapshot(server, liar, order, make):
    planting = make.format(canary=str(server.config)).replace("path", "request['path']")
    order(
        liar, run="reply(status='ok', variables_step=1)", save=f"{planting} or reply(report={{}})"
    )
    finish(liar)
    assert "not a regular file" in server.cli("hibernate", liar.id, check=False).stderr
    assert list((server.state / "sandboxes" / liar.id / "snapshots").iterdir()) == []


def test_no_path_in_a_reply_leads_to_the_host(server, client, order, tmp_path):
    canary = tmp_path / "canary.whl"
    canary.write_text("the host's own")
    box = started(client)
    for path in str(canary), "/.." * 20 + str(canary), f"/outputs/{'../' * 20}{canary}":
        result = {"status": "ok", "started": True, "output_path": path, "files": [path]}
        result |= {"figures": [{"path": path}], "packages_changed_at": 2**50, "variables_step": 1}
        package = {"name": "a", "version": "1", "source": f"file://{path}"}
        order(
            box,
            run=f"reply(**{result})",
            packages=f"reply(packages=[{package}])",
            save="Path(request['path']).touch() or reply(report={'step': 1, 'bytes': 2**63})",
            committed=f"reply(mapped={path!r})",
        )
        assert finish(box).status == "ok"
        assert "Exported" in box.call("export").text
        server.cli("hibernate", box.id)
    assert server.json("show", server.bystander.id)["state"] == "idle"
    assert canary.read_text() == "the host's own"
    kept = [file for file in (server.state / "outputs" / box.id).rglob("*") if file.is_file()]
    assert not any(word in file.read_text() for file in kept for word in ("host's own", "dGhlIGhv"))


@pytest.mark.parametrize(
    ("fetch", "words"),
    [
        (r"reply(b'../escaped\0', folder=True)", "impossible name"),
        (r"reply(b'link\0', folder=True)", "is a link"),
        (r"reply(b'a\0', folder=True)", "nest deeper"),
        ("reply(bytes(4 * MIB), folder=False)", "states no size"),
        ("reply(bytes(4 * MIB), folder=False, stamp={'size': 2**60})", "no room"),
    ],
)
def test_cp_stays_in_its_destination_and_ends(server, liar, order, tmp_path, fetch, words):
    (tmp_path / "beside").mkdir()
    (tmp_path / "copy").mkdir()
    if "folder=True" in fetch:
        (tmp_path / "copy/data").mkdir()
        (tmp_path / "copy/data/link").symlink_to(tmp_path / "beside")
    order(liar, fetch=fetch)
    assert words in server.cli("cp", f"{liar.id}:data", tmp_path / "copy", check=False).stderr
    assert list((tmp_path / "beside").iterdir()) == []
    assert not (tmp_path / "copy/escaped").exists()


@pytest.mark.slow
def test_a_sandbox_whose_agent_is_deaf_can_be_ended(server, client, order):
    box = started(client)
    order(box, run="stop_reading()")
    step = box.bash("anything").meta["step"]
    for _ in range(3):
        writes = [box.start("write_file", path="a", content="x" * 8 * MIB) for _ in range(4)]
        assert all("no answer came in time" in write.result().text for write in writes)
    server.cli("end", box.id)
    order(box)
    server.cli("restore", box.id)
    assert box.wait_for_step(step).status == "crashed"
    assert finish(box).status == "ok"
