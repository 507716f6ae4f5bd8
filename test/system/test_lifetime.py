"""Expiry, ending, restoring, and what is left after the grace."""

import datetime
import time

from harness import wait_until


def outputs_of(server, box, folder):
    server.cli("cp", f"{box.id}:/outputs", folder)
    return {path.name: path.read_text() for path in (folder / "outputs").glob("table")}


def fill(box):
    code = "kept = 11; open('note', 'w').write('note'); open('/outputs/table', 'w').write('rows')"
    assert box.python(code).status == "ok"


def assert_filled(box):
    assert box.python("kept, open('note').read()").output.splitlines()[0] == "(11, 'note')"


def test_the_default_is_seven_days_from_the_last_use(server, box):
    box.bash("true")
    shown = server.json("show", box.id)
    used, expires = (
        datetime.datetime.fromisoformat(shown[k]) for k in ("last_used_at", "expires_at")
    )
    assert expires - used == datetime.timedelta(days=7)
    assert shown["expires_at"] in box.call("status").text


def test_only_the_sandbox_that_is_left_alone_expires(make_server, tmp_path):
    server = make_server('retention = "3s"')
    client = server.client()
    working = client.sandbox()
    working.bash("while :; do date > /tmp/now; sleep 0.1; done > /dev/null &")
    fill(left := client.sandbox())
    fill(used := client.sandbox())

    def has_expired():
        assert_filled(used)
        return left.call("status").is_error  # Looking is not using.

    wait_until(has_expired)
    assert {each["sandbox_id"] for each in server.json("ls")} == {used.id, working.id}
    refused = left.python("kept")
    assert refused.is_error
    for words in ("expired", f"sandkeep restore {left.id}", '"new"'):
        assert words in refused.text
    assert outputs_of(server, left, tmp_path) == {"table": "rows"}

    server.cli("restore", left.id)
    assert_filled(left)


def test_a_sandbox_expires_while_no_daemon_runs(make_server):
    server = make_server('retention = "2s"')
    box = server.client().sandbox()
    fill(box)
    server.cli("stop")
    time.sleep(2)
    assert "expired" in box.python("kept").text


def test_an_edit_cannot_shorten_the_life_of_an_existing_sandbox(make_server):
    server = make_server()
    box = server.client().sandbox()
    fill(box)
    server.cli("stop")
    server.configure('retention = "1ms"\ngrace = "1ms"')
    assert_filled(box)


def test_an_ended_sandbox_says_so_and_can_be_restored(server, box, tmp_path):
    fill(box)
    assert f"sandkeep restore {box.id}" in box.call("end_sandbox").output
    for result in (box.python("kept"), box.call("read_file", path="note"), box.call("status")):
        assert result.is_error
        assert "was ended" in result.text
    assert box.id not in box.client.call("status").text
    assert not (server.state / "containers" / box.id).exists()
    assert outputs_of(server, box, tmp_path) == {"table": "rows"}

    server.kill_daemon()
    server.cli("restore", box.id)
    assert_filled(box)


def test_ending_names_the_variables_that_a_restore_cannot_bring_back(box):
    box.python("kept = 11; numbers = (n for n in range(9))")
    result = box.call("end_sandbox")
    assert result.meta["lost"] == ["numbers"]
    assert "numbers" in result.text


def test_after_the_grace_only_the_outputs_are_left(make_server, tmp_path):
    server = make_server('grace = "100ms"')
    box = server.client().sandbox()
    fill(box)
    box.bash("mkdir closed; touch closed/file; chown -R 1000:1000 closed; chmod 0 closed")
    box.call("end_sandbox")
    wait_until(lambda: not [*server.state.glob("sandboxes/*"), *server.state.glob("trash/*")])

    assert "are gone" in box.python("kept").text
    restoring = server.cli("restore", box.id, check=False)
    assert restoring.returncode == 1
    assert "are gone" in restoring.stderr
    assert outputs_of(server, box, tmp_path) == {"table": "rows"}
