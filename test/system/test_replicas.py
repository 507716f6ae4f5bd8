"""Three daemons as one service."""

import contextlib
import json
import os
import secrets
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE, ProtocolError, Result, gate, wait_until
from issuer import Issuer
from replicas import Cluster
from serving import STATELESS, TASKS, Site
from test_explorer import Browser

EVERY = range(3)
UNREACHABLE = "cannot be reached"


@pytest.fixture(scope="module")
def running_cluster():
    with contextlib.closing(Cluster(3)) as running:
        yield running


@pytest.fixture
def cluster(running_cluster):
    yield running_cluster
    running_cluster.configure()


@pytest.fixture(scope="module")
def boxes(running_cluster):
    """One sandbox on each replica, with a variable and an output."""
    made = [running_cluster.sandbox_on(home, name=f"on {home}") for home in EVERY]
    for home, box in enumerate(made):
        assert not box.python(f"home = {home}; open('/outputs/home', 'w').write('{home}')").is_error
    return made


def status_with(cluster, replica, token):
    client = cluster.client(replica, token, revision=STATELESS)
    return client.post(client.message("tools/list")).status


def start_at_gate(client, box, name):
    """Starts a step that waits, and returns its call and its number."""
    step = box.bash("true").meta["step"] + 1
    call = client.sandbox(box.id).start("bash", command=f"echo ran >> {name}.runs; {gate(name)}")
    box.wait_at_gate(name)
    return call, step


def test_any_replica_answers_for_any_sandbox(cluster, boxes):
    assert [cluster.home_of(box.id) for box in boxes] == [0, 1, 2]
    assert len(boxes[0].id) == len("sb-") + 16, "as a single machine's"
    stranger = cluster.sites[1].token("stranger")
    for entry in EVERY:
        client = cluster.client(entry)
        listing = client.call("status").text
        for home, box in enumerate(boxes):
            assert client.sandbox(f" {box.id.upper()}").python("home").output == str(home)
            assert box.id in listing
            theirs = cluster.client(entry, stranger).call("status", sandbox_id=box.id)
            assert "Unknown sandbox ID" in theirs.text
        assert "Unknown sandbox ID" in client.call("status", sandbox_id="nonsense").text


def test_large_and_odd_calls_cost_nobody_the_connection(cluster, boxes):
    far = cluster.through(0, boxes[1])
    call, _ = start_at_gate(cluster.client(0), boxes[1], "odd")
    assert not far.call("write_file", path="large", content="é" * 4_000_000).is_error
    for depth in range(57, 62):
        nested = json.loads("[" * depth + "]" * depth)
        assert far.call("read_file", path=nested).is_error
    far.open_gate("odd")
    assert call.result().status == "ok"
    assert far.bash("wc -c < large").output == "8000000"


def test_the_command_line_and_stdio_reach_every_sandbox(cluster, boxes, tmp_path):
    server, box = cluster.servers[1], boxes[2]
    assert server.client().sandbox(box.id).python("home").output == "2"
    assert {each.id for each in boxes} <= {row["sandbox_id"] for row in server.json("ls")}
    assert server.json("show", box.id)["replica"] == 2
    data = os.urandom(9_000_000)
    (tmp_path / "there").write_bytes(data)
    server.cli("cp", tmp_path / "there", f"{box.id}:copied")
    server.cli("cp", f"{box.id}:copied", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == data
    actions = [entry["action"] for entry in cluster.servers[0].json("audit", "--sandbox", box.id)]
    assert (actions.count("write"), actions.count("fetch")) == (1, 1)


def test_tasks_and_resources_are_the_same_everywhere(cluster, boxes):
    clients = [cluster.client(each, revision=STATELESS, capabilities=TASKS) for each in EVERY]
    cluster.configure('inline_wait = "100ms"')
    arguments = {"sandbox_id": boxes[2].id, "command": f"{gate('task')}; echo late"}
    task_id = clients[0].request("tools/call", name="bash", arguments=arguments)["taskId"]
    cluster.configure()
    assert clients[1].request("tasks/get", taskId=task_id)["status"] == "working"
    boxes[2].open_gate("task")
    result = wait_until(lambda: clients[1].request("tasks/get", taskId=task_id).get("result"))
    assert Result(result).output == "late"

    boxes[1].bash("mkdir /outputs/many; touch /outputs/many/{1..600}")
    uris, cursor = [], None
    for client in clients[:2]:
        page = client.request("resources/list", cursor=cursor)
        uris += [resource["uri"] for resource in page["resources"]]
        cursor = page.get("nextCursor")
    assert cursor is None
    assert len(uris) == len(set(uris))
    assert sum("/many/" in uri for uri in uris) == 600
    boxes[1].bash("rm -r /outputs/many")
    for home, box in enumerate(boxes):
        uri = f"sandkeep://outputs/{box.id}/home"
        assert uri in uris
        assert clients[0].request("resources/read", uri=uri)["contents"][0]["text"] == str(home)
    template = {"type": "ref/resource", "uri": "sandkeep://outputs/{sandbox_id}/{+path}"}
    typed = {"name": "sandbox_id", "value": boxes[2].id[:10]}
    completion = clients[0].request("completion/complete", ref=template, argument=typed)
    assert completion["completion"]["values"] == [boxes[2].id]


@pytest.mark.parametrize("revision", ["2025-11-25", STATELESS])
def test_a_call_is_cancelled_through_a_third_replica(cluster, boxes, revision):
    client = cluster.client(0, revision=revision)
    call, step = start_at_gate(client, boxes[2], revision)
    client.site = cluster.sites[1]
    client.notify("notifications/cancelled", requestId=call.id)
    assert boxes[2].wait_for_step(step).status == "interrupted"


@pytest.mark.parametrize("entry", EVERY)
def test_code_sent_again_after_hanging_up_joins_its_first_run(cluster, boxes, entry):
    client, second, name = cluster.client(0), cluster.through(entry, boxes[2]), f"again{entry}"
    _, step = start_at_gate(client, boxes[2], name)
    cluster.configure('inline_wait = "100ms"')
    client.kill()
    again = second.bash(f"echo ran >> {name}.runs; {gate(name)}")
    cluster.configure()
    boxes[2].open_gate(name)
    assert again.meta["step"] == step
    assert boxes[2].bash(f"cat {name}.runs").output == "ran"


def test_a_session_ends_everywhere(cluster):
    client = cluster.client(0)
    session = {"Mcp-Session-Id": client.session}
    assert (
        cluster.sites[1].request("DELETE", "/mcp", token=client.token, headers=session).status
        == 200
    )
    client.site = cluster.sites[2]
    assert client.post(client.message("ping")).status == 404


def test_links_work_through_any_replica(cluster, boxes):
    box, data = cluster.through(1, boxes[2]), os.urandom(5_000_000)
    upload = box.call("share_file", path="a file", upload=True).meta["url"]
    with cluster.sites[0].socket() as broken:
        path = upload[upload.index("/uploads/") :]
        broken.sendall(
            f"PUT {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n1".encode()
        )
        broken.shutdown(socket.SHUT_WR)
        assert broken.recv(12) == b"HTTP/1.1 400"
    assert cluster.sites[0].request("PUT", upload, data).status == 201
    assert [site.request("PUT", upload, b"x").status for site in cluster.sites] == [410] * 3

    download = box.call("share_file", path="a file").meta["url"]
    assert all(site.request("GET", download).body == data for site in cluster.sites)
    part = cluster.sites[0].request("GET", download, headers={"Range": "bytes=4000000-4000009"})
    assert (part.status, part.body) == (206, data[4_000_000:4_000_010])
    assert cluster.sites[0].request("GET", download + "x").status == 404


def test_a_browser_signs_in_once_and_sees_everything(cluster, boxes):
    browser = Browser(cluster.sites[1], cluster.token)
    # A cookie is named after the Host, which a load balancer makes the same for all.
    names = [Browser(site, cluster.token).cookie.partition("=")[0] for site in cluster.sites]
    browser.cookie = "; ".join(f"{name}={browser.cookie.partition('=')[2]}" for name in names)
    for browser.site in cluster.sites:
        listing = browser.get("sandboxes")
        assert {box.id for box in boxes} <= {each["sandbox_id"] for each in listing["live"]}
        assert "incomplete" not in listing
        assert browser.get(f"sandboxes/{boxes[0].id}")["name"] == "on 0"
        assert browser.request("GET", f"sandboxes/{boxes[2].id}/file?path=home").body == b"2"
    assert browser.request("DELETE", "session").status == 204
    browser.site = cluster.sites[0]
    assert browser.request("GET", "sandboxes").status == 401


def test_memories_are_the_same_everywhere(cluster, boxes):
    stored = cluster.through(1, boxes[2]).call("remember", text="Lane four runs hot.")
    for entry in EVERY:
        assert boxes[2].id in cluster.client(entry).call("recall", query="lane").text
    cluster.servers[2].cli("memory", "rm", stored.meta["memory_id"])
    assert "Lane four" not in cluster.client(1).call("recall", query="lane").text


def test_outputs_on_another_replica_mount_as_a_copy(cluster, boxes):
    source, reader = boxes[1], boxes[2]
    run = f"outputs-{source.id}"
    survey = (
        "find . -printf '%y %p %l\\n' | sort | cat -v; find . -type f | sort | xargs cat | md5sum"
    )
    source.bash(
        "cd /outputs; mkdir -p deep/empty gone; head -c 9M /dev/urandom > deep/large; "
        r"echo odd > $'\xff'; ln -s /etc link; echo old > gone/file; mkfifo /outputs/pipe; cd -"
    )
    assert run in reader.call("mount_run").text
    assert "This is a copy" in reader.call("mount_run", run=run).text
    source.bash("rm /outputs/pipe")

    def same():
        return (
            reader.bash(f"(cd /runs/{run}; {survey})").output
            == source.bash(f"(cd /outputs; {survey})").output
        )

    assert same()
    assert "Read-only" in reader.bash(f"touch /runs/{run}/new").text
    source.bash(
        "(cd /outputs; rm -r gone link; mkdir link; echo new | tee link/passwd gone >> deep/large)"
    )
    assert not same()
    reader.call("mount_run", run=run)
    assert same()

    cluster.servers[0].cli("hibernate", reader.id)
    with cluster.without(1):
        assert reader.bash(f"cat /runs/{run}/link/passwd").text.startswith("new")
    fork = cluster.client(0).sandbox(fork_of=reader.id)
    assert cluster.home_of(fork.id) == 2
    assert fork.bash(f"cat /runs/{run}/gone").text.startswith("new")


def test_what_is_made_from_a_sandbox_is_made_beside_it(cluster, boxes):
    client, source = cluster.client(0), boxes[2]
    source.bash("touch /outputs/none.txt")
    cluster.settle()
    made = [client.call("mount_run", sandbox_id="new", run=f"outputs-{source.id}")]
    assert "copy" not in made[0].output
    cluster.configure(closed=[2])
    for pins in (f"{source.id}:/outputs/none.txt", f"/runs/outputs-{source.id}/none.txt"):
        made.append(client.call("new_sandbox", rebuild_from=pins))
    assert [cluster.home_of(result.meta["sandbox_id"]) for result in made] == [2, 2, 2]


def test_a_grant_holds_and_ends_across_replicas(cluster, boxes):
    run = f"outputs-{boxes[0].id}"
    theirs = cluster.sandbox_on(2, cluster.sites[1].token("colleague"))
    assert "There is no run" in theirs.call("mount_run", run=run).text
    cluster.servers[1].cli("runs", "grant", boxes[0].id, "colleague")
    assert [grant["run"] for grant in cluster.servers[2].json("runs", "grants")] == [run]
    assert not theirs.call("mount_run", run=run).is_error
    assert theirs.bash(f"cat /runs/{run}/home").output == "0"
    cluster.servers[1].cli("runs", "revoke", boxes[0].id, "colleague")
    assert theirs.bash(f"cat /runs/{run}/home").is_error
    assert not list((cluster.servers[2].state / "sandboxes" / theirs.id / "copies").iterdir())


def test_new_sandboxes_go_to_open_replicas_with_room(cluster, boxes):
    client = cluster.client(0, cluster.sites[0].token("placed"))

    def counts():
        return [row["sandboxes"] for row in cluster.servers[0].json("replicas")]

    def gains(count):
        before = counts()
        for _ in range(count):
            client.sandbox()
        return [now - then for now, then in zip(counts(), before, strict=True)]

    cluster.settle()
    assert gains(3) == [1, 1, 1]
    cluster.configure(closed=[0])
    assert gains(2) == [0, 1, 1]
    assert cluster.through(1, boxes[0]).python("home").output == "0"
    cluster.configure(closed=[0, 2])
    made = client.call("bash", sandbox_id="new", command="true").meta["sandbox_id"]
    assert cluster.home_of(made) == 1
    before = counts()
    assert cluster.servers[0].cli("run", "new", input="print(1)").stdout == "1\n"
    assert counts()[1] == before[1] + 1

    cluster.configure()
    cluster.settle()
    config = cluster.servers[1].config
    config.write_text(f'disk_reserve = "1000000GiB"\n{config.read_text()}')
    wait_until(lambda: cluster.servers[0].json("replicas")[1]["room_percent"] == 0)
    assert gains(2) == [1, 0, 1]
    cluster.configure(closed=EVERY)
    assert "closed to new ones" in client.call("bash", sandbox_id="new", command="true").text


def test_max_sandboxes_holds_across_replicas(cluster):
    token = cluster.sites[2].token("greedy")
    cluster.configure("max_sandboxes = 4")
    cluster.settle()
    clients = [cluster.client(each % 3, token) for each in range(12)]
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda client: client.call("new_sandbox"), clients))
    results += [client.call("new_sandbox") for client in clients[:4]]
    assert sum(not result.is_error for result in results) == 4
    assert all("max_sandboxes" in result.text for result in results if result.is_error)


def test_an_account_is_removed_restored_and_renewed_everywhere(cluster):
    token = cluster.sites[1].token("leaver")
    box = cluster.sandbox_on(2, token)
    server = cluster.servers[1]

    def held(account):
        (row,) = (row for row in server.json("account", "ls") if row["account"] == account)
        return row["sandboxes"], row["closed"]

    assert "1 sandbox" in server.cli("account", "remove", "leaver", check=False).stderr
    assert list(server.json("account", "remove", "leaver", "--yes")["ended"]) == [box.id]
    assert [status_with(cluster, each, token) for each in EVERY] == [401] * 3
    assert server.json("account", "restore", "leaver")["restored"] == [box.id]
    assert held("leaver") == (1, 0)
    server.cli("account", "remove", "leaver", "--yes")
    server.cli("account", "renew", "leaver")
    assert (held("leaver"), held("leaver~1")) == ((0, 0), (0, 1))
    heir = cluster.client(2, cluster.sites[2].token("leaver"))
    assert "Unknown sandbox ID" in heir.call("status", sandbox_id=box.id).text


def test_a_replica_that_missed_a_renewal_gives_the_heir_nothing(cluster):
    box = cluster.sandbox_on(2, cluster.sites[0].token("absent"))
    with cluster.without(2):
        cluster.configure(size=2)
        wait_until(lambda: len(cluster.states(0)) == 2)
        cluster.servers[0].cli("account", "remove", "absent", "--yes")
        cluster.servers[0].cli("account", "renew", "absent")
        cluster.configure()
    token = cluster.sites[0].token("absent")
    wait_until(lambda: status_with(cluster, 2, token) == 200)
    assert "Unknown sandbox ID" in cluster.client(2, token).call("status", sandbox_id=box.id).text


def test_a_removal_outranks_what_replica_0_has_from_before_it(cluster):
    server = cluster.servers[0]
    cluster.sites[0].token("gone")
    server.cli("account", "remove", "gone")
    with cluster.without(0):
        older = sqlite3.connect(server.state / "records/accounts.db")
        older.execute("UPDATE accounts SET removed_at = 0, version = 0 WHERE name = 'gone'")
        older.commit()
        older.close()
    for each in cluster.servers:
        assert "has been removed" in each.cli("token", "create", "gone", check=False).stderr


def test_an_oauth_name_belongs_to_its_first_user_everywhere(cluster):
    with contextlib.closing(Issuer()) as issuer:
        cluster.configure(
            f'[oauth]\nissuer = "{issuer.url}"\naudience = "all"\naccount_claim = "name"'
        )
        first, second = (issuer.sign("all", sub=sub, name="ana") for sub in ("one", "two"))
        assert status_with(cluster, 1, first) == 200
        assert [status_with(cluster, each, second) for each in (2, 1, 0)] == [403] * 3
        assert [status_with(cluster, each, first) for each in EVERY] == [200] * 3


def test_a_home_that_is_down_is_said_to_be_so(cluster, boxes):
    box, site = cluster.through(1, boxes[2]), cluster.sites[1]
    link = box.call("share_file", path="/outputs/home").meta["url"]
    call, step = start_at_gate(cluster.client(1), box, "crash")
    with cluster.without(2):
        assert (call.result().status, call.result().meta["step"]) == ("running", step)
        for result in (box.python("home"), box.client.call("new_sandbox", fork_of=box.id)):
            assert result.is_error
            assert UNREACHABLE in result.text
            assert "Nothing was done" in result.text
        listing = box.client.call("status").text
        assert "incomplete: replica 2" in listing
        assert boxes[0].id in listing
        assert "incomplete" in cluster.servers[0].cli("ls").stderr
        assert "replica 2" in Browser(site, cluster.token).get("sandboxes")["incomplete"]
        assert "dev.sandkeep/incomplete" in box.client.request("resources/list")["_meta"]
        with pytest.raises(ProtocolError, match=UNREACHABLE):
            box.client.request("resources/read", uri=f"sandkeep://outputs/{box.id}/home")
        assert site.request("GET", link).status == 503
        assert not any(box.client.call("new_sandbox").is_error for _ in EVERY)
        assert cluster.states(0) == ["open", "open", "unreachable"]
    box.open_gate("crash")
    assert box.bash("cat crash.runs").output == "ran"
    assert box.python("home").output == "2"
    assert site.request("GET", link).body == b"2"

    cluster.configure(size=2)
    wait_until(lambda: len(cluster.states(1)) == 2)
    assert UNREACHABLE in box.python("home").text
    cluster.configure()
    assert box.python("home").output == "2"


def test_a_replica_that_lost_its_state_gets_the_tokens_back(cluster):
    kept, revoked = (cluster.sites[0].token("veteran") for _ in range(2))
    cluster.servers[0].cli("token", "revoke", revoked)
    with cluster.without(0):
        for file in (cluster.servers[0].state / "records").glob("accounts.db*"):
            file.unlink()
    assert cluster.sites[0].first_token is None
    assert [status_with(cluster, 0, token) for token in (kept, revoked)] == [200, 401]


def test_tokens_are_made_used_and_revoked_without_replica_0(cluster, boxes):
    old = cluster.sites[0].token("early")
    with cluster.without(0):
        assert cluster.through(1, boxes[2]).python("home").output == "2"
        new = cluster.sites[1].token("late")
        assert "not reached replica 0" in cluster.servers[2].cli("token", "revoke", old).stderr
        assert [status_with(cluster, 1, old), status_with(cluster, 2, new)] == [401, 200]
        assert UNREACHABLE in cluster.client(1).call("recall", query="anything").text
    assert [status_with(cluster, 0, token) for token in (old, new)] == [401, 200]


def test_only_the_shared_key_joins(cluster, boxes):
    with socket.create_connection(("127.0.0.1", cluster.ports[0]), PATIENCE) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        with contextlib.suppress(ConnectionResetError):
            assert b"HTTP" not in plain.makefile("rb").read()

    server = cluster.servers[1]
    key = (server.folder / "key").read_text()
    with cluster.without(1):
        (server.folder / "key").write_text(secrets.token_hex(32))
        try:
            with contextlib.closing(Site(server)):
                assert cluster.states(1) == ["unreachable", "open", "unreachable"]
                assert "another key" in cluster.through(0, boxes[1]).python("home").text
        finally:
            (server.folder / "key").write_text(key)


def test_a_sandbox_cannot_reach_the_port_of_the_replicas(cluster):
    cluster.configure('environments.default.network = "full"')
    box = cluster.client(0).sandbox(network="full")
    for host in ("127.0.0.1", "localhost"):
        tunnel = f"curl -sS --noproxy '' --proxytunnel http://{host}:{cluster.ports[1]}"
        assert "403" in box.bash(tunnel).text


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (("localhost:", "localhost/"), "is not HOST:PORT"),
        (("replica = 1", "replica = 256"), "from 0 to 255"),
        (("closed = []", 'closed = ["1"]'), "whole numbers"),
        (("127.0.0.1:", "example.org:"), "must be an IP address"),
        (('key.file = "key"', ""), "key: must be"),
        (('key.file = "key"', 'key.file = "short"'), "at least 32 characters"),
        (("replica = 1", "replica = 2"), "has sandboxes of replica 0"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(cluster, boxes, make_server, change, complaint):
    server = make_server()
    (server.folder / "short").write_text("short")
    if "sandboxes" in complaint:
        (server.state / "outputs" / boxes[0].id).mkdir(parents=True)
    text = cluster.servers[1].config.read_text()
    server.configure(text[text.index("[cluster]") :].replace(*change))
    assert complaint in server.cli("daemon", check=False).stderr


@pytest.mark.slow
def test_a_silent_home_holds_nobody_for_long(cluster, boxes):
    box = cluster.through(0, boxes[2])
    with cluster.pausing(2):
        call = box.start("bash", command="echo ran >> silent.runs")
        assert "incomplete" in box.client.call("status").text
        assert "may or may not have taken effect" in call.result().text
        assert UNREACHABLE in box.python("home").text
    assert box.bash("touch silent.runs; wc -l < silent.runs").output in ("0", "1")
