"""Profiles hold each sandbox to its share, and `status` shows what uses it."""

import re
import time

import pytest
from harness import RUNTIME, wait_until
from keeping import GREEDY, MIB, hold, needs_runc, ok, state

CONFIG = """
[profiles.small]
memory_limit = "256MiB"
cpu_limit = 0.25
cpu_reservation = 0.2

[profiles.narrow]
pids_limit = 64
disk_limit = "32MiB"
"""
BUSY_LOOPS = "for i in 1 2 3 4; do while :; do :; done & done; touch started; wait"
# It wants some thousands of processes and no more, so that a broken limit spares the host.
FORK_BOMB = """
bomb() { if (($1)); then bomb $(($1 - 1)) | bomb $(($1 - 1)) & fi; sleep 60; }
bomb 10 & : > started; while :; do :; done
"""


def within_a_second(box, tool):
    start = time.monotonic()
    result = box.call(tool)
    # gVisor has no priorities, so there the agent waits its turn.
    assert time.monotonic() - start < (1 if RUNTIME == "runc" else 30), f"{tool} was slow"
    return result


def has_cgroup(server, box):
    return server.json("show", box.id)["limits_held_by"].startswith("cgroup")


def test_status_and_interrupt_answer_beside_four_busy_loops(box):
    ok(box.python("kept = 11"))
    pending = box.start("bash", command=BUSY_LOOPS)
    box.wait_for_file("started")
    assert within_a_second(box, "status").meta["state"] == "busy"
    assert within_a_second(box, "interrupt").status == "interrupted"
    assert pending.result().status == "interrupted"
    assert box.python("kept").output == "11"


def test_a_fork_bomb_stays_in_its_sandbox(client, box):
    bombed = client.sandbox(profile="narrow")
    for each in (box, bombed):
        ok(each.python("kept = 11"))
    pending = bombed.start("bash", command=FORK_BOMB)
    wait_until(lambda: pending.future.done() or bombed.exists("started"))

    assert not within_a_second(bombed, "status").is_error
    assert box.bash("echo $(echo unharmed)").output == "unharmed"
    assert box.python("kept").output == "11"
    assert not within_a_second(bombed, "interrupt").is_error
    assert pending.result().status in ("interrupted", "error")
    assert ok(bombed.bash("echo $(echo usable)")) == "usable"
    assert ok(bombed.python("kept")) == "11"


def test_the_process_limit_holds(client):
    result = client.sandbox(profile="narrow").python("""
import subprocess
children = []
try:
    while len(children) < 200:
        children.append(subprocess.Popen(["sleep", "60"]))
except BlockingIOError:
    print(len(children))
finally:
    for child in children:
        child.kill(); child.wait()
""")
    assert 32 < int(ok(result)) < 64


@needs_runc("time spent throttled counts as CPU time")
def test_the_cpu_limit_holds(server, client):
    box = client.sandbox(profile="small")
    if not has_cgroup(server, box):
        assert ok(box.bash("nproc")) == "1"
        return
    times = ok(box.bash("TIMEFORMAT='%R %U %S'; time timeout 1.5 sh -c 'while :; do :; done'; :"))
    elapsed, user, system = map(float, times.split())
    assert user + system < 0.25 * (elapsed + 0.5)


@needs_runc("a sandbox does not see its cgroup")
def test_a_cpu_reservation_weighs_more(server, client, box):
    if not has_cgroup(server, box):
        pytest.skip("CPU reservations need a cgroup")
    read = "cd /sys/fs/cgroup; cat cpu.weight 2>/dev/null || cat cpu/cpu.shares"
    assert int(ok(client.sandbox(profile="small").bash(read))) > int(ok(box.bash(read)))


def test_a_memory_reservation_is_set_aside_but_not_taken(make_server):
    server = make_server('total_memory = "1GiB"\n[profiles.default]\nmemory_reservation = "600MiB"')
    client = server.client()
    first = client.sandbox()
    release = hold(first)
    assert server.json("show", first.id)["usage"]["memory"] < 300 * MIB
    refused = client.call("bash", sandbox_id="new", command="true")
    assert refused.is_error
    assert "total_memory" in refused.text

    release()
    ok(client.call("bash", sandbox_id="new", command="true"))
    assert state(first) == "hibernated"


def test_the_disk_limit_stops_a_step_and_leaves_a_way_out(client):
    box = client.sandbox(profile="narrow")
    ok(box.python("kept = 11"))
    stopped = box.bash("for i in {1..600}; do head -c 1M /dev/zero >> big; sleep 0.02; done")
    assert stopped.is_error
    assert "32 MiB" in stopped.text
    refused = box.call("write_file", path="more", content="x" * MIB)
    assert refused.is_error
    assert "disk limit" in refused.text

    ok(box.bash("rm big"))
    wait_until(lambda: not box.call("write_file", path="more", content="x" * MIB).is_error)
    assert box.python("kept").output == "11"


def test_the_disk_limit_stops_a_background_job(server, client):
    box = client.sandbox(profile="narrow")
    writer = "for i in {1..600}; do head -c 1M /dev/zero >> /outputs/big; sleep 0.02; done &"
    ok(box.bash(writer))
    wait_until(lambda: not server.json("show", box.id)["jobs"])
    after = box.bash("stat -c %s /outputs/big")
    assert int(ok(after)) < 600 * MIB
    assert "disk limit" in after.text


def test_a_caller_picks_only_among_the_operators_profiles(server, client, box):
    assert re.search(r"small: .*256 MiB", client.call("status").text)
    unknown = client.call("new_sandbox", profile="huge")
    assert unknown.is_error
    assert all(name in unknown.text for name in ("huge", "default", "narrow", "small"))

    wishful = client.call("new_sandbox", profile="small", memory_limit="64GiB")
    assert wishful.is_error or "256 MiB" in wishful.text
    assert server.json("show", box.id)["limits"]["memory_limit"] <= 64 * 1024 * MIB


def test_a_sandbox_keeps_the_profile_it_was_made_with(make_server):
    server = make_server('[profiles.default]\nmemory_limit = "256MiB"')
    client = server.client()
    old = client.sandbox()
    ok(old.python("kept = 11"))
    server.configure('[profiles.default]\nmemory_limit = "2GiB"')
    assert server.json("show", client.sandbox().id)["limits"]["memory_limit"] == 2048 * MIB

    server.cli("stop")
    result = server.client().sandbox(old.id).python(GREEDY)
    assert result.status == "out_of_memory"
    assert "256 MiB" in result.text


@pytest.mark.parametrize(
    ("limit", "reservation"),
    [
        ('memory_limit = "1GiB"', 'memory_reservation = "2GiB"'),
        ("cpu_limit = 1", "cpu_reservation = 1.5"),
    ],
)
def test_a_limit_below_its_reservation_is_refused(make_server, limit, reservation):
    server = make_server(f"[profiles.odd]\n{limit}\n{reservation}")
    refused = server.cli("ls", check=False)
    line = server.config.read_text().splitlines().index(limit) + 1
    assert refused.returncode != 0
    assert limit.split()[0] in refused.stderr
    assert reservation.split()[0] in refused.stderr
    assert re.search(rf"(:|line ){line}\b", refused.stderr)


def test_an_account_has_at_most_max_sandboxes(make_server):
    server = make_server("max_sandboxes = 2")
    client = server.client()
    racing = [client.start("new_sandbox") for _ in range(5)]
    first, _ = (r.meta["sandbox_id"] for r in (p.result() for p in racing) if not r.is_error)
    for refused in (
        client.call("bash", sandbox_id="new", command="true"),
        client.call("new_sandbox", fork_of=first),
    ):
        assert refused.is_error
        assert "max_sandboxes" in refused.text

    server.cli("end", first)
    client.sandbox()
    assert "max_sandboxes" in server.cli("restore", first, check=False).stderr


def test_status_lists_variables_largest_first_awake_or_asleep(server, box):
    ok(
        box.python("""
import numpy as np, pandas as pd
small = 1
frame = pd.DataFrame(np.zeros((2**18, 4)))
array = np.zeros((2**11, 2**10))
text = "x" * 2**20
""")
    )

    def listed():
        return re.findall(r"^  (\w+): (.*)$", box.call("status").text, re.MULTILINE)

    awake = wait_until(listed)
    assert [name for name, _ in awake] == ["array", "frame", "text", "small"]
    assert re.search(r"ndarray.*2,?048.*1,?024.*\b16(\.0)? MiB", awake[0][1])
    assert re.search(r"DataFrame.*262,?144.*4.*\b8(\.0)? MiB", awake[1][1])

    ok(box.python("del array"))
    server.cli("hibernate", box.id)
    assert listed() == awake[1:]
