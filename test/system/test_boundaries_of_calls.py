"""The limits on calls that no feature's own tests reach."""

import json
import socket

from boundaries import KIB, assert_limit, complaint, refusal
from connecting import call, stand_in
from harness import ProtocolError, gate, wait_until
from keeping import MIB, offer_run, ok

CONFIG = stand_in("one") + '[profiles.tiny]\ndisk_limit = "1MiB"'


def test_values_in_a_message(client):
    def attempt(values):
        try:
            client.request("ping", x=[0] * (values - 6))
        except ProtocolError as error:
            return error.message

    assert_limit(attempt, 100_000, "100000 values")


def test_messages_in_a_batch(server):
    client = server.client(revision="2025-03-26")

    def attempt(count):
        client.send([{"jsonrpc": "2.0", "id": f"n{n}", "method": "ping"} for n in range(count)])
        reply = client.receive()
        return None if isinstance(reply, list) and len(reply) == count else str(reply)

    assert_limit(attempt, 256, "1 to 256 messages")


def test_open_calls_and_queued_steps(server, box):
    steps = [box.start("bash", command=gate("queue"))]
    box.wait_at_gate("queue")
    steps += [box.start("bash", command=f": {n}") for n in range(99)]
    assert "100 steps are already queued" in refusal(box.bash(": one more"))
    waits = [box.start("status", step=1, wait=40) for _ in range(155)]
    assert refusal(box.call("status")) is None
    waits.append(box.start("status", step=1, wait=40))
    assert "Busy: 256 calls" in refusal(box.client.call("status"))
    server.client().sandbox(box.id).open_gate("queue")
    assert {pending.result().status for pending in steps + waits} <= {"ok", "running"}


def test_code_of_a_step(shared_box):
    assert_limit(lambda size: refusal(shared_box.bash("#" * size)), 8 * MIB, "limit of 8 MiB")


def test_recorded_code_counts_as_disk_but_a_short_step_always_runs(client):
    box = client.sandbox(profile="tiny")
    ok(box.bash("#" * 600 * KIB))
    ok(box.bash("head -c 500K /dev/zero > filler"))
    wait_until(lambda: "disk limit" in box.bash("true").text)
    assert_limit(lambda size: refusal(box.bash("#" * size)), 16 * KIB, "no room")
    ok(box.bash("rm filler"))


def test_a_number(shared_box):
    assert_limit(lambda n: refusal(shared_box.bash("true", timeout=n)), 10**12, "10^12")


def test_a_sandboxs_name(client):
    assert_limit(lambda n: refusal(client.call("new_sandbox", name="n" * n)), 200, "200 bytes")


def test_a_page_of_a_file(shared_box):
    def attempt(size):
        ok(shared_box.call("write_file", path="line", content="x" * size))
        text = shared_box.call("read_file", path="line").output
        return None if text == "x" * size else text

    assert_limit(attempt, 24_000, "Line 1 is cut")


def test_figures_shown(shared_box):
    show = "for n in range({}): plt.figure(figsize=(1, 1)); plt.plot([n]); plt.show()"
    shared_box.python("import matplotlib.pyplot as plt")
    results = [shared_box.python(show.format(count)) for count in (6, 7)]
    assert [len(result.images) for result in results] == [6, 6]
    assert results[1].text.count("/outputs/figures/") == 7


def test_mounted_runs(server, box):
    for number in range(257):
        offer_run(server, f"r{number}")
    mounts = [box.start("mount_run", run=f"r{number}") for number in range(256)]
    assert {pending.result().status for pending in mounts} == {"ok"}
    assert "at most 256 runs" in refusal(box.call("mount_run", run="r256"))


def test_a_shared_path(shared_box):
    def attempt(size):
        path = ("/" + "p" * 99) * 10 + "/" + "p" * (size - 1001)
        return refusal(shared_box.call("share_file", path=path, upload=True))

    assert_limit(attempt, 1024, "1024 bytes")


def test_depth_of_folders_that_are_copied(server, client, box, tmp_path):
    def nest(depth):
        ok(box.bash(f"mkdir -p /outputs{'/d' * depth}"))

    def fork(depth):
        nest(depth)
        return refusal(client.call("new_sandbox", fork_of=box.id))

    def copy(depth):
        nest(depth)
        return complaint(server.cli("cp", f"{box.id}:/outputs", tmp_path, check=False))

    for attempt in fork, copy:
        assert_limit(attempt, 256, "256")
        ok(box.bash("rm -r /outputs/d"))


def test_a_git_address_and_clones_at_once(make_server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        box = make_server(f'inline_wait = "50ms"\n[git]\nhosts = ["{host}"]').client().sandbox()

        def clone(size):
            url = f"http://{host}/".ljust(size, "r")
            return refusal(box.call("clone_repo", url=url, path=f"to-{size}"))

        assert_limit(clone, 2048, "limit of 2048 bytes")
        assert [clone(size) for size in range(100, 115)] == [None] * 15
        assert "16 clones" in clone(115)
        assert clone(100) is None


def test_a_requirements_file(client, shared_box):
    def attempt(text):
        ok(shared_box.call("write_file", path="needs.txt", content=text))
        return refusal(client.call("new_sandbox", rebuild_from=f"{shared_box.id}:needs.txt"))

    assert_limit(lambda size: attempt("numpy\n".ljust(size, "#")), MIB, "1 MiB")
    assert_limit(lambda count: attempt("numpy\n" * count), 5000, "more than 5000")


def test_a_note_and_a_query(client):
    assert_limit(lambda n: refusal(client.call("remember", text="x" * n)), 4000, "4000 bytes")
    assert_limit(lambda n: refusal(client.call("recall", query="x" * n)), 2000, "2000 bytes")


def test_binary_blocks_in_a_connectors_result(shared_box):
    def attempt(count):
        block = {"type": "image", "mimeType": "image/png", "data": "AAAA"}
        result = json.dumps({"content": [block] * count})
        return refusal(call(shared_box.client, "one.verbatim", shared_box.id, result=result))

    assert_limit(attempt, 100, "limit of 100")


def test_a_call_from_a_script(shared_box):
    def attempt(size):
        code = f"""
import json, sandkeep._line
request = dict(action="find_tools", query="echo", padding="")
request["padding"] = "x" * ({size} - len(json.dumps(request)) - 1)
with sandkeep._line.Line(request): pass"""
        return refusal(shared_box.python(code))

    assert_limit(attempt, 4 * MIB, "limit of 4 MiB")


def test_tools_of_a_connector(make_server):
    server = make_server()

    def attempt(count):
        server.configure(stand_in("wide", f'env = {{ TOOL_COUNT = "{count}" }}'))
        text = server.client().call("find_tools", query="echo").text
        return None if "wide.echo" in text else text

    assert_limit(attempt, 10_000, "limit of 10000 tools")


def test_calls_of_an_account_over_http(site):
    client = site.client(site.token("ana"), revision="2025-03-26")
    box = client.sandbox()
    step = box.start("bash", command=gate("flood"))
    box.wait_at_gate("flood")
    arguments = {"sandbox_id": box.id, "step": 1, "wait": 40}
    wait = client.message("tools/call", name="status", arguments=arguments)

    def hold(count):
        batch = [wait | {"id": number} for number in range(count)]
        connection = site.connection()
        connection.request("POST", "/mcp", json.dumps(batch), client.headers(batch))
        return connection

    held = [hold(256), hold(254)]
    assert refusal(client.call("status")) is None
    held.append(hold(1))
    assert "Busy: 512 calls" in wait_until(lambda: refusal(client.call("status")))
    site.server.cli("account", "remove", "ana", "--yes")
    assert step.result().status == "interrupted"
    for connection in held:
        assert b"Busy" not in connection.getresponse().read()
        connection.close()
