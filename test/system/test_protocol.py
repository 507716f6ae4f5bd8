"""JSON-RPC and MCP on the wire. test_official_clients.py checks shapes against the schemas."""

import json

import pytest
from harness import ProtocolError, Result, gate, peak_memory, wait_until

HANDSHAKE_REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
STATELESS = {VERSION: "2026-07-28", CAPABILITIES: {}}
MAX_BYTES = 32 * 2**20
MAX_DEPTH = 64


def request(request_id, method, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def refusal(client, method, **params):
    with pytest.raises(ProtocolError) as caught:
        client.request(method, **params)
    return caught.value


def assert_nothing_more(client):
    assert client.request("ping") == {}
    assert client.others.empty()


@pytest.mark.parametrize("revision", HANDSHAKE_REVISIONS)
def test_a_known_revision_is_accepted(server, revision):
    greeting = server.client(revision=revision).greeting
    assert greeting["protocolVersion"] == revision
    assert greeting["serverInfo"]["name"] == "sandkeep"
    assert "7 days" in greeting["instructions"]


def test_an_unknown_revision_gets_the_latest_with_a_handshake(server):
    assert server.client(revision="2099-01-01").greeting["protocolVersion"] == "2025-11-25"


def test_the_tools_and_their_annotations(client):
    tools = {tool["name"]: tool["annotations"] for tool in client.request("tools/list")["tools"]}
    assert tools.keys() >= {
        *("run_script", "bash", "read_file", "write_file", "clone_repo"),
        *("mount_run", "interrupt", "status", "end_sandbox"),
    }
    read_only = {name for name in tools if tools[name]["readOnlyHint"]}
    assert read_only == {"read_file", "status", "recall"}
    assert tools["end_sandbox"]["destructiveHint"]
    assert not tools["interrupt"]["destructiveHint"]


def test_stateless_requests_need_no_handshake(server):
    client = server.client(revision=None)
    discovered = client.request("server/discover", _meta=STATELESS)
    assert "2026-07-28" in discovered["supportedVersions"]
    assert discovered["instructions"]
    reply = client.request("tools/call", name="status", _meta=STATELESS)
    assert reply["resultType"] == "complete"
    assert Result(reply).status == "ok"


def test_stateless_errors(server):
    client = server.client(revision=None)
    unsupported = refusal(client, "tools/list", _meta=STATELESS | {VERSION: "2099-01-01"})
    assert unsupported.code == -32022
    assert unsupported.data == {"supported": ["2026-07-28"], "requested": "2099-01-01"}
    assert refusal(client, "tools/list", _meta={VERSION: "2026-07-28"}).code == -32602
    assert refusal(client, "tools/list", _meta=STATELESS | {VERSION: 5}).code == -32602
    assert refusal(client, "server/discover").code == -32602
    assert refusal(client, "ping", _meta=STATELESS).code == -32601
    assert refusal(client, "initialize", _meta=STATELESS).code == -32601
    assert client.request("tools/list", _meta=STATELESS)["tools"]


@pytest.mark.parametrize(
    ("line", "code", "request_id"),
    [
        (b"not json", -32700, None),
        (b'{"jsonrpc":"2.0","id":"a","method":"ping"', -32700, None),
        (b'{"jsonrpc":"2.0","id":"a","method":"ping","params":{"x":"\xff"}}', -32700, "a"),
        (b'{"jsonrpc":"2.0","id":"a","method":"ping","params":{"x":1e999}}', -32700, "a"),
        (b"\0\0\0", -32700, None),
        (b"42", -32600, None),
        (b"[]", -32600, None),
        (b'{"id":"a","method":"ping"}', -32600, "a"),
        (b'{"jsonrpc":"2.0","id":"a","method":7}', -32600, "a"),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, None),
        (b'{"jsonrpc":"2.0","id":{},"method":"ping"}', -32600, None),
        (b'{"jsonrpc":"2.0","id":"a","method":"ping","params":[]}', -32602, "a"),
        (b'{"jsonrpc":"2.0","id":"a","method":"no/such"}', -32601, "a"),
        (b'{"jsonrpc":"2.0","id":"a","method":"initialize"}', -32602, "a"),
        (b'{"jsonrpc":"2.0","id":"a","method":"tools/call"}', -32602, "a"),
    ],
)
def test_a_broken_message_gets_an_error_and_the_server_goes_on(client, line, code, request_id):
    client.send(line)
    reply = client.receive()
    assert (reply["error"]["code"], reply.get("id")) == (code, request_id)
    assert reply["error"]["message"]
    assert_nothing_more(client)


def test_an_unknown_tool_and_arguments_that_are_no_object(client):
    unknown = refusal(client, "tools/call", name="teleport")
    assert unknown.code == -32602
    assert "teleport" in unknown.message
    assert refusal(client, "tools/call", name="status", arguments=[1]).code == -32602


def test_what_needs_no_answer_gets_none(client):
    client.send(b"")
    client.send(b"  \r")
    client.notify("notifications/unknown")
    client.notify("notifications/cancelled", requestId=999)
    client.notify("notifications/cancelled")
    client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": 5})
    client.send({"jsonrpc": "2.0", "id": "theirs", "result": {}})
    assert_nothing_more(client)


@pytest.mark.parametrize("meta", [5, "text", [], {"progressToken": []}])
def test_a_strange_meta_is_answered(client, meta):
    client.send(request("a", "tools/list", _meta=meta))
    assert client.receive()["id"] == "a"


def test_the_limit_on_size(shared_box):
    def write(size):
        arguments = {"sandbox_id": shared_box.id, "path": "large", "content": ""}
        message = request("large", "tools/call", name="write_file", arguments=arguments)
        arguments["content"] = "x" * (size - len(json.dumps(message)))
        shared_box.client.send(message)
        return shared_box.client.receive(), len(arguments["content"])

    shared_box.python("kept = 11")
    reply, written = write(MAX_BYTES)
    assert Result(reply["result"]).status == "ok"
    reply, _ = write(MAX_BYTES + 1)
    assert (reply["id"], reply["error"]["code"]) == ("large", -32600)
    assert "32 MiB" in reply["error"]["message"]
    assert shared_box.python("import os; kept, os.path.getsize('large')").output == str(
        (11, written)
    )


def test_a_far_too_large_message_is_not_held_in_memory(client):
    client.send(b'{"params":{"x":"' + b"x" * (5 * MAX_BYTES) + b'"},"id":"last"}')
    assert client.receive()["id"] == "last"
    assert peak_memory(client.process.pid) < 4 * MAX_BYTES
    assert_nothing_more(client)


@pytest.mark.parametrize("depth", [MAX_DEPTH, MAX_DEPTH + 1, 1_000_000])
def test_the_limit_on_nesting(client, depth):
    nested = b"[" * (depth - 2) + b"]" * (depth - 2)
    client.send(b'{"jsonrpc":"2.0","id":"deep","method":"ping","params":{"x":%s}}' % nested)
    reply = client.receive()
    assert reply["id"] == "deep"
    if depth <= MAX_DEPTH:
        assert reply["result"] == {}
    else:
        assert str(MAX_DEPTH) in reply["error"]["message"]
    assert_nothing_more(client)


def test_a_batch_is_answered_as_one(server, shared_box):
    client = server.client(revision="2025-03-26")
    arguments = {"sandbox_id": shared_box.id, "command": "echo batched"}
    notification = {"jsonrpc": "2.0", "method": "notifications/unknown"}
    client.send(
        [
            request("call", "tools/call", name="bash", arguments=arguments),
            notification,
            request("ping", "ping"),
            request("unknown", "no/such"),
        ]
    )
    replies = {reply["id"]: reply for reply in client.receive()}
    assert replies.keys() == {"call", "ping", "unknown"}
    assert Result(replies["call"]["result"]).output == "batched"
    assert replies["unknown"]["error"]["code"] == -32601
    client.send([notification])
    assert_nothing_more(client)


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-06-18", "2025-11-25"])
def test_other_revisions_have_no_batches(server, revision):
    client = server.client(revision=revision)
    client.send([request("a", "ping")])
    assert client.receive()["error"]["code"] == -32600


@pytest.mark.parametrize("meta", [{}, STATELESS], ids=["handshake", "stateless"])
def test_cancelling_a_call_stops_its_step_and_gets_no_reply(client, box, meta):
    box.python("import os; kept = 11")
    arguments = {"sandbox_id": box.id, "code": f"os.system('{gate('never')}')"}
    call = client.start_request("tools/call", name="run_script", arguments=arguments, _meta=meta)
    box.wait_at_gate("never")
    client.notify("notifications/cancelled", requestId=call.id)
    assert box.wait_for_step(2).status == "interrupted"
    assert box.python("kept").output == "11"
    assert not call.future.done()


def test_cancelling_a_queued_call_leaves_the_running_step(client, box):
    running = box.start("bash", command=f"{gate('go')}; echo done")
    box.wait_at_gate("go")
    queued = box.start("bash", command="touch ran")
    box.wait_for_status("step 2 is queued")
    client.notify("notifications/cancelled", requestId=queued.id)
    assert box.wait_for_step(2).status == "interrupted"
    box.open_gate("go")
    assert running.result().output == "done"
    assert box.bash("ls").output == "go\ngo.reached"


def test_a_call_cancelled_at_once_leaves_nothing_running(client, box):
    call = box.start("bash", command=gate("never"))
    client.notify("notifications/cancelled", requestId=call.id)
    assert box.bash("echo free").output == "free"


def test_cancelling_a_wait_leaves_the_step(client, box):
    running = box.start("bash", command=f"{gate('go')}; echo done")
    box.wait_at_gate("go")
    waiting = box.start("status", step=1, wait=45)
    client.notify("notifications/cancelled", requestId=waiting.id)
    box.open_gate("go")
    assert running.result().output == "done"


def test_progress_counts_up_and_ends_with_the_reply(client, box):
    arguments = {"sandbox_id": box.id, "command": f"echo half way; {gate('go')}"}
    call = client.start_request(
        "tools/call", name="bash", arguments=arguments, _meta={"progressToken": "token"}
    )
    reports = [client.receive()["params"], client.receive()["params"]]
    box.wait_at_gate("go")
    wait_until(lambda: "half way" in client.receive()["params"]["message"])
    box.open_gate("go")
    assert call.result().output == "half way"
    assert [report["progressToken"] for report in reports] == ["token", "token"]
    assert reports[0]["progress"] < reports[1]["progress"]
    client.others.queue.clear()
    assert_nothing_more(client)


def test_no_progress_without_a_token(client, box):
    box.bash("sleep 1.2")
    assert_nothing_more(client)


def test_piped_requests_are_answered_before_a_clean_exit(server):
    done = server.cli("stdio", input=json.dumps(request(1, "ping")))
    assert json.loads(done.stdout) == {"jsonrpc": "2.0", "id": 1, "result": {}}
