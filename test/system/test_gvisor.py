"""`runtime = "runsc"`, end to end. `scripts/test-gvisor` runs the tool tests under it too."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from connecting import stand_in
from harness import BINARY, gate
from keeping import GREEDY, SEGFAULT, has_criu, lost, offer_run, ok, wait_until_asleep
from web_servers import WebServer

RUNSC = 'runtime = "runsc"\n'
RUNC = 'runtime = "runc"\n'
CONFIG = f'{RUNSC}[profiles.default]\nmemory_limit = "256MiB"\n{stand_in("one")}'

needs_runsc = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("runsc"), reason="gVisor needs root, and runsc"
)


def runtime_of(box):
    """What the sandbox's kernel says that it is, with which `status` must agree."""
    runtime = "runsc" if "gVisor" in box.bash("dmesg").text else "runc"
    assert f"runtime {runtime}" in box.call("status").text
    return runtime


def findings(doctor):
    return {each["subject"]: each for each in json.loads(doctor.stdout)["findings"]}


@needs_runsc
def test_files_land_on_the_hosts_disk(server, shared_box):
    assert runtime_of(shared_box) == "runsc"
    ok(shared_box.call("write_file", path="note", content="written"))
    ok(shared_box.bash("cp note /tmp; cp note /outputs"))
    upper = server.state / "sandboxes" / shared_box.id / "layer/upper"
    for folder in (upper / "workspace", upper / "tmp", server.state / "outputs" / shared_box.id):
        assert (folder / "note").read_text() == "written"
        assert (folder / "note").stat().st_uid != 0


@needs_runsc
def test_an_install_is_noticed(shared_box):
    record = "/usr/local/lib/$(py3versions -d)/dist-packages/tiny-1.0.dist-info"
    ok(shared_box.bash(f"mkdir -p {record}; printf 'Name: tiny\\nVersion: 1.0' >{record}/METADATA"))
    shared_box.wait_for_status("tiny==1.0")


@needs_runsc
def test_a_run_is_mounted_beside_a_running_step_and_its_sockets_stay_shut(server, shared_box):
    run = offer_run(server, "run-1")
    waiting = shared_box.start("bash", command=f"{gate('mounted')}; head -1 /runs/run-1/data.txt")
    shared_box.wait_at_gate("mounted")
    ok(shared_box.call("mount_run", run="run-1"))
    shared_box.open_gate("mounted")
    assert ok(waiting.result()) == "first"
    assert "Read-only" in shared_box.bash("touch /runs/run-1/new").text

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(run / "socket"))
        (run / "socket").chmod(0o777)
        listener.listen()
        attempt = "import socket; socket.socket(socket.AF_UNIX).connect('/runs/run-1/socket')"
        assert "ConnectionRefusedError" in shared_box.python(attempt).text


@needs_runsc
def test_a_bad_step_costs_only_that_step(shared_box):
    ok(shared_box.python("kept = 11"))
    assert shared_box.python(GREEDY).status == "out_of_memory"
    assert ok(shared_box.python("kept")) == "11"

    # Only a standby holds these, and near the memory limit that may give way to a snapshot.
    ok(shared_box.python("numbers = (n for n in range(5)); log = open('log', 'w'); log.write('a')"))
    assert shared_box.python(SEGFAULT).status == "crashed"
    assert "not permitted" in shared_box.bash("kill -9 1").text
    assert ok(shared_box.python("log.write('b'); log.flush(); open('log').read()")) == "'ab'"
    assert ok(shared_box.python("next(numbers)")) == "0"

    # A standby that took over would go on without the lock.
    ok(shared_box.python("import fcntl; fcntl.flock(log, fcntl.LOCK_EX)"))
    assert "log" in lost(shared_box.python(SEGFAULT))


@needs_runsc
def test_the_proxy_and_connectors_outlast_the_daemon(server):
    with WebServer() as web:
        server.configure(f'{CONFIG}[environments.web]\nallowed_hosts = ["{web.host}"]')
        box = server.client().sandbox(environment="web")
        job = ok(box.bash("sleep 600 & echo $!"))
        server.kill_daemon()
        box = server.client().sandbox(box.id)
        assert ok(box.bash(f"kill -0 {job} && curl -sS {web.url}/outside")) == "/outside"
        assert box.bash(f"curl -sS --noproxy '*' {web.url}/direct").is_error
    call = 'import sandkeep; print(sandkeep.call_tool("one.echo", text="hello"))'
    assert ok(box.python(call)) == "hello"

    server.configure(f'hibernate_after = "1s"\n{CONFIG}')
    assert wait_until_asleep(box) == "frozen"
    server.configure(CONFIG)
    ok(box.bash(f"kill -0 {job}"))


@needs_runsc
def test_a_sandbox_changes_its_runtime_when_it_next_starts(make_server):
    exact = "exact_hibernation = true"
    server = make_server(RUNSC + exact)
    assert "runsc" in findings(server.cli("doctor", "--json"))["runtime"]["detail"]
    box = server.client().sandbox()
    ok(box.python("kept = 11"))
    cgroups = (server.state / "containers" / box.id / "cgroups").read_text().split()
    assert all(Path(folder, "cgroup.procs").read_text() for folder in cgroups)

    server.configure(RUNC + exact)
    server.kill_daemon()
    box = server.client().sandbox(box.id)
    assert runtime_of(box) == "runsc"
    assert server.json("hibernate", box.id)["way"] == "snapshot"
    assert [folder for folder in cgroups if Path(folder).exists()] == []
    assert runtime_of(box) == "runc"

    # Not even a checkpoint brings it back under runc.
    assert server.json("hibernate", box.id)["way"] == ("exact" if has_criu else "snapshot")
    server.configure(RUNSC + exact)
    woken = box.python("kept")
    assert ok(woken) == "11"
    assert "could not be resumed" in woken.text or not has_criu
    assert runtime_of(box) == "runsc"


@needs_runsc
def test_a_missing_runsc_is_named_with_its_remedy(make_server):
    hidden = ["unshare", "--mount", "sh", "-c", 'mount --bind /dev/null "$0" && exec "$@"']
    doctor = subprocess.run(
        [*hidden, shutil.which("runsc"), BINARY, "doctor", "--json"],
        env=make_server(RUNSC).env,
        capture_output=True,
        check=False,
    )
    finding = findings(doctor)["runtime"]
    assert (doctor.returncode, finding["detail"]) == (1, "runsc is missing")
    assert "apt-get install runsc" in finding["remedy"]


def test_where_runsc_is_unusable_nothing_runs(make_server, tmp_path):
    (tmp_path / "runsc").write_text(
        """#!/bin/sh\necho '{"msg": "out of order"}' >runsc.log; false"""
    )
    (tmp_path / "runsc").chmod(0o755)
    server = make_server(RUNSC, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    cause = "out of order" if os.geteuid() == 0 else "needs a root daemon"
    refused = server.client().call("bash", sandbox_id="new", command="true")
    assert refused.is_error
    assert cause in refused.text
    assert cause in server.cli("doctor", check=False).stdout


def test_an_unknown_runtime_is_refused(make_server):
    refused = make_server('runtime = "gvisor"').cli("ls", check=False)
    assert 'must be "runc" or "runsc"' in refused.stderr
