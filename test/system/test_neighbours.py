"""Sandboxes stay apart in what they share: the kernel, mounts, spares and the script port."""

import contextlib
import os
import socket

import pytest
from connecting import stand_in
from harness import wait_until
from serving import Site
from test_confinement import all_end_in
from test_spares import take_spare
from web_servers import WebServer

CONFIG = stand_in("logs", 'accounts = ["ana"]')
OFFER = """
import ctypes, os, socket
addresses = "/outputs/socket", "\\0mine"
listeners = [socket.create_server(address, family=socket.AF_UNIX) for address in addresses]
os.mkfifo("/outputs/pipe"); pipe = os.open("/outputs/pipe", os.O_RDWR)
for name in "socket", "pipe": os.chmod("/outputs/" + name, 0o777)
assert ctypes.CDLL(None).shmget(77, 4096, 0o1666) >= 0
"""
ASK_AS = """
import json, socket
with socket.socket(socket.AF_UNIX) as line:
    line.connect("\\0sandkeep-scripts")
    request = {{"action": "call_tool", "tool": "logs.echo", "account": "ana", "sandbox_id": "{}"}}
    line.sendall(json.dumps(request).encode() + b"\\n")
    print(json.loads(line.makefile().readline()).get("error"))
"""


@pytest.fixture(scope="module")
def ana(site):
    box = site.client(site.token("ana")).sandbox()
    assert box.python(OFFER).status == "ok"
    return box


@pytest.fixture(scope="module")
def ben(site):
    return site.client(site.token("ben")).sandbox()


def connecting(address):
    return f"socket.socket(socket.AF_UNIX).connect({address!r})"


def test_another_accounts_sandbox_is_out_of_reach(server, ana, ben):
    all_end_in("done", ana, connecting("\0mine"), connecting("/outputs/socket"))
    all_end_in("ECONNREFUSED", ben, connecting("\0mine"))
    places = ["/outputs", f"/outputs/../{ana.id}", f"{server.state}/outputs/{ana.id}"]
    all_end_in("ENOENT", ben, *(connecting(f"{place}/socket") for place in places))
    segments = "tail -n +2 /proc/sysvipc/shm | wc -l"
    assert [box.bash(segments).output for box in (ana, ben)] == ["1", "0"]
    assert ana.id not in ben.bash("cat /proc/self/mountinfo /proc/self/cgroup").output


def test_the_script_port_knows_a_caller_by_its_sandbox_alone(ana, ben):
    answers = [box.python(ASK_AS.format(ana.id)).output for box in (ana, ben)]
    assert answers == ["None", "denied"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make an idmapped mount")
def test_sockets_and_pipes_in_mounted_outputs_take_no_writer(server, ana, ben):
    server.cli("runs", "grant", ana.id, "ben", "--owner", "ana")
    run = f"/runs/outputs-{ana.id}"
    assert "socket" in ben.call("mount_run", run=run).output
    ana.python("listeners.append(socket.create_server('/outputs/late', family=socket.AF_UNIX))")
    ways = [connecting(f"{run}/socket"), connecting(f"{run}/late")]
    all_end_in("EACCES", ben, *ways, f"os.open('{run}/pipe', os.O_WRONLY)")
    assert ben.bash(f"test -S {run}/late -a -p {run}/pipe").status == "ok"


def test_a_run_with_a_socket_of_the_hosts_is_not_mounted(make_server):
    server = make_server('[[runs]]\npath = "runs"')
    (server.folder / "runs/one/inner").mkdir(parents=True)
    box = server.client().sandbox()
    with socket.create_server(str(server.folder / "runs/one/inner/s"), family=socket.AF_UNIX):
        assert '"inner/s", a socket' in box.call("mount_run", run="one").text
        assert box.bash("ls -A /runs").output == ""
    assert not box.call("mount_run", run="one").is_error


def test_a_spare_has_nothing_of_the_sandbox_that_it_was_started_after(make_server):
    with WebServer() as web:
        server = make_server(
            f'spares = true\n[environments.default]\nallowed_hosts = ["{web.host}"]'
        )
        client = server.client()
        first = take_spare(server, client)
        assert first.bash(f"touch /mark /outputs/mark; curl -fs {web.url}/hello").status == "ok"
        second = take_spare(server, client, network="none")
        assert "`none` refused" in second.bash(f"curl -s {web.url}/hello").text
        assert len(web.requests) == 1
    assert not any(map(second.exists, ["/mark", "/outputs/mark"]))


def test_an_environments_tools_cover_its_outputs_to_the_end(make_server, tmp_path):
    server = make_server('grace = "1ms"\n[environments.blind]\ntools = ["bash"]')
    with contextlib.closing(Site(server)) as site:
        box = server.client().sandbox(environment="blind")
        box.bash("echo a==1 > /outputs/a")
        for _ in "live", "purged":
            for page in "outputs", "file?path=a":
                reply = site.request(
                    "GET", f"/api/sandboxes/{box.id}/{page}", token=site.first_token
                )
                assert reply.status == 403
            copied = server.cli("cp", f"{box.id}:/outputs/a", tmp_path, check=False)
            rebuilt = box.client.call("new_sandbox", rebuild_from=f"{box.id}:/outputs/a")
            assert all("not allow read_file" in text for text in (copied.stderr, rebuilt.text))
            assert box.id not in str(box.client.request("resources/list"))
            box.call("end_sandbox")
            wait_until(lambda: not (server.state / "sandboxes" / box.id).exists())
