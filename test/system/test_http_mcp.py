"""MCP over HTTP, and the tasks and resources that both transports have."""

import base64
import contextlib

import pytest
from harness import ProtocolError, Result, gate, wait_until
from serving import STATELESS, TASKS, HttpError, Site

REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", STATELESS]
VERSION = "io.modelcontextprotocol/protocolVersion"
eras = pytest.mark.parametrize("revision", REVISIONS[-2:])


@pytest.fixture(scope="module")
def box(site):
    return site.client().sandbox()


@pytest.fixture(scope="module")
def stranger(site):
    return site.client(site.token("ana"), revision=STATELESS, capabilities=TASKS)


def refusal(client, method, **params):
    with pytest.raises(ProtocolError) as caught:
        client.request(method, **params)
    return caught.value


def outcome(reply):
    return reply.status, reply.json().get("error", {}).get("code")


def next_step(box):
    return box.bash("rm -f go go.reached").meta["step"] + 1


@pytest.mark.parametrize("revision", REVISIONS)
def test_every_revision_has_the_tools_of_stdio(site, box, revision):
    client = site.client(revision=revision)
    over_stdio = site.server.client(revision=revision).request("tools/list")["tools"]
    assert client.request("tools/list")["tools"] == over_stdio
    assert client.sandbox(box.id).bash("echo héllo").output == "héllo"
    assert (client.session is None) == (revision == STATELESS)


def test_the_forms_of_a_request_and_of_its_reply(site):
    client = site.client()
    ping = client.message("ping")
    assert client.post(ping).headers["Content-Type"] == "application/json"
    assert client.post(ping, {"Accept": None}).status == 200
    assert client.post(ping, {"Content-Type": "Application/JSON; charset=utf-8"}).status == 200
    stream = client.post(ping, {"Accept": "text/event-stream"})
    assert stream.body == b'event: message\ndata: {"jsonrpc":"2.0","id":1,"result":{}}\n\n'
    assert client.post(ping, {"Accept": "text/html"}).status == 406
    assert client.post(ping, {"Content-Type": "text/plain"}).status == 415
    assert client.post(ping, {"MCP-Protocol-Version": "1999-01-01"}).status == 400
    assert outcome(client.post(b"")) == outcome(client.post(b"{")) == (400, -32700)
    assert outcome(client.post(b"42")) == outcome(client.post([ping])) == (400, -32600)
    assert outcome(client.post(client.message("no/such"))) == (200, -32601)
    assert site.request("GET", "/mcp", token=site.first_token).status == 405


def test_a_batch_is_answered_as_one(site):
    client = site.client(revision="2025-03-26")
    batch = [client.message("tools/call", 1, name="status"), client.message("ping", 2)]
    replies = client.post(batch, {"MCP-Protocol-Version": None}).json()
    assert {reply["id"] for reply in replies if "result" in reply} == {1, 2}


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Mcp-Name": "=?base64?c3RhdHVz?="}, (200, None)),
        ({"Mcp-Session-Id": "ignored"}, (200, None)),
        ({"Mcp-Name": "bash"}, (400, -32020)),
        ({"Mcp-Name": "=?base64?!!?="}, (400, -32020)),
        ({"Mcp-Name": "=?base64?="}, (400, -32020)),
        ({"Mcp-Name": None}, (400, -32020)),
        ({"Mcp-Method": "TOOLS/CALL"}, (400, -32020)),
        ({"MCP-Protocol-Version": "2025-11-25"}, (400, -32020)),
        ({"MCP-Protocol-Version": None}, (400, -32020)),
    ],
)
def test_stateless_headers_must_agree_with_the_body(site, headers, expected):
    client = site.client(revision=STATELESS)
    assert outcome(client.post(client.message("tools/call", name="status"), headers)) == expected


def test_stateless_errors_have_their_statuses(site):
    client = site.client(revision=STATELESS)
    future = client.message("tools/list", _meta={VERSION: "2099-01-01"})
    assert outcome(client.post(future, {"MCP-Protocol-Version": "2099-01-01"})) == (400, -32022)
    assert outcome(client.post(future | {"params": {}})) == (400, -32602)
    assert outcome(client.post(client.message("ping"))) == (404, -32601)
    assert outcome(client.post(client.message("tools/call", name="nothing"))) == (200, -32602)
    assert outcome(client.post(client.message("tasks/get", taskId="a.1"))) == (400, -32021)


def test_a_session_is_its_accounts_until_it_is_deleted(site, stranger):
    owner, other = site.client(), site.client(stranger.token)
    ping, session = owner.message("ping"), {"Mcp-Session-Id": owner.session}
    assert other.post(ping, session).status == 404
    assert site.request("DELETE", "/mcp", token=other.token, headers=session).status == 404
    assert owner.post(ping, {"Mcp-Session-Id": "made-up"}).status == 404
    assert owner.post(ping, {"Mcp-Session-Id": None}).status == 200
    assert site.request("DELETE", "/mcp", token=owner.token, headers=session).status == 200
    with pytest.raises(HttpError, match="404"):
        owner.request("ping")


@eras
def test_progress_comes_on_a_stream(site, box, revision):
    client = site.client(revision=revision)
    next_step(box)
    arguments = {"sandbox_id": box.id, "command": f"echo half way; {gate('go')}"}
    call = client.start_request(
        "tools/call", name="bash", arguments=arguments, _meta={"progressToken": 7}
    )
    wait_until(lambda: "half way" in client.receive()["params"]["message"])
    box.open_gate("go")
    assert call.result().output == "half way"


@eras
def test_only_its_own_client_cancels_a_call(site, box, stranger, revision):
    client = site.client(revision=revision)
    step = next_step(box)
    call = client.sandbox(box.id).start("bash", command=gate("go"))
    box.wait_at_gate("go")
    for other in (site.client(), stranger):
        other.notify("notifications/cancelled", requestId=call.id)
    assert box.call("status", step=step, wait=0.2).status == "running"
    client.notify("notifications/cancelled", requestId=call.id)
    assert box.wait_for_step(step).status == "interrupted"
    with pytest.raises(EOFError):
        call.reply()


@eras
def test_hanging_up_ends_only_the_wait(site, box, revision):
    client = site.client(revision=revision)
    step = next_step(box)
    command = f"{gate('go')}; echo once"
    client.sandbox(box.id).start("bash", command=command)
    box.wait_at_gate("go")
    client.kill()
    arguments = {"sandbox_id": box.id, "command": command}
    again = client.start_request(
        "tools/call", name="bash", arguments=arguments, _meta={"progressToken": 1}
    )
    client.receive()
    box.open_gate("go")
    assert (again.result().output, again.result().meta["step"]) == ("once", step)


def start_task(client, box, command):
    """Returns the task that a command becomes by outlasting `inline_wait`."""
    next_step(box)
    box.client.site.server.configure('inline_wait = "200ms"')
    try:
        arguments = {"sandbox_id": box.id, "command": f"{gate('go')}; {command}"}
        task = client.request("tools/call", name="bash", arguments=arguments)
    finally:
        box.client.site.server.configure("")
    assert (task["resultType"], task["status"]) == ("task", "working")
    box.wait_at_gate("go")
    return task["taskId"]


def ended_task(client, task_id, **params):
    def ended():
        task = client.request("tasks/get", taskId=task_id, **params)
        return task["status"] != "working" and task

    return wait_until(ended)


def test_a_long_step_becomes_a_task_of_its_account(site, box, stranger):
    client = site.client(revision=STATELESS, capabilities=TASKS)
    assert client.sandbox(box.id).bash("echo quick").output == "quick"
    task_id = start_task(client, box, "echo late; (exit 3)")
    for method in ("tasks/get", "tasks/update", "tasks/cancel"):
        theirs = refusal(stranger, method, taskId=task_id)
        for unknown in (".", "nonsense", "abc.1", f"{box.id}.999", f"{task_id}x"):
            assert refusal(client, method, taskId=unknown).args == theirs.args
        assert theirs.code == -32602
    assert client.request("tasks/get", taskId=task_id)["status"] == "working"
    box.open_gate("go")
    task = ended_task(client, task_id)
    result = Result(task["result"])
    assert (task["status"], result.is_error, result.meta["exit_code"]) == ("completed", True, 3)
    assert result.text.startswith("late")
    assert task["ttlMs"] > 6 * 24 * 3600 * 1000


def test_cancelling_a_task_stops_its_step(site, box):
    client = site.client(revision=STATELESS, capabilities=TASKS)
    task_id = start_task(client, box, "true")
    assert client.request("tasks/cancel", taskId=task_id)["resultType"] == "complete"
    assert ended_task(client, task_id)["status"] == "cancelled"


def test_a_task_outlives_the_daemon_and_is_the_same_over_stdio(make_server):
    server = make_server()
    with contextlib.closing(Site(server)) as site:
        box = site.client().sandbox()
        client = site.client(revision=STATELESS, capabilities=TASKS)
        task_id = start_task(client, box, "echo survived")
        server.kill_daemon()
    local = server.client()
    local.sandbox(box.id).open_gate("go")
    task = ended_task(local, task_id, **client.message("tasks/get")["params"])
    assert Result(task["result"]).output == "survived"


@pytest.fixture(scope="module")
def outputs(site):
    """The URI of the outputs of a sandbox that has ended."""
    secret = site.server.folder / "secret"
    secret.write_text("of the host")
    box = site.client().sandbox(name="report")
    made = box.bash(
        f"""cd /outputs; mkdir -p many 'a b'; printf 'x,é\\n' > 'a b/100% #1.csv'
        printf '\\x89PNG\\0' > plot.png; (cd many; touch {{1..600}})
        truncate -s 4M full; truncate -s 4194305 over
        ln -s {secret} link; ln -s {secret.parent} folder-link; mkfifo fifo"""
    )
    assert made.output.startswith("Saved ")
    box.call("end_sandbox")
    return f"sandkeep://outputs/{box.id}/"


def listed_outputs(*pages):
    listed = [each for page in pages for each in page["resources"]]
    return [each for each in listed if not each["uri"].startswith("skill://")]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_outputs_are_resources(site, outputs, transport):
    client = site.client() if transport == "http" else site.server.client()
    first = client.request("resources/list")
    second = client.request("resources/list", cursor=first["nextCursor"])
    assert "nextCursor" not in second
    listed = {each["name"]: each for each in listed_outputs(first, second)}
    # Its end has added an export.
    assert listed.keys() >= {"a b/100% #1.csv", "plot.png", "full", "over", "HANDOFF.md"} | {
        f"many/{number}" for number in range(1, 601)
    }
    assert not any(name.startswith(("link", "folder-link", "fifo")) for name in listed)

    def read(name):
        return client.request("resources/read", uri=listed[name]["uri"])["contents"][0]

    table = {"uri": f"{outputs}a%20b/100%25%20%231.csv", "mimeType": "text/csv", "text": "x,é\n"}
    assert read("a b/100% #1.csv") == table
    assert base64.b64decode(read("plot.png")["blob"]) == b"\x89PNG\0"
    assert len(base64.b64decode(read("full")["blob"])) == listed["full"]["size"]
    assert "share_file" in refusal(client, "resources/read", uri=outputs + "over").message
    assert refusal(client, "resources/list", cursor="nonsense").code == -32602


@pytest.mark.parametrize(
    "path",
    ["", "none", "many", "fifo", "link", "folder-link/secret", "../../../secret", "plot.png%00"],
)
def test_only_regular_files_within_the_outputs_are_read(site, outputs, path):
    for revision, code in [("2025-11-25", -32002), (STATELESS, -32602)]:
        error = refusal(site.client(revision=revision), "resources/read", uri=outputs + path)
        assert (error.code, error.data) == (code, {"uri": outputs + path})


def test_a_batch_cannot_ask_for_more_than_a_message_holds(site, outputs):
    client = site.client(revision="2025-03-26")
    batch = [client.message("resources/read", each, uri=outputs + "full") for each in range(7)]
    replies = client.post(batch, {"Accept": "application/json"}).json()  # Even if they are slow.
    assert ["result" in reply for reply in replies] == [True] * 5 + [False] * 2


def test_the_template_completes_only_the_accounts_sandboxes(site, outputs, stranger):
    client = site.client()
    template = client.request("resources/templates/list")["resourceTemplates"][0]["uriTemplate"]
    sandbox_id = outputs.split("/")[3]
    assert template.replace("{sandbox_id}", sandbox_id).startswith(outputs)
    question = {
        "ref": {"type": "ref/resource", "uri": template},
        "argument": {"name": "sandbox_id", "value": sandbox_id[:-1]},
    }
    assert client.request("completion/complete", **question)["completion"]["values"] == [sandbox_id]
    assert stranger.request("completion/complete", **question)["completion"]["values"] == []
    assert refusal(client, "completion/complete", argument=5).code == -32602


def test_another_account_gets_no_resource(outputs, stranger):
    assert listed_outputs(stranger.request("resources/list")) == []
    theirs = refusal(stranger, "resources/read", uri=outputs + "plot.png")
    unknown = refusal(stranger, "resources/read", uri="sandkeep://outputs/unknown/plot.png")
    assert (theirs.code, theirs.message) == (unknown.code, unknown.message)


def test_tasks_and_resources_keep_to_an_accounts_tools(site):
    client = site.client(site.token("ben"), revision=STATELESS, capabilities=TASKS)
    box = client.sandbox()
    box.bash("echo private > /outputs/note")
    assert len(listed_outputs(client.request("resources/list"))) == 1
    site.server.configure('[accounts.ben]\ntools = ["status"]')
    assert listed_outputs(client.request("resources/list")) == []
    uri = f"sandkeep://outputs/{box.id}/note"
    assert "read_file" in refusal(client, "resources/read", uri=uri).message
    assert "run_script" in refusal(client, "tasks/get", taskId=f"{box.id}.1").message


def test_resources_keep_to_an_environments_tools(site):
    site.server.configure('[environments.closed]\ntools = ["bash"]')
    client = site.client(site.token("eva"))
    box = client.sandbox(environment="closed")
    assert box.bash("echo private > /outputs/note").output == "Saved /outputs/note"
    assert listed_outputs(client.request("resources/list")) == []
    uri = f"sandkeep://outputs/{box.id}/note"
    assert "read_file" in refusal(client, "resources/read", uri=uri).message


def test_prompts_follow_the_configuration(site):
    clients = [site.client(), site.server.client()]
    for name in ("first", "second"):
        site.server.configure(f'[automations.{name}]\nprompt = "Look."')
        for client in clients:
            assert [each["name"] for each in client.request("prompts/list")["prompts"]] == [name]
