"""Arguments as models really send them, and wrong ones."""

import pytest

IN_A_SANDBOX = {
    "run_script": {"code": "1"},
    "bash": {"command": "true"},
    "read_file": {"path": "file"},
    "write_file": {"path": "file", "content": "text"},
    "clone_repo": {"url": "http://127.0.0.1:1/demo.git"},
    "mount_run": {},
    "interrupt": {},
    "status": {},
    "end_sandbox": {},
}


@pytest.mark.parametrize("absent", [None, ""])
def test_null_and_empty_mean_absent(shared_box, absent):
    assert shared_box.python("6 * 7", language=absent, timeout=absent).output == "42"
    shared_box.call("write_file", path="f", content="a\nb\n", encoding=absent, append=absent)
    assert shared_box.call("read_file", path="f", offset=absent, limit=absent).output == "a\nb"
    assert not shared_box.call("mount_run", run=absent).is_error
    listing = shared_box.client.call("status", sandbox_id=absent, step=absent, wait=absent)
    assert shared_box.id in listing.text


def test_numbers_and_booleans_may_come_as_strings(shared_box):
    shared_box.bash("seq 40 > numbers", timeout="30")
    shared_box.call("write_file", path="numbers", content="41\n", append="true")
    page = shared_box.call("read_file", path="numbers", offset="30", limit=30.0)
    assert page.output.split() == [str(number) for number in range(30, 42)]
    assert shared_box.bash("sleep 99", timeout="0.2").status == "timeout"


def test_an_id_may_have_stray_spaces_or_capitals(shared_box):
    result = shared_box.client.call("status", sandbox_id=f" {shared_box.id.upper()}\n")
    assert result.meta["sandbox_id"] == shared_box.id


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("run_script", {}, "code"),
        ("run_script", {"code": 5}, "code"),
        ("run_script", {"code": ["1"]}, "code"),
        ("run_script", {"code": "1", "language": "perl"}, "python or bash"),
        ("run_script", {"code": "1", "timeout": "soon"}, "timeout"),
        ("run_script", {"code": "1", "timeout": -1}, "timeout"),
        ("run_script", {"code": "1", "timeout": 1e300}, "timeout"),
        ("bash", {"cmd": "true"}, "command"),
        ("bash", {"command": "echo \0"}, "NUL"),
        ("read_file", {"path": ""}, "path"),
        ("read_file", {"path": "f", "offset": 1.5}, "offset"),
        ("read_file", {"path": "f", "limit": True}, "limit"),
        ("write_file", {"path": "f"}, "content"),
        ("write_file", {"path": "f", "content": {}}, "content"),
        ("write_file", {"path": "f", "content": "", "append": "maybe"}, "append"),
        ("write_file", {"path": "f", "content": "", "encoding": "hex"}, "base64"),
        ("clone_repo", {"url": 5}, "url"),
        ("status", {"step": 10**9}, "no step"),
    ],
)
def test_a_bad_argument_is_named_and_nothing_is_lost(shared_box, tool, arguments, named):
    shared_box.python("kept = 11")
    result = shared_box.call(tool, **arguments)
    assert (result.is_error, result.status) == (True, "error")
    assert named in result.text
    assert shared_box.python("kept").output == "11"


@pytest.mark.parametrize("tool", IN_A_SANDBOX)
def test_an_unknown_id_is_refused_with_the_next_move(shared_box, tool):
    for unknown in ("sb-0000000000000000", "../records", "it's", "x" * 9999):
        result = shared_box.client.call(tool, sandbox_id=unknown, **IN_A_SANDBOX[tool])
        assert result.is_error
        assert "Unknown sandbox" in result.text
        assert '"new"' in result.text
        assert len(result.text) < 1000
        assert "sandbox_id" not in result.meta


@pytest.mark.parametrize("tool", sorted(IN_A_SANDBOX.keys() - {"status"}))
def test_no_sandbox_hangs_on_the_connection(shared_box, tool):
    shared_box.bash("true")
    result = shared_box.client.call(tool, **IN_A_SANDBOX[tool])
    assert result.is_error
    assert "sandbox_id" in result.text


def test_a_refused_call_makes_no_sandbox(server, client):
    before = server.json("ls")
    assert client.call("run_script", sandbox_id="new", code=5).is_error
    assert client.call("mount_run", sandbox_id="new", run="../up").is_error
    assert client.call("clone_repo", sandbox_id="new", url="/etc").is_error
    assert client.call("interrupt", sandbox_id="new").is_error
    assert client.call("end_sandbox", sandbox_id="new").is_error
    assert len(server.json("ls")) == len(before)
