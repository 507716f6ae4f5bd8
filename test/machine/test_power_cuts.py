"""After a power cut a sandbox opens by its ID, with its files and its last complete snapshot."""

from installation import Installation, wait_until
from keeping import CHECK_MIXED_STATE, MIXED_STATE, lost, names_step, ok, state
from machine import Account, Machine

# Saving these takes minutes.
SLOW_TO_SAVE = """
import time
data = bytes([2]) * 2**24
class Slow:
    def __reduce__(self):
        time.sleep(1)
        return int, ()
globals().update({f"slow_{n}": Slow() for n in range(300)})
"""


def cut_and_boot(machine: Machine) -> None:
    machine.cut_power()
    machine.boot()


def test_a_cut_keeps_the_snapshot_and_acknowledged_writes(machine: Machine) -> None:
    config = 'exact_hibernation = false\nhibernate_after = "2s"'
    sessions = []
    for account in Account:
        sandkeep = Installation(machine, account, config)
        box = sandkeep.sandbox()
        step = box.python(MIXED_STATE + "open('by-step', 'w').write('one')").meta["step"]
        sessions.append((sandkeep, box, step))
    for sandkeep, box, _ in sessions:
        wait_until(lambda box=box: state(box) == "frozen")
        sandkeep.configure('exact_hibernation = false\nsnapshot_after = "1h"')
    for _, box, _ in sessions:
        ok(box.call("write_file", path="new/by-tool", content="two"))
    cut_and_boot(machine)

    for sandkeep, before, step in sessions:
        box = sandkeep.sandbox(before.id)
        woken = box.python('b["same"] is a')
        assert (ok(woken), lost(woken)) == ("True", {"numbers", "database"})
        assert names_step(woken, step)
        assert box.bash("cat by-step new/by-tool").output == "onetwo"


def test_a_cut_in_the_middle_of_a_snapshot_leaves_the_previous_one(machine: Machine) -> None:
    sandkeep = Installation(machine, Account.ROOT, "exact_hibernation = false")
    box = sandkeep.sandbox()
    saved = box.python("data = bytes([1]) * 2**24").meta["step"]
    wait_until(lambda: sandkeep.json(f"show {box.id}")["saved_step"] == saved)
    ok(box.python(SLOW_TO_SAVE))

    drafts = f"find state/sandboxes/{box.id}/drafts -type f -size +100c"
    with machine.spawn(f"{sandkeep.command} hibernate {box.id}") as order:
        try:
            wait_until(lambda: sandkeep.shell(drafts))
            machine.run("sync")  # The worst case: the half that was written is on the disk.
            assert order.poll() is None
        finally:
            machine.cut_power()
    machine.boot()

    woken = sandkeep.sandbox(box.id).python("data == bytes([1]) * 2**24")
    assert ok(woken) == "True"
    assert names_step(woken, saved)
    assert {"Slow", "slow_0", "slow_299"} <= set(woken.meta["lost"])
    assert sandkeep.shell(drafts) == ""


def test_exact_hibernation_outlasts_a_cut_but_is_never_resumed_twice(machine: Machine) -> None:
    sandkeep = Installation(machine, Account.ROOT)
    asleep, awake = sandkeep.sandbox(), sandkeep.sandbox()
    for box in (asleep, awake):
        ok(box.python(MIXED_STATE))
        assert sandkeep.json(f"hibernate {box.id}")["way"] == "exact"
    assert machine.run("pgrep -f sandkeep_kerne[l]", check=False).stdout == ""
    assert awake.python(CHECK_MIXED_STATE).output == "(True, 1, [(7,)])"
    cut_and_boot(machine)

    assert sandkeep.sandbox(asleep.id).python(CHECK_MIXED_STATE).output == "(True, 1, [(7,)])"
    woken = sandkeep.sandbox(awake.id).python('b["same"] is a')
    assert (ok(woken), lost(woken)) == ("True", {"numbers", "database"})
