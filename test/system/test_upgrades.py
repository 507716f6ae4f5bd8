"""What the first release stored, or left running, under today's build."""

import contextlib
import os
from pathlib import Path

import pytest
import stored_state
from harness import BINARY, gate
from keeping import CHECK_MIXED_STATE, MIXED_STATE, SEGFAULT, lost, needs_criu, offer_run, ok
from serving import Site

PROGRAMS = "grep -o 'programs/[^/]*/guest' /proc/self/mountinfo"
FIRST_RELEASE = os.environ.get("SANDKEEP_FIRST_RELEASE")
needs_first_release = pytest.mark.skipif(
    not FIRST_RELEASE, reason="needs SANDKEEP_FIRST_RELEASE, which scripts/test builds"
)


def test_state_in_the_first_format_opens_whole(make_server):
    server = make_server(env=stored_state.ENV)
    facts = stored_state.unpack(Path(__file__).with_name("format-1.state.tar.xz"), server)
    with contextlib.closing(Site(server)) as site:
        stored_state.check(site, facts)


@needs_first_release
def test_everything_outlasts_an_upgrade_under_awake_sandboxes(make_server):
    server = make_server(stored_state.CONFIG, env=stored_state.ENV, binary=FIRST_RELEASE)
    with contextlib.closing(Site(server)) as site:
        facts = stored_state.fill(site)
    server.binary = BINARY
    with contextlib.closing(Site(server)) as site:
        stored_state.check(site, facts)


@needs_first_release
def test_a_newer_daemon_adopts_an_older_agent_in_the_middle_of_a_step(make_server):
    server = make_server(binary=FIRST_RELEASE)
    offer_run(server, "data")
    box = server.client().sandbox()
    ok(box.python(MIXED_STATE))
    first_programs = ok(box.bash(PROGRAMS))
    pending = box.start("bash", command=f"{gate('upgrade')}; echo once >> tally; cat tally")
    box.wait_at_gate("upgrade")

    server.binary = BINARY
    with contextlib.closing(Site(server)):
        step = pending.result().meta["step"]
        # The app's `sandkeep stdio` is the older one too, until the app restarts.
        box.open_gate("upgrade")
        box = server.client().sandbox(box.id)
        assert box.wait_for_step(step).text.count("\nonce\n") == 1
        assert box.python(SEGFAULT).status == "crashed"
        ok(box.call("mount_run", run="data"))
        assert ok(box.call("read_file", path="/runs/data/data.txt")) == "first"
        assert ok(box.bash(PROGRAMS)) == first_programs
        assert "dict" in box.call("status").text
        server.cli("hibernate", box.id)
        assert ok(box.python('b["same"] is a')) == "True"
        assert ok(box.bash(PROGRAMS)) != first_programs


@needs_first_release
@needs_criu
def test_an_older_checkpoint_wakes_with_every_process(make_server):
    server = make_server("exact_hibernation = true", binary=FIRST_RELEASE)
    box = server.client().sandbox()
    ok(box.python(MIXED_STATE))
    server.cli("stop")
    server.binary = BINARY
    result = server.client().sandbox(box.id).python(CHECK_MIXED_STATE)
    assert (ok(result), lost(result)) == ("(True, 1, [(7,)])", set())
