"""What a sandbox can reach, tried against servers on the host's loopback.

The rule for private and link-local addresses is tested in test/unit/egress_rules_test.cpp.
"""

import base64
import hashlib
import json
import urllib.parse

import pytest
from git_server import GitServer
from harness import peak_memory, wait_until
from keeping import MIB, needs_criu, ok
from web_servers import NOISE, CompanyProxy, WebServer

NOISE_DIGEST = hashlib.sha256(NOISE).hexdigest()
PASSWORD = "p@ss/w:rd"
# curl sends plain HTTP to the proxy, or with -p asks it for a tunnel.
WAYS = ["curl -sS", "curl -sS -p"]

TALK = """
import os, socket
def connect():
    return socket.create_connection(("127.0.0.1", int(os.environ["http_proxy"].split(":")[2])))
def talk(text):
    with connect() as proxy:
        proxy.sendall(text.encode())
        proxy.shutdown(socket.SHUT_WR)
        return proxy.makefile().read()
"""


def allowing(*hosts, more=""):
    return f"[environments.default]\nallowed_hosts = {json.dumps(hosts)}\n{more}\n"


def talk(box, *requests):
    """Sends requests to the proxy all at once, and returns its whole answer."""
    text = "".join(f"{request}\r\n\r\n" for request in requests)
    return box.python(f"{TALK}print(talk({text!r}))").output


def names_refusal(result, host, policy):
    return f"`{policy}` refused {host}" in result.text


@pytest.fixture(scope="module")
def web():
    with WebServer() as started:
        yield started


@pytest.fixture(scope="module")
def other_web():
    with WebServer() as started:
        yield started


@pytest.fixture
def unlisted():
    with WebServer() as started:
        yield started
        assert started.requests == []


@pytest.fixture(scope="module")
def forge(tmp_path_factory):
    with GitServer(tmp_path_factory.mktemp("forge"), tls=True) as started:
        started.create("demo")
        yield started


@pytest.fixture(scope="module")
def config(web, other_web, forge):
    return f"""
        {allowing(web.host, other_web.host, forge.host)}
        [environments.open]
        network = "full"
        allowed_hosts = ["{web.host}"]
        [git]
        ca_file = "{forge.ca_file}"
    """


@pytest.fixture(scope="module")
def boxes(server, config):
    """A sandbox for each policy."""
    server.configure(config)
    client = server.client()
    return {
        "none": client.sandbox(network="none"),
        "trusted": client.sandbox(),
        "full": client.sandbox(environment="open"),
    }


@pytest.fixture
def trusted(boxes):
    return boxes["trusted"]


@pytest.mark.parametrize("policy", ["none", "trusted", "full"])
class TestEachPolicy:
    def test_a_listed_host_is_reached_unless_there_is_no_network(self, boxes, policy, web):
        for curl in WAYS:
            web.requests.clear()
            result = boxes[policy].bash(f"{curl} {web.url}/hello")
            if policy == "none":
                assert names_refusal(result, web.host, policy)
                assert web.requests == []
            else:
                assert result.output == "/hello"

    def test_the_hosts_other_ports_are_refused_by_any_name(self, boxes, policy, unlisted):
        for name in ("127.0.0.1", "localhost", "0.0.0.0"):
            host = f"{name}:{unlisted.server_port}"
            for curl in WAYS:
                result = boxes[policy].bash(f"{curl} --fail http://{host}/ 2>/dev/null")
                assert result.meta["exit_code"] != 0
                assert names_refusal(result, host, policy)

    def test_the_sandboxs_own_server_is_reached(self, boxes, policy):
        served = boxes[policy].bash("""
            echo mine > page; python -m http.server 8000 &>/dev/null &
            until curl -sf --noproxy '*' 127.0.0.1:8000 >/dev/null; do sleep 0.05; done
            curl -sS localhost:8000/page 0.0.0.0:8000/page; curl -sS -p 127.0.0.1:8000/page
            kill $!
        """)
        assert served.output.splitlines()[:3] == ["mine"] * 3

    def test_clone_repo_follows_the_policy(self, boxes, policy, forge, unlisted):
        refused = boxes[policy].call("clone_repo", url=f"{unlisted.url}/demo.git")
        assert refused.is_error
        assert names_refusal(refused, unlisted.host, policy)
        # Only the default environment lists the forge.
        result = boxes[policy].call("clone_repo", url=f"{forge.url}/demo.git")
        assert result.is_error == (policy != "trusted")
        assert names_refusal(result, forge.host, policy) == result.is_error


def test_the_proxy_is_the_only_way_out(boxes, web):
    interfaces = "grep -oP '\\w+(?=:)' /proc/net/dev"
    direct = boxes["full"].bash(f"{interfaces} | xargs; curl -s --noproxy '*' {web.url}")
    assert (direct.text.splitlines()[0], direct.meta["exit_code"]) == ("lo", 7)


def test_a_refusal_is_told_once_and_python_hears_it_too(trusted, unlisted):
    result = trusted.python(f"""
import contextlib, urllib.request
for _ in range(20):
    with contextlib.suppress(OSError): urllib.request.urlopen("https://{unlisted.host}")
""")
    assert result.text.count(f"`trusted` refused {unlisted.host}") == 1
    assert "allowed_hosts" in result.text
    assert trusted.python("1").output == "1"


def test_a_setup_script_is_under_the_policy(server, config, boxes, web, unlisted):
    setup = f"curl -sS {web.url}/fetched {unlisted.url} > /workspace/got"
    server.configure(
        f'{config}\n[environments.prepared]\nallowed_hosts = ["{web.host}"]\nsetup = "{setup}"'
    )
    client = server.client()
    got = client.sandbox(environment="prepared").call("read_file", path="got")
    assert "/fetched" in got.text
    assert names_refusal(got, unlisted.host, "trusted")
    got = client.sandbox(environment="prepared", network="none").call("read_file", path="got")
    assert names_refusal(got, web.host, "none")


class TestHttp:
    @pytest.mark.parametrize("curl", WAYS)
    def test_bodies_arrive_whole_in_both_directions(self, trusted, web, curl):
        result = trusted.bash(f"""
            {curl} {web.url}/noise/{{sized,chunked,unframed}} -o a -o b -o c
            sha256sum a b c | cut -c-64
            {curl} --data-binary @a -H 'Expect: 100-continue' --expect100-timeout 600 {web.url}
            {curl} --data-binary @a -H 'Transfer-Encoding: chunked' -H Expect: {web.url}
        """)
        assert result.output.split() == [NOISE_DIGEST] * 5

    def test_a_download_that_breaks_off_is_an_error(self, trusted, web):
        assert trusted.bash(f"curl -s {web.url}/cut").meta["exit_code"] == 18

    def test_each_pipelined_request_is_checked(self, trusted, web, other_web, unlisted):
        web.requests.clear()
        answer = talk(
            trusted,
            f"GET {web.url}/1 HTTP/1.1\r\nHost: elsewhere\r\nProxy-Connection: keep-alive",
            f"HEAD {web.url}/2 HTTP/1.1",
            f"GET {other_web.url}/3 HTTP/1.1",
            f"GET {unlisted.url}/4 HTTP/1.1\r\nHost: {web.host}",
        )
        shown = [line[:12] for line in answer.splitlines() if line.startswith(("HTTP/", "/"))]
        assert shown == ["HTTP/1.1 200", "/1", "HTTP/1.1 200", "HTTP/1.1 200", "/3", "HTTP/1.1 403"]
        first, second = web.requests
        assert first.headers.get_all("Host") == [web.host]
        assert "Proxy-Connection" not in first.headers
        assert first.client_port == second.client_port

    def test_a_request_is_repeated_if_a_kept_connection_closes(self, trusted, web):
        assert "\n/next" in talk(
            trusted, f"GET {web.url}/once HTTP/1.1", f"GET {web.url}/next HTTP/1.1"
        )

    def test_an_upgrade_becomes_a_tunnel(self, trusted, web):
        head = f"GET {web.url}/upgrade HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: shout"
        answer = talk(trusted, head, "hello")
        assert answer.startswith("HTTP/1.1 101")
        assert "HELLO" in answer

    def test_a_bad_request_is_told_why(self, trusted, web):
        assert "not valid HTTP" in talk(trusted, "hello")
        assert "whole http:// URL" in talk(trusted, "GET / HTTP/1.1")
        assert "64 KiB" in talk(trusted, f"GET {web.url} HTTP/1.1\r\nA: {'a' * 66_000}")
        assert "200 OK" in talk(trusted, f"GET {web.url} HTTP/1.1\r\nA: {'a' * 65_000}")
        assert "proxy itself" in trusted.bash("curl -s $http_proxy").output


def test_connections_are_bounded_and_unread_ones_cost_no_memory(server, boxes, trusted, web):
    before = peak_memory(server.daemon_pid())
    held = trusted.python(f"""{TALK}
held = [connect() for _ in range(256)]
for each in held[:8]: each.sendall(b"GET {web.url}/endless HTTP/1.1\\r\\n\\r\\n"); each.recv(1)
with connect() as extra: print(extra.recv(12).decode())
""")
    assert ok(held) == "HTTP/1.1 503"
    assert "256" in held.text
    assert boxes["full"].bash(f"curl -sS {web.url}/neighbour").output == "/neighbour"
    assert peak_memory(server.daemon_pid()) - before < 32 * MIB
    trusted.python("for each in held: each.close()\ndel held, each, extra")
    wait_until(lambda: trusted.bash(f"curl -sf {web.url}").status == "ok")


def test_git_clones_inside(trusted, forge):
    trusted.call("write_file", path="ca.pem", content=forge.ca_file.read_text())
    clone = f"GIT_SSL_CAINFO=ca.pem git clone -q {forge.url}/demo.git inside"
    assert trusted.bash(f"{clone} && cat inside/counter.txt").output == "1"


def test_what_pip_and_apt_install_stays(server, trusted, web):
    web.publish_wheel("tiny", "1.0")
    ok(trusted.bash(f"PIP_INDEX_URL={web.url}/simple pip install tiny"))
    install = trusted.bash("apt-get update && apt-get install -y hello")
    ok(trusted.wait_for_step(install.meta["step"]))
    server.cli("hibernate", trusted.id)
    assert ok(trusted.python("import tiny; tiny.VERSION")) == "'1.0'"
    assert ok(trusted.bash("hello")) == "Hello, world!"


@pytest.mark.parametrize("way", ["snapshot", pytest.param("exact", marks=needs_criu)])
def test_the_proxy_is_back_after_hibernation_and_a_killed_daemon(make_server, web, unlisted, way):
    server = make_server(f"exact_hibernation = {json.dumps(way == 'exact')}\n{allowing(web.host)}")
    box = server.client().sandbox()

    def check(box):
        result = box.bash(f"curl -sS {web.url}/back {unlisted.url}")
        assert ok(result) == "/back"
        assert names_refusal(result, unlisted.host, "trusted")
        # A connection that is open at that moment must not be in the way.
        ok(box.bash("exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; sleep 600 <&3 &"))

    check(box)
    assert server.json("hibernate", box.id)["way"] == way
    check(box)
    server.kill_daemon()
    check(server.client().sandbox(box.id))


class TestUpstream:
    @pytest.fixture
    def company(self):
        with CompanyProxy(f"ana:{PASSWORD}") as started:
            yield started

    def url_of(self, company, password=PASSWORD):
        return f"http://ana:{urllib.parse.quote(password, safe='')}@{company.host}"

    def test_it_carries_all_but_the_exceptions(self, make_server, company, web, other_web, forge):
        port = web.server_port
        hosts = allowing(f"*.mirror.test:{port}", other_web.host, forge.host)
        server = make_server(
            f'upstream_proxy = "{self.url_of(company)}"\nno_proxy = ["{other_web.host}"]\n'
            f'{hosts}[git]\nca_file = "{forge.ca_file}"'
        )
        box = server.client().sandbox()
        for curl in WAYS:
            fetch = f"{curl} a.b.mirror.test:{port}/far {other_web.url}/near"
            assert box.bash(fetch).output == "/far\n/near"
            assert "Proxy-Authorization" not in web.requests[-1].headers
        upgrade = "Connection: Upgrade\r\nUpgrade: shout"
        assert "HI" in talk(
            box, f"GET http://ws.mirror.test:{port}/upgrade HTTP/1.1\r\n{upgrade}", "hi"
        )
        for host in (f"mirror.test:{port}", f"a.badmirror.test:{port}", "a.mirror.test:80"):
            assert names_refusal(box.bash(f"curl -s {host}"), host, "trusted")
        ok(box.call("clone_repo", url=f"{forge.url}/demo.git"))
        assert {(request.method, request.target) for request in company.requests} == {
            ("GET", f"http://a.b.mirror.test:{port}/far"),
            ("CONNECT", f"a.b.mirror.test:{port}"),
            ("CONNECT", f"ws.mirror.test:{port}"),
            ("CONNECT", forge.host),
        }
        assert "ana" not in box.bash("env | grep -i _proxy").output

    def test_the_daemons_variables_name_it_too(self, make_server, company, web, tmp_path):
        variables = dict.fromkeys(["http_proxy", "https_proxy", "no_proxy", "NO_PROXY"], "")
        variables |= {"HTTP_PROXY": self.url_of(company), "HTTPS_PROXY": "socks5://127.0.0.1:1"}
        with GitServer(tmp_path) as plain:
            plain.create("demo")
            hosts = [f"web.test:{web.server_port}", f"git.test:{plain.port}"]
            box = make_server(allowing(*hosts), env=variables).client().sandbox()
            assert box.bash(f"curl -sS {hosts[0]}/far").output == "/far"
            assert "https_proxy variable cannot" in box.bash(f"curl -s -p {hosts[0]}").text
            ok(box.call("clone_repo", url=f"http://{hosts[1]}/demo.git"))
        assert {request.method for request in company.requests} == {"GET", "POST"}

    def test_a_wrong_password_is_named_and_never_shown(self, make_server, company, web):
        server = make_server(
            f'upstream_proxy = "{self.url_of(company, "hunter2")}"\n{allowing(web.host)}'
        )
        box = server.client().sandbox()
        results = [box.bash(f"{curl} -i {web.url}") for curl in WAYS]
        results.append(box.call("clone_repo", url=f"https://{web.host}/demo.git"))
        assert all(f"upstream proxy answered 407 for {web.host}" in r.text for r in results)
        shown = "".join(r.text for r in results) + (server.state / "daemon.log").read_text()
        assert "hunter2" not in shown
        assert base64.b64encode(b"ana:hunter2").decode() not in shown
