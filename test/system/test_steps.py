"""Steps that outlast their call: waiting, queueing, joining and interrupting."""

import pytest
from harness import gate, wait_until

CONFIG = 'inline_wait = "1s"'


def finished(box, result):
    """What a step printed, even if the host was too slow for it to end within its call."""
    ended = box.wait_for_step(result.meta["step"])
    return ended.output.partition("\nOutput:")[2].strip()


def test_a_long_step_answers_running_and_another_connection_gets_its_result(server, box):
    finished(box, box.bash("true"))
    result = box.bash(f"echo so far; {gate('go')}; echo once >> tally; echo the end")
    assert (result.status, result.is_error, result.meta["step"]) == ("running", False, 2)
    assert "status" in result.text
    box.wait_at_gate("go")
    box.client.kill()

    other = server.client().sandbox(box.id)
    running = other.call("status", step=2)
    assert (running.status, running.meta["state"]) == ("running", "busy")
    assert "Output:\nso far\n" in running.text
    other.open_gate("go")
    assert finished(other, result) == "so far\nthe end"
    assert other.call("read_file", path="tally").output == "once"


def test_the_same_code_joins_its_step_only_while_that_runs(server, box):
    command = f"echo ran >> tally; {gate('go')}"
    assert box.bash(command).meta["step"] == 1
    again = server.client().sandbox(box.id).bash(command)
    assert (again.status, again.meta["step"]) == ("running", 1)
    box.open_gate("go")
    finished(box, again)
    assert box.call("read_file", path="tally").output == "ran"

    later = box.bash(command)
    assert later.meta["step"] == 2
    finished(box, later)
    assert box.call("read_file", path="tally").output == "ran\nran"


def test_steps_queue_and_the_other_tools_do_not(box):
    box.bash(f"{gate('go')}; echo first >> order")
    box.wait_at_gate("go")
    second = box.python("print('second', file=open('order', 'a'), flush=True)")
    third = box.bash("echo third >> order")
    assert (second.status, third.status) == ("running", "running")
    assert "queued" in second.text

    overview = box.call("status")
    assert overview.meta["state"] == "busy"
    assert "step 1 is running" in overview.text
    assert "step 3 is queued" in overview.text
    assert not box.exists("order")
    box.open_gate("go")
    finished(box, third)
    assert box.call("read_file", path="order").output == "first\nsecond\nthird"


def test_a_busy_sandbox_does_not_hold_up_another(client, box):
    box.bash(gate("never"))
    other = client.sandbox()
    assert finished(other, other.bash("echo free")) == "free"


def test_status_waits_no_longer_than_inline_wait(box):
    box.bash(gate("never"))
    assert box.call("status", step=1, wait=3600).status == "running"


def test_status_gives_a_past_steps_code_and_result(box):
    box.python("print('printed'.upper()); 1 / 0")
    result = box.wait_for_step(1)
    assert (result.status, result.is_error) == ("error", False)
    for part in ("print('printed'.upper())", "PRINTED", "ZeroDivisionError"):
        assert part in result.text
    assert box.call("status", step=2).is_error


@pytest.mark.parametrize(
    "loop",
    [
        'while True: os.system("touch looping; sleep 2")',
        'open("looping", "w").close()\nwhile True: pass',
    ],
    ids=["os.system", "busy"],
)
def test_interrupt_ends_a_loop_and_keeps_the_variables(box, loop):
    box.python("import os; kept = 11")
    box.python(loop)
    box.wait_for_file("looping")
    result = box.call("interrupt")
    assert (result.status, result.is_error, result.meta["step"]) == ("interrupted", False, 2)
    assert "lost" not in result.meta
    assert "Background jobs" not in box.wait_for_status("kept: int").text
    assert finished(box, box.python("kept")) == "11"


def test_interrupt_drops_queued_steps_and_says_so(box):
    box.bash(gate("never"))
    box.wait_at_gate("never")
    box.bash("touch second")
    box.python("open('third', 'w')")
    assert "2 queued steps" in box.call("interrupt").text
    assert [box.call("status", step=step).status for step in (1, 2, 3)] == ["interrupted"] * 3
    assert finished(box, box.bash("ls")) == "never.reached"


def test_interrupt_is_harmless_when_idle(box):
    assert box.call("interrupt").status == "ok"
    finished(box, box.python("kept = 11"))
    assert box.call("interrupt").status == "ok"
    assert finished(box, box.python("import time; time.sleep(0.1); kept")) == "11"


def test_a_timeout_holds_after_the_call_has_returned(box):
    assert box.bash(gate("never"), timeout=2).status == "running"
    assert box.wait_for_step(1).status == "timeout"


def test_max_step_time_caps_every_step(make_server):
    box = make_server('max_step_time = "1s"').client().sandbox()
    assert box.bash(gate("never"), timeout=3600).status == "timeout"


def test_ending_a_sandbox_stops_its_step(server, box):
    box.bash(gate("never"))
    box.wait_at_gate("never")
    assert not box.call("end_sandbox").is_error
    wait_until(lambda: not (server.state / "containers" / box.id).exists())
    server.cli("restore", box.id)
    assert box.call("status", step=1).status == "interrupted"
