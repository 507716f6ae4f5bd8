"""A sandbox sleeps by itself or by order, and comes back whole or says what did not."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from keeping import (
    CHECK_MIXED_STATE,
    INSTALL_PACKAGE,
    MIB,
    MIXED_STATE,
    SEGFAULT,
    Processes,
    fill_disk,
    hold,
    lost,
    names_step,
    needs_criu,
    needs_runc,
    offer_run,
    ok,
    on_a_small_disk,
    state,
    status_of,
    wait_until_asleep,
)

CONFIG = 'snapshot_after = "1h"'
DROWSY = 'hibernate_after = "1s"'
EXACT = "exact_hibernation = true"
BALLAST = "ballast = b'x' * (200 * 2**20)"


def test_a_snapshot_keeps_variables_files_packages_shell_state_and_mounts(make_server):
    server = make_server(DROWSY)
    offer_run(server, "run-1")
    box = server.client().sandbox()
    ok(box.call("mount_run", run="run-1"))
    ok(box.bash(INSTALL_PACKAGE))
    ok(box.bash("mkdir sub && cd sub && export COLOUR=green && echo kept > /etc/note"))
    last = box.python("""
import numpy as np, pandas as pd, tiny
frame = pd.DataFrame({"n": np.arange(10**6)}); a = [1]; b = {"same": a}
def total(): return int(frame["n"].sum()) + tiny.ANSWER
""")
    processes = Processes(box)

    assert wait_until_asleep(box) == "hibernated"
    assert processes.living() == []
    asleep = box.call("status")
    assert all(word in asleep.text for word in ("frame", "/runs/run-1", "tiny==1.0"))
    assert state(box) == "hibernated"

    woken = box.python('total(), b["same"] is a')
    assert ok(woken) == "(499999500042, True)"
    assert "fresh interpreter" in woken.text
    assert names_step(woken, last.meta["step"])
    assert lost(woken) == set()
    shell = box.bash("echo $PWD $COLOUR $(cat /etc/note /runs/run-1/data.txt)")
    assert ok(shell) == "/workspace/sub green kept first second"
    assert "Read-only" in box.bash("touch /runs/run-1/new").text


def test_changes_to_restored_data_outlast_later_snapshots(server, box):
    ok(box.python("import numpy as np; big = np.zeros(2**21); view = big[::2]"))
    for round_ in (1, 2, 3):
        server.cli("hibernate", box.id)
        assert ok(box.python("view += 1; int(big.sum())")) == str(round_ * 2**20)


def test_a_file_tool_wakes_a_sandbox_without_costing_its_variables(server, box):
    ok(box.python("kept = 11; open('note', 'w').write('hello')"))
    server.cli("hibernate", box.id)
    assert "hello" in box.call("read_file", path="note").output
    server.cli("hibernate", box.id)
    assert ok(box.python("kept")) == "11"


def test_calls_that_meet_a_hibernation_each_run_once(server, box):
    ok(box.python("count = 0"))
    with ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            order = pool.submit(server.cli, "hibernate", box.id, check=False)
            for pending in [box.start("run_script", code=f"count += {n}") for n in (1, 10)]:
                ok(pending.result())
            assert order.result().returncode == 0 or "running a step" in order.result().stderr
    assert ok(box.python("count")) == "33"


@needs_runc("the host cannot watch a job; test_gvisor.py freezes one")
def test_what_a_snapshot_cannot_hold_is_frozen(make_server):
    client = make_server(DROWSY).client()
    box, with_job = client.sandbox(), client.sandbox()
    ok(box.python(MIXED_STATE))
    ticker = "perl -e 'select undef, undef, undef, 0.1 while 1' & echo $!"
    job = int(ok(with_job.bash(ticker)))
    host_pid = Processes(with_job).host_pid(job)

    def job_stands_still():
        before = status_of(host_pid)["voluntary_ctxt_switches"]
        time.sleep(0.4)
        return status_of(host_pid)["voluntary_ctxt_switches"] == before

    assert (wait_until_asleep(box), wait_until_asleep(with_job)) == ("frozen", "frozen")
    wait_until(job_stands_still)

    assert box.python(CHECK_MIXED_STATE).output == "(True, 1, [(7,)])"
    release = hold(with_job)
    wait_until(lambda: not job_stands_still())
    release()


@needs_criu
def test_exact_hibernation_keeps_every_process_twice_in_a_row(make_server):
    server = make_server(f"{EXACT}\n{DROWSY}")
    offer_run(server, "run-1")
    box = server.client().sandbox()
    ok(box.call("mount_run", run="run-1"))
    ok(box.python(MIXED_STATE + "lines = open('/runs/run-1/data.txt', 'rb', buffering=0)"))
    job = ok(box.bash("cd /etc; export COLOUR=green; sleep 1000 & echo $!"))

    for number, line in ((1, "first"), (2, "second")):
        processes = Processes(box)
        assert wait_until_asleep(box) == "hibernated"
        assert server.json("show", box.id)["hibernation"] == "exact"
        assert processes.living() == []
        assert box.python(CHECK_MIXED_STATE).output == f"(True, {number}, [(7,)])"
        assert box.python("print(lines.readline().decode().strip())").output == line
        assert box.bash(f"kill -0 {job} && echo $PWD $COLOUR").output == "/etc green"
        assert "Read-only" in box.bash("touch /runs/run-1/new").text

    offer_run(server, "run-2")
    assert "data.txt" in box.call("mount_run", run="run-2").output


@needs_criu
def test_exact_hibernation_outlasts_the_daemon_and_still_guards_steps(make_server):
    server = make_server(EXACT)
    box = server.client().sandbox()
    ok(box.python("kept = 11; numbers = (n for n in range(5))"))
    processes = Processes(box)
    report = server.json("stop")["sandboxes"][box.id]
    assert (report["way"], report["dropped"]["lost"]) == ("exact", [])
    assert processes.living() == []

    box = server.client().sandbox(box.id)
    assert box.python(SEGFAULT).status == "crashed"
    assert box.python("kept, next(numbers)").output == "(11, 0)"
    loopback = "import socket; s = socket.create_server(('127.0.0.1', 0)); "
    ok(box.python(loopback + "socket.create_connection(s.getsockname()).close()"))


@needs_criu
def test_a_checkpoint_that_cannot_be_restored_falls_back_on_the_snapshot(make_server):
    server = make_server(EXACT)
    run = offer_run(server, "run-1")
    box = server.client().sandbox()
    ok(box.call("mount_run", run="run-1"))
    ok(box.python("kept = 11; lines = open('/runs/run-1/data.txt')"))
    assert server.json("hibernate", box.id)["way"] == "exact"
    (run / "data.txt").unlink()

    woken = box.python("kept")
    assert (ok(woken), lost(woken)) == ("11", {"lines"})


def test_a_running_step_or_a_working_job_is_never_idle(make_server):
    client = make_server(DROWSY).client()
    stepping, computing, writing, witness = (client.sandbox() for _ in range(4))
    release = hold(stepping)
    ok(computing.bash("while [ ! -e stop ]; do :; done &"))
    ok(writing.bash("while [ ! -e stop ]; do echo line >> log; sleep 0.05; done &"))

    for _ in range(2):
        ok(witness.bash("true"))
        wait_until_asleep(witness)
        assert [state(box) for box in (stepping, computing, writing)] == ["busy", "idle", "idle"]

    release()
    for box in (computing, writing):
        ok(box.bash("touch stop"))
    for box in (stepping, computing, writing):
        assert wait_until_asleep(box) == "hibernated"


def test_the_longest_idle_sleeps_when_memory_runs_short(make_server):
    server = make_server('total_memory = "650MiB"')
    client = server.client()
    oldest, idlest, newest = (client.sandbox() for _ in range(3))
    ok(oldest.python(BALLAST))
    ok(idlest.python(BALLAST))
    wait_until(lambda: server.json("show", idlest.id)["idle_seconds"] >= 3)
    ok(oldest.python("pass"))
    ok(newest.python(BALLAST))

    wait_until(lambda: "hibernated" in map(state, (oldest, idlest, newest)))
    assert [state(box) for box in (oldest, idlest, newest)] == ["idle", "hibernated", "idle"]
    assert ok(idlest.python("ballast.count(b'x')")) == str(200 * MIB)


def test_new_work_is_refused_when_nothing_can_sleep(make_server):
    server = make_server('total_memory = "300MiB"')
    client = server.client()
    sleeper, worker = client.sandbox(), client.sandbox()
    ok(sleeper.python("kept = 11"))
    server.cli("hibernate", sleeper.id)
    release = hold(worker, "ballast = b'x' * (320 * 2**20)")
    wait_until(lambda: server.json("show", worker.id)["usage"]["memory"] > 300 * MIB)

    for refused in (client.call("run_script", sandbox_id="new", code="1"), sleeper.python("kept")):
        assert refused.is_error
        assert "total_memory" in refused.text

    release()
    assert ok(sleeper.python("kept")) == "11"
    assert ok(worker.python("len(ballast)")) == str(320 * MIB)


@pytest.mark.parametrize("command", ["hibernate", "stop"])
def test_a_forced_sleep_names_what_it_drops(make_server, command):
    server = make_server(DROWSY if command == "stop" else "")
    box = server.client().sandbox()
    ok(box.python(MIXED_STATE))
    ok(box.bash("sleep 1234 &"))
    processes = Processes(box)
    if command == "stop":
        assert wait_until_asleep(box) == "frozen"

    report = server.cli(command, *([box.id] if command == "hibernate" else [])).stdout
    assert all(word in report for word in (box.id, "numbers", "database", "sleep 1234")), report
    assert processes.living() == []

    box = server.client().sandbox(box.id)
    woken = box.python('b["same"] is a')
    assert (ok(woken), lost(woken)) == ("True", {"numbers", "database"})
    assert box.python('"numbers" in globals()').output == "False"


def test_hibernate_leaves_a_running_step_alone_unless_told(make_server):
    server = make_server('inline_wait = "1s"')
    box = server.client().sandbox()
    code = "import time; kept = 11; open('began', 'w').close(); time.sleep(1000)"
    step = box.python(code).meta["step"]
    box.wait_for_file("began")

    refused = server.cli("hibernate", box.id, check=False)
    assert refused.returncode != 0
    assert "--interrupt" in refused.stderr
    assert state(box) == "busy"

    server.cli("hibernate", box.id, "--interrupt")
    assert state(box) == "hibernated"
    assert box.wait_for_step(step).status == "interrupted"
    assert server.cli("run", box.id, "-c", "print(kept)").stdout == "11\n"


@pytest.mark.parametrize("daemon_dies_too", [False, True])
def test_a_killed_container_comes_back_from_its_background_snapshot(make_server, daemon_dies_too):
    server = make_server('snapshot_after = "100ms"')
    box = server.client().sandbox()
    saved = box.python(MIXED_STATE).meta["step"]
    wait_until(lambda: server.json("show", box.id)["saved_step"] == saved)
    assert f"as of step {saved}" in box.call("status").text
    server.configure('snapshot_after = "1h"')
    ok(box.client.call("new_sandbox"))  # The edit has been read by the time this answers.
    ok(box.python("a.append(2); later = 5; open('note', 'w').write('hello')"))

    processes = Processes(box)
    if daemon_dies_too:
        server.kill_daemon()
    os.kill(processes.host_pid(1), signal.SIGKILL)
    wait_until(lambda: not processes.living())

    woken = server.client().sandbox(box.id).python('a, b["same"] is a, open("note").read()')
    assert ok(woken) == "([1], True, 'hello')"
    assert lost(woken) == {"numbers", "database", "later"}
    assert names_step(woken, saved)


def test_a_run_that_vanished_during_sleep_is_named(server, box):
    run = offer_run(server, "fleeting")
    ok(box.call("mount_run", run="fleeting"))
    ok(box.python("kept = 11"))
    server.cli("hibernate", box.id)
    run.rename(server.folder / "moved")

    woken = box.python("kept")
    assert ok(woken) == "11"
    assert "/runs/fleeting" in woken.text


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small file system needs root")
@pytest.mark.parametrize("ending", ["room is made", "the container is killed"])
def test_a_full_disk_leaves_the_previous_snapshot_whole(make_server, ending):
    server = make_server('snapshot_after = "1h"\ndisk_reserve = "1MiB"')

    def scenario():
        box = server.client().sandbox()
        saved = box.python("import os; data = os.urandom(2**24); copy = data[-99:]").meta["step"]
        server.cli("hibernate", box.id)
        size = 2**24 if ending == "room is made" else 2**27
        ok(box.python(f"more = os.urandom({size})"))
        processes = Processes(box)
        if ending == "room is made":
            fill_disk(server)

        for command in (["hibernate", box.id], ["stop"]):
            refused = server.cli(*command, check=False)
            assert refused.returncode != 0
            assert re.search("space|full", refused.stdout + refused.stderr), refused

        if ending == "room is made":
            (server.state / "filler").unlink()
            server.cli("hibernate", box.id)
            assert ok(box.python("len(more), data.endswith(copy)")) == f"({size}, True)"
        else:
            os.kill(processes.host_pid(1), signal.SIGKILL)
            wait_until(lambda: not processes.living())
            woken = box.python("len(data), data.endswith(copy)")
            assert (ok(woken), lost(woken)) == (f"({2**24}, True)", {"more"})
            assert names_step(woken, saved)

    on_a_small_disk(server, scenario)
