"""What a kill or a full disk at one particular moment must not cost."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
from harness import BINARY, PATIENCE, wait_until
from keeping import (
    CHECK_MIXED_STATE,
    MIB,
    MIXED_STATE,
    Processes,
    fill_disk,
    needs_criu,
    ok,
    on_a_small_disk,
)

EXACT = "exact_hibernation = true"
WHOLE = "(True, 1, [(7,)])"
DRAFTS = "find / /outputs -xdev -maxdepth 3 -name '.sandkeep-*'"

# Stops before or after the real runc's ACTION, if there is a file of that name, until it is gone.
# The process is named runc too, as what an earlier daemon left at work.
HESITANT_RUNC = """#!/bin/sh
pause() {{
    [ -e "{folder}/$1" ] && touch "{folder}/reached"
    while [ -e "{folder}/$1" ]; do sleep 0.02; done
}}
[ "$3" = delete ] && pause "before-deleting-$5"
pause "before-$5"
{runc} "$@" || exit
pause "after-$5"
exit 0
"""


@pytest.fixture
def hesitant_server(make_server, tmp_path):
    (tmp_path / "runc").write_text(HESITANT_RUNC.format(folder=tmp_path, runc=shutil.which("runc")))
    (tmp_path / "runc").chmod(0o755)
    return make_server(EXACT, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})


@needs_criu
def test_a_sandbox_hibernates_while_a_new_daemon_clears_up(hesitant_server, tmp_path):
    server = hesitant_server
    box = server.client().sandbox()
    step = box.python("kept = 11").meta["step"]
    server.kill_daemon()
    (server.state / "containers/sb-0").mkdir()
    (tmp_path / "before-deleting-sb-0").touch()
    with subprocess.Popen([BINARY, "hibernate", box.id], env=server.env) as order:
        try:
            wait_until(lambda: server.json("show", box.id)["saved_step"] == step)
            (tmp_path / "before-deleting-sb-0").unlink()
            assert order.wait(PATIENCE) == 0
        finally:
            order.kill()
    assert box.python("kept").output == "11"


@needs_criu
def test_a_daemon_killed_around_a_dump_or_restore_loses_no_process(hesitant_server, tmp_path):
    server = hesitant_server
    box = server.client().sandbox()
    ok(box.python("numbers = (n for n in range(9))"))

    for count, moment in enumerate(["before-restore", "after-restore"]):
        assert server.json("hibernate", box.id)["way"] == "exact"
        with killed_at(server, tmp_path, moment):
            box.start("read_file", path="/")
        assert box.python("next(numbers)").output == str(count)
        assert "policy" in box.bash("curl -s http://refused.example.test").text

    for count, moment in enumerate(["before-checkpoint", "after-checkpoint"], 2):
        assert server.json("hibernate", box.id)["way"] == "exact"  # So that the trial is over.
        ok(box.bash("true"))
        with killed_at(server, tmp_path, moment):
            order = subprocess.Popen([BINARY, "hibernate", box.id], env=server.env)
        assert order.wait() != 0
        assert box.python("next(numbers)").output == str(count)


@contextlib.contextmanager
def killed_at(server, folder, moment):
    """Kills the daemon when runc has reached the moment, and lets runc go on under a new one."""
    (folder / moment).touch()
    try:
        yield
        wait_until((folder / "reached").exists)
        server.kill_daemon()
        server.cli("ls")
    finally:
        (folder / moment).unlink()
    (folder / "reached").unlink()


@needs_criu
def test_waking_on_a_full_disk_keeps_the_checkpoint(make_server):
    server = make_server(f'{EXACT}\ndisk_reserve = "1MiB"')

    def scenario():
        box = server.client().sandbox()
        ok(box.python(MIXED_STATE))
        assert server.json("hibernate", box.id)["way"] == "exact"
        reserve = server.state / "records/records.db-reserve"
        reserve.unlink()  # As when an earlier call has used it up.
        fill_disk(server)
        refused = box.python("1")
        assert refused.is_error
        assert "disk is full" in refused.text
        (server.state / "filler").unlink()
        assert box.python(CHECK_MIXED_STATE).output == WHOLE
        assert reserve.exists()

    on_a_small_disk(server, scenario, size="256m")


@pytest.mark.parametrize("victim", ["daemon", "agent"])
@pytest.mark.parametrize("folder", ["/workspace/in", "/outputs/in"])
def test_an_upload_that_a_kill_cuts_off_leaves_no_draft(server, box, tmp_path, victim, folder):
    with open(tmp_path / "large", "wb") as large:
        large.truncate(16_000 * MIB)
    agent = Processes(box).host_pid(1)
    copy = [BINARY, "cp", tmp_path / "large", f"{box.id}:{folder}/large"]
    with subprocess.Popen(copy, env=server.env) as copying:
        try:
            wait_until(lambda: list(server.state.glob(f"*/{box.id}/**/.sandkeep-*")))
        finally:
            copying.kill()
    if victim == "daemon":
        server.kill_daemon()
    else:
        os.kill(agent, signal.SIGKILL)
    wait_until(lambda: box.bash("true").status == "ok")
    wait_until(lambda: ok(box.bash(DRAFTS)) == "")
    assert box.bash(f"ls -A {folder}").output == ""


def test_folders_that_a_killed_daemon_left_are_removed_unless_they_hold_work(make_server):
    server = make_server()
    server.cli("ls")
    server.kill_daemon()
    homes = server.state / "sandboxes"
    for folder in ("sb-spare/layer/upper/workspace", "sb-unrecorded/layer/upper/workspace/work"):
        (homes / folder).mkdir(parents=True)
    (server.state / "outputs/sb-spare").mkdir()
    (server.state / "trash/sb-doomed/layer").mkdir(parents=True)
    server.cli("ls")
    server.cli("stop")
    assert [path.name for path in server.state.glob("*/sb-*")] == ["sb-unrecorded"]
