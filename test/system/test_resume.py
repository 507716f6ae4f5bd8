"""Resuming by ID, whatever became of the client and the daemon."""

import base64
import contextlib
import io
import sqlite3
import zipfile

import pytest
from harness import PATIENCE, gate, wait_until

WHEEL = "greeter-1.0-py3-none-any.whl"


def wheel():
    files = {
        "greeter.py": "GREETING = 'hello'\n",
        "greeter-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greeter\nVersion: 1.0\n",
        "greeter-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "greeter-1.0.dist-info/RECORD": "",
    }
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, text in files.items():
            writer.writestr(name, text)
    return base64.b64encode(archive.getvalue()).decode()


def test_everything_is_there_after_each_kind_of_ending(make_server, tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/data.txt").write_text("mounted")
    server = make_server(f'[[runs]]\npath = "{tmp_path}"')
    box = server.client().sandbox()
    box.call("mount_run", run="demo")
    box.call("write_file", path=WHEEL, content=wheel(), encoding="base64")
    assert box.bash(f"pip install --no-index {WHEEL}").status == "ok"
    box.bash("mkdir here; cd here; export MARK=exported; echo file > note; echo root > /etc/note")
    step = box.python("table = {'a': [1, 2]}; visits = 0").meta["step"]

    endings = [lambda: None, server.kill_daemon, lambda: server.cli("stop")]
    for visit, ending in enumerate(endings, 1):
        box.client.kill()
        ending()
        box = server.client().sandbox(box.id)
        result = box.python("import greeter; visits += 1; print(table, visits, greeter.GREETING)")
        assert result.output.splitlines()[0] == f"{{'a': [1, 2]}} {visit} hello"
        assert result.meta == {"sandbox_id": box.id, "status": "ok", "step": step + 1}
        result = box.bash("echo $MARK $(cat note /etc/note /runs/demo/data.txt)")
        assert result.output == "exported file root mounted"
        step = result.meta["step"]
        box.wait_for_status("table: dict", "/runs/demo", "greeter")


def test_a_killed_daemon_takes_no_process_with_it(server, box):
    box.python("counter = (n for n in range(9)); next(counter)")
    box.bash(f"({gate('go')}; touch job-lived) &")
    server.kill_daemon()
    assert box.python("next(counter)").output == "1"
    box.open_gate("go")
    box.wait_for_file("job-lived")


@pytest.mark.parametrize("way", ["killed", "closed"])
def test_a_step_outlives_its_client(server, box, way):
    box.start("bash", command=f"{gate('go')}; echo once >> tally; echo the result")
    box.wait_at_gate("go")
    if way == "killed":
        box.client.kill()
    else:
        box.client.process.stdin.close()
        assert box.client.process.wait(PATIENCE) == 0
    other = server.client().sandbox(box.id)
    assert other.call("status", step=1).status == "running"
    other.open_gate("go")
    assert other.wait_for_step(1).output.endswith("Output:\nthe result")
    assert other.bash("cat tally").output == "once"


def test_a_step_outlives_the_daemon(server, box):
    code = f"import os; os.system('echo once >> tally; {gate('go')}'); made = 42; print('done')"
    call = box.start("run_script", code=code)
    box.wait_at_gate("go")
    queued = box.start("run_script", code="made + 1")
    box.wait_for_status("step 2 is queued")
    server.kill_daemon()
    assert call.result().meta == {"sandbox_id": box.id, "status": "running", "step": 1}
    assert queued.result().meta["step"] == 2

    box.open_gate("go")
    assert box.wait_for_step(1).output.endswith("Output:\ndone")
    assert box.wait_for_step(2).output.endswith("Output:\n43")
    assert box.bash("cat tally").output == "once"


def test_a_step_that_ends_while_no_daemon_runs_keeps_its_result(server, box):
    outputs = server.state / "outputs" / box.id
    box.start("bash", command=f"{gate('/outputs/go')}; echo the result; touch /outputs/ended")
    box.wait_at_gate("/outputs/go")
    server.kill_daemon()
    (outputs / "go").touch()
    wait_until((outputs / "ended").exists)
    assert "Output:\nthe result\nSaved /outputs/ended" in box.wait_for_step(1).output


def test_a_step_from_before_the_daemon_was_killed_can_be_interrupted(server, box):
    box.python("import os; kept = 11")
    call = box.start("run_script", code=f"os.system('{gate('never')}')")
    box.wait_at_gate("never")
    server.kill_daemon()
    call.result()
    assert box.call("interrupt").status == "interrupted"
    assert box.python("kept").output == "11"


def test_two_clients_use_one_sandbox_at_once(server, box):
    box.python("total = 0")
    both = [box, server.client().sandbox(box.id)]
    calls = [each.start("run_script", code="total += 1; total") for _ in range(10) for each in both]
    results = sorted((call.result() for call in calls), key=lambda result: result.meta["step"])
    assert [result.output for result in results] == [str(total) for total in range(1, 21)]


def test_one_client_interrupts_anothers_step(server, box):
    call = box.start("bash", command=gate("never"))
    box.wait_at_gate("never")
    server.client().sandbox(box.id).call("interrupt")
    assert (call.result().status, call.result().is_error) == ("interrupted", True)


def test_clients_that_start_together_share_one_daemon(make_server):
    server = make_server()
    clients = [server.client() for _ in range(4)]
    calls = [client.start("new_sandbox") for client in clients]
    made = {call.result().meta["sandbox_id"] for call in calls}
    assert {sandbox["sandbox_id"] for sandbox in server.json("ls")} == made
    assert len(made) == 4


def test_nothing_starts_until_a_tool_needs_it(make_server):
    server = make_server()
    client = server.client()
    client.request("tools/list")
    assert not server.state.exists()

    client.call("status")
    assert server.json("ls") == []
    box = client.sandbox()
    box.call("mount_run")
    box.call("status")
    box.call("interrupt")
    assert list((server.state / "containers").iterdir()) == []

    assert box.bash("cat /proc/[0-9]*/comm | grep -c python; true").output == "0"
    assert (server.state / "containers" / box.id).exists()


def test_records_of_a_later_format_are_refused_and_left_alone(make_server):
    server = make_server()
    box = server.client().sandbox()
    server.cli("stop")
    path = server.state / "records/records.db"

    def pragma(text):
        with contextlib.closing(sqlite3.connect(path)) as database:
            return database.execute(f"PRAGMA {text}").fetchone()

    [version] = pragma("user_version")
    assert version >= 1
    pragma(f"user_version = {version + 1}")
    result = box.call("status")
    assert result.is_error
    assert "upgrade" in result.text
    pragma(f"user_version = {version}")
    assert box.call("status").status == "ok"
