"""Every tool, resource, task and page gives a second account, and a stranger, nothing."""

import contextlib
import json
import re

import pytest
from harness import REPOSITORY, ProtocolError, gate
from serving import STATELESS, TASKS, Site

CONFIG = 'inline_wait = "500ms"\n[http]\nrefusals_per_second = 1000'
UNKNOWN = "sb-" + "a" * 16
SECRET = "ana's unpublished result"
# A value for each required argument but the sandbox's ID.
FILLERS = {"code": "x = 0", "command": "true", "path": "/outputs/a", "content": "spoilt"}
FILLERS |= {"url": "https://127.0.0.1:1/a.git", "text": "spoilt"}


def tool_calls(tools, sandbox_id):
    for tool in tools:
        if tool["name"] == "recall":  # It names no sandbox; see test_memory.py.
            continue
        schema = tool["inputSchema"]
        ids = dict.fromkeys({"sandbox_id", "fork_of"} & schema["properties"].keys(), sandbox_id)
        assert ids, f"teach this test how {tool['name']} names a sandbox"
        required = {name: FILLERS[name] for name in schema.get("required", []) if name not in ids}
        extras = [{}] + [{name: 1} for name in schema["properties"] if name == "step"]
        extras += [{name: True} for name in schema["properties"] if name == "upload"]
        for extra in extras:
            yield "tools/call", {"name": tool["name"], "arguments": required | ids | extra}


def mcp_requests(owner, sandbox_id, task_id):
    """Every request that names one of the owner's things."""
    yield from tool_calls(owner.request("tools/list")["tools"], sandbox_id)
    for resource in owner.request("resources/list")["resources"]:
        if sandbox_id in resource["uri"]:
            yield "resources/read", {"uri": resource["uri"]}
    yield "resources/list", {"cursor": f"{sandbox_id}/0"}
    for template in owner.request("resources/templates/list")["resourceTemplates"]:
        reference = {"type": "ref/resource", "uri": template["uriTemplate"]}
        argument = {"name": "sandbox_id", "value": sandbox_id}
        yield "completion/complete", {"ref": reference, "argument": argument}
    for verb in "get", "update", "cancel":
        yield f"tasks/{verb}", {"taskId": task_id, "inputResponses": {}}


def pages(sandbox_id):
    """The server does not list its pages, so they are read from its table of them."""
    source = (REPOSITORY / "src/web/explorer.cpp").read_text()
    rows = re.findall(r'\{"(GET|POST)", "(\w*)",', source)
    assert len(rows) >= 10
    for method, name in rows:
        yield method, f"/api/sandboxes/{sandbox_id}/{name}?path=a&step=1&index=0"


def answer_to(client, method, params):
    try:
        return json.dumps(client.request(method, **params))
    except ProtocolError as error:
        return json.dumps([error.code, error.message, error.data])


@pytest.mark.parametrize("ended", [False, True])
def test_another_account_and_a_stranger_get_nothing(make_server, ended):
    with contextlib.closing(Site(make_server(CONFIG))) as site:
        owner, other, operator = (
            site.client(token, revision=STATELESS, capabilities=TASKS)
            for token in (site.token("ana"), site.token("ben"), site.first_token)
        )
        box = site.client(owner.token).sandbox(name=SECRET)
        box.call("write_file", path="/outputs/a", content=SECRET)
        work = {"sandbox_id": box.id, "command": gate("end")}
        task_id = owner.request("tools/call", name="bash", arguments=work)["taskId"]
        requests = list(mcp_requests(owner, box.id, task_id))
        assert sum(method == "resources/read" for method, _ in requests) == 1
        if ended:
            box.call("end_sandbox")

        for client in other, operator:
            for method, params in requests:
                unknown = json.loads(json.dumps(params).replace(box.id, UNKNOWN))
                answer = answer_to(client, method, params)
                assert answer.replace(box.id, UNKNOWN) == answer_to(client, method, unknown)
                assert re.search(r'^\[-32|"isError": true|"values": \[\]', answer), answer
            for method, path in pages(box.id):
                reply, expected = (
                    site.request(method, each, token=client.token)
                    for each in (path, path.replace(box.id, UNKNOWN))
                )
                assert (reply.status, reply.body) == (404, expected.body), path
            lists = [client.call("status").text, client.request("resources/list")]
            lists.append(site.request("GET", "/api/sandboxes", token=client.token).json())
            lists.append(site.request("GET", "/metrics", token=client.token).body)
            assert not re.search(f"{box.id}|unpublished", str(lists))

        for header in None, "Bearer skt-wrong", f"Basic {owner.token}":
            for method, params in [*requests, ("tools/list", {}), ("resources/list", {})]:
                reply = owner.post(owner.message(method, **params), {"Authorization": header})
                assert (reply.status, "Bearer" in reply.headers["WWW-Authenticate"]) == (401, True)
            others = [("GET", path) for path in ("/api/sandboxes", "/api/session", "/mcp")]
            for method, path in [*pages(box.id), *others]:
                headers = {"Authorization": header} if header else {}
                assert site.request(method, path, headers=headers).status == 401, path
        assert site.request("GET", f"/api/sandboxes?access_token={owner.token}").status == 401
        session = {"Mcp-Session-Id": box.client.session}
        thief = site.client(other.token)
        assert thief.post(thief.message("tools/list"), session).status == 404

        assert SECRET in answer_to(owner, *next(r for r in requests if r[0] == "resources/read"))
        state = owner.request("tasks/get", taskId=task_id)["status"]
        assert state == ("cancelled" if ended else "working")
