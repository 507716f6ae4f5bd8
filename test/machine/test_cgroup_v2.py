"""The main job and limits, on a systemd host with cgroup v2."""

import pytest
from installation import PATIENCE, Installation, wait_until
from keeping import GREEDY, MIB, ok
from machine import Account, Machine

ANALYSIS = """
import matplotlib.pyplot as plt, pandas as pd
reads = pd.read_csv("/runs/run-1/reads.csv")
totals = reads.groupby("lane")["count"].sum()
totals.plot.bar(); plt.show()
print(totals.to_dict())
"""
LIMITS = """
[profiles.default]
memory_limit = "256MiB"
memory_reservation = "64MiB"
cpu_limit = 1.5
pids_limit = 100
"""


@pytest.mark.parametrize("account", Account, ids=lambda account: account.port)
def test_an_analysis_is_interrupted_and_resumed(machine: Machine, account: Account) -> None:
    sandkeep = Installation(machine, account, '[[runs]]\npath = "runs"')
    table = "lane,count\n1,10\n2,5\n1,7\n"
    sandkeep.shell("mkdir -p runs/run-1 && cat > runs/run-1/reads.csv", stdin=table)
    box = sandkeep.sandbox()
    assert "reads.csv" in box.call("mount_run", run="run-1").output
    analysis = box.python(ANALYSIS)
    assert "{1: 17, 2: 5}" in analysis.output
    assert len(analysis.images) == 1

    pending = box.start("run_script", code="open('began', 'w').close()\nwhile True: pass")
    wait_until(lambda: box.exists("began"))
    assert box.call("interrupt").status == "interrupted"
    assert pending.result(PATIENCE).status == "interrupted"
    box.client.kill()

    resumed = sandkeep.sandbox(box.id)
    assert resumed.python("int(totals.sum()), len(reads)").output == "(22, 3)"
    assert "Read-only" in resumed.bash("touch /runs/run-1/new").text


@pytest.mark.parametrize("account", Account, ids=lambda account: account.port)
def test_the_cgroup_holds_a_profile(machine: Machine, account: Account) -> None:
    sandkeep = Installation(machine, account, LIMITS)
    if account is Account.USER:  # As `doctor` advises, for a cgroup of the daemon's own.
        sandkeep.shell(f"systemd-run --user --same-dir --unit=sandkeep {sandkeep.command} daemon")
        wait_until(lambda: sandkeep.shell("cat state/daemon.pid || true"))
    box = sandkeep.sandbox()
    ok(box.python("kept = 11"))
    assert sandkeep.json(f"show {box.id}")["limits_held_by"] == "cgroup v2"
    settings = box.bash("cd /sys/fs/cgroup && echo $(cat memory.max memory.low cpu.max pids.max)")
    *others, processes = map(int, ok(settings).split())
    assert others == [256 * MIB, 64 * MIB, 150_000, 100_000]
    assert 100 <= processes < 200

    result = box.python(GREEDY)
    assert result.status == "out_of_memory"
    assert "256 MiB" in result.text
    assert box.python("kept").output == "11"
