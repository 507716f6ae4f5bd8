"""Scripts in a sandbox call connectors."""

import json

import pytest
from connecting import stand_in
from harness import wait_until
from keeping import SEGFAULT, needs_criu, ok

NO_NETWORK = '[environments.default]\nnetwork = "none"\n'
CONNECTORS = stand_in("one", 'tools = ["@read-only", "die"]\nenv = { API_KEY = "kept-outside" }')
CONFIG = NO_NETWORK + '[environments.closed]\ntools = ["run_script"]\n' + CONNECTORS
ECHO = 'import sandkeep; print(sandkeep.call_tool("one.echo", text="hello"))'


def raised(box, call):
    """The exception's name and message."""
    return ok(
        box.python(
            f"import sandkeep\ntry: sandkeep.{call}\n"
            "except sandkeep.Error as error: print(type(error).__name__, error)"
        )
    )


def audit(server, box):
    lines = (server.state / "records/audit.log").read_text().splitlines()
    entries = [entry for entry in map(json.loads, lines) if entry["via"] == "script"]
    return [(e["action"], e["subject"], e["outcome"]) for e in entries if e["sandbox"] == box.id]


def test_python_gets_whole_results(server, shared_box):
    result = shared_box.python("""
import json, numpy, sandkeep
rows = sandkeep.call_tool("one.rows", {"thousands": numpy.int64(30)})
print(len(rows.splitlines()), rows.structured["content"] == rows.text)
print(sandkeep.call_tool("one.process").json()["env"]["API_KEY"])
print([tool["name"] for tool in sandkeep.find_tools("verbatim")])
image = {"type": "image", "mimeType": "image/png", "data": "AAEC"}
print(sandkeep.call_tool("one.verbatim", result=json.dumps({"content": [image]})).files)
empty = {"content": [{"type": "text", "text": ""}], "structuredContent": {"content": ""}}
assert sandkeep.call_tool("one.verbatim", result=json.dumps(empty)) == ""
""")
    assert result.output.splitlines() == [
        "30000 True",
        "[secret API_KEY]",
        "['one.verbatim']",
        r"[File(media_type='image/png', data=b'\x00\x01\x02')]",
    ]
    assert ("call_tool", "one.rows", "ok") in audit(server, shared_box)


def test_the_shell_and_any_python_can_call(shared_box):
    result = shared_box.bash(f"""
sandkeep call-tool one.echo '{{"text": "a\\n"}}'
echo '{{"text": "b\\n"}}' | PYTHONPATH=/nowhere sandkeep call-tool one.echo -
sandkeep find-tools verbatim | grep -o one.verbatim
python3 -m venv --without-pip /tmp/venv && /tmp/venv/bin/python -c '{ECHO}'
for tool in one.act one.nope 'one.echo [' ''; do sandkeep call-tool $tool 2>/dev/null; echo $?; done
""")
    assert result.output.split() == ["a", "b", "one.verbatim", "hello", "77", "1", "1", "2"]


def test_failures_are_exceptions_that_say_whether_to_retry(shared_box, tmp_path):
    retried = shared_box.python("""
import time, sandkeep
for attempt in range(5):
    try:
        print(attempt, sandkeep.call_tool("one.grudging"))
        break
    except sandkeep.RateLimitError as error:
        time.sleep(error.retry_after)
""")
    assert ok(retried) == "2 granted"
    error = json.dumps({"content": [{"type": "text", "text": "No such row"}], "isError": True})
    for call, start in {
        f"'one.verbatim', result={error!r}": "ToolError one.verbatim: No such row",
        "'one.act'": "DeniedError",
        "'one.nope'": "Error The connector `one` has no tool",
        "'one.echo', text='x' * 2**23": "Error The call is over the limit of 4",
        f"'one.die', trace='{tmp_path}/trace'": "NoAnswerError The connector `one` exited",
    }.items():
        assert raised(shared_box, f"call_tool({call})").startswith(start)
    assert (tmp_path / "trace").read_text() == "effect\n"


def test_a_rate_limit_within_a_tool_that_has_effects_is_not_safe_to_retry(server, shared_box):
    server.configure(CONFIG + stand_in("writer", 'tools = ["*"]'))
    ok(shared_box.python("import sandkeep; sandkeep.call_tool('writer.distrust', name='grudging')"))
    assert raised(shared_box, "call_tool('writer.grudging')").startswith("ToolError")


def test_malformed_requests_and_many_at_once_do_no_harm(shared_box):
    result = shared_box.python(r"""
import concurrent.futures, json, socket, sandkeep
for line in [b"\xff\n", b"[]\n", b'{"action": "call_tool", "tool": 5}\n', b"[" * 9999 + b"\n"]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect("\0sandkeep-scripts")
        connection.sendall(line)
        assert json.loads(connection.recv(9999))["error"] == "failed"
with concurrent.futures.ThreadPoolExecutor(40) as pool:
    print(sum(pool.map(lambda n: int(sandkeep.call_tool("one.echo", text=str(n))), range(80))))
""")
    assert ok(result) == "3160"


def test_the_environments_and_the_accounts_tools_apply(server, client, shared_box):
    closed = client.sandbox(environment="closed")
    assert raised(closed, "call_tool('one.echo')").startswith("DeniedError")
    assert audit(server, closed) == [("call_tool", "one.echo", "denied")]
    server.configure(CONFIG + '[accounts."*"]\ntools = ["run_script", "call_tool"]')
    try:
        assert raised(shared_box, "find_tools()").startswith("DeniedError This account may not")
        assert ok(shared_box.python(ECHO)) == "hello"
    finally:
        server.configure(CONFIG)


@pytest.mark.parametrize("way", ["snapshot", pytest.param("exact", marks=needs_criu)])
def test_calls_outlast_crashes_hibernation_and_the_daemon(make_server, way):
    server = make_server(f"exact_hibernation = {json.dumps(way == 'exact')}\n{CONFIG}")
    box = server.client().sandbox()
    again = 'print(kept.json(), sandkeep.call_tool("one.echo", text="hello"))'
    ok(box.python('import sandkeep; kept = sandkeep.call_tool("one.echo", text="[1]")'))
    assert box.python(SEGFAULT).status == "crashed"
    assert ok(box.python(again)) == "[1] hello"

    report = server.json("hibernate", box.id)
    assert (report["way"], report["dropped"]["lost"]) == (way, [])
    assert ok(box.python(again)) == "[1] hello"
    server.kill_daemon()
    assert ok(box.python(again)) == "[1] hello"


def test_an_interrupted_step_cancels_its_call(server, shared_box, tmp_path):
    more = f'tools = ["*"]\nenv = {{ CANCELLED = "{tmp_path}/cancelled" }}'
    server.configure(CONFIG + stand_in("two", more))
    arguments = {"trace": f"{tmp_path}/trace", "until": f"{tmp_path}/never"}
    step = shared_box.start(
        "run_script", code=f"import sandkeep; sandkeep.call_tool('two.act', {arguments})"
    )
    wait_until((tmp_path / "trace").exists)
    shared_box.call("interrupt")
    assert step.result().status == "interrupted"
    wait_until((tmp_path / "cancelled").exists)
