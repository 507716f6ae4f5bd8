"""The HTTP server: bad, slow and too many requests, strange origins, TLS, start and stop."""

import contextlib
import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
import time

import pytest
from harness import PATIENCE, gate, peak_memory, wait_until
from serving import Reply, Site

CONFIG = """
public_url = "https://sandkeep.example"
[http]
allowed_hosts = ["Lab.Example"]
allowed_origins = ["https://app.example"]
"""
MAX_BYTES = 32 * 2**20
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture
def make_site(make_server):
    """Starts `serve` for one test, on a Server or on a new one with this TOML."""
    with contextlib.ExitStack() as stack:

        def make(server="", **options):
            server = make_server(server) if isinstance(server, str) else server
            return stack.enter_context(contextlib.closing(Site(server, **options)))

        yield make


def reply_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response)


def exchange(site, data):
    with site.socket() as connection:
        connection.sendall(data)
        return reply_on(connection)


def post_head(site, *fields, token=None):
    lines = [
        "POST /mcp HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {token or site.first_token}",
        "Content-Type: application/json",
        *fields,
    ]
    return "\r\n".join([*lines, "", ""]).encode()


def metrics(site):
    reply = site.request("GET", "/metrics", token=site.first_token)
    samples = [line.split() for line in reply.body.decode().splitlines() if line[0] != "#"]
    return {name: int(value) for name, value in samples}


def test_probes_need_no_token_and_the_rest_does(site):
    assert site.request("GET", "/healthz").body == b"ok\n"
    assert site.request("GET", "/readyz").status == 200
    for route in ("GET /metrics", "POST /mcp", "GET /mcp", "DELETE /mcp"):
        for token in (None, "wrong"):
            reply = site.request(*route.split(), token=token)
            assert reply.status == 401
            assert reply.headers["WWW-Authenticate"].startswith("Bearer")
    assert site.request("GET", "/no/such").status == 404
    assert site.request("PUT", "/healthz").headers["Allow"] == "HEAD, GET"


def test_metrics_follow_responses_and_sandboxes(site):
    site.request("GET", "/no/such")
    before = metrics(site)
    site.request("GET", "/no/such")
    site.client().sandbox().bash("true")
    after = metrics(site)
    missing = 'sandkeep_http_responses_total{code="404"}'
    assert after[missing] == before[missing] + 1
    assert after['sandkeep_sandboxes{state="idle"}'] == 1
    assert after["process_resident_memory_bytes"] > 2**20


def test_one_connection_carries_many_requests(site):
    body = json.dumps(PING).encode()
    chunked = b"5\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (body[:5], len(body) - 5, body[5:])
    with site.socket() as connection:
        connection.sendall(
            post_head(site, f"Content-Length: {len(body)}", token="wrong")
            + body
            + post_head(site, "Transfer-Encoding: chunked")
            + chunked
            + HEALTH.replace(b"GET", b"HEAD")
            + b"Connection: close\r\n\r\n"
        )
        _, refused, answered, head = connection.makefile("rb").read().split(b"HTTP/1.1 ")
    assert refused.startswith(b"401")
    assert answered.endswith(b'"result":{}}')
    assert head.startswith(b"200")
    assert head.endswith(b"\r\n\r\n")


def test_a_body_is_invited_only_if_it_will_be_read(site):
    body = json.dumps(PING).encode()
    fields = [f"Content-Length: {len(body)}", "Expect: 100-continue"]
    with site.socket() as connection:
        connection.sendall(post_head(site, *fields, token="wrong"))
        assert connection.recv(12) == b"HTTP/1.1 401"
    with site.socket() as connection:
        connection.sendall(post_head(site, *fields))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert reply_on(connection).json()["result"] == {}


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"nonsense\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00", 400),
        (b"GET /healthz HTTP/1.1\r\n\r\n", 400),
        (HEALTH + b"Host: localhost\r\n\r\n", 400),
        (HEALTH + b"No colon\r\n\r\n", 400),
        (HEALTH + b"Content-Length: -1\r\n\r\n", 400),
        (HEALTH + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (HEALTH + b"Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (HEALTH + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (HEALTH.replace(b"/healthz", b"/%zz") + b"\r\n", 400),
        (HEALTH.replace(b"/healthz", b"/a%00") + b"\r\n", 400),
        (HEALTH.replace(b"/healthz", b"/%2e%2e/healthz") + b"\r\n", 400),
        (HEALTH + b"X: " + b"x" * 32_000 + b"\r\n\r\n", 200),
        (HEALTH + b"X: " + b"x" * 33_000 + b"\r\n\r\n", 431),
        (b"GET /" + b"x" * 1_000_000, 431),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_malformed_or_oversized_head(site, data, status):
    assert exchange(site, data).status == status


def test_a_malformed_or_cut_body(site):
    chunked = post_head(site, "Transfer-Encoding: chunked")
    assert exchange(site, chunked + b"zz\r\n").status == 400
    assert exchange(site, chunked + b"1;" + b"x" * 100_000).status == 400
    with site.socket() as connection:
        connection.sendall(post_head(site, "Content-Length: 10") + b"{")
        connection.shutdown(socket.SHUT_WR)
        assert "cut short" in reply_on(connection).json()["error"]


def test_the_limit_on_a_body(site):
    assert exchange(site, post_head(site, f"Content-Length: {2**40}")).status == 413
    client = site.client()
    assert client.post(json.dumps(PING).encode().ljust(MAX_BYTES)).status == 200
    reply = client.post(b" " * (MAX_BYTES + 1))
    assert (reply.status, reply.json()["error"]) == (413, "the body is over the limit of 32 MiB")
    chunks = b"%x\r\n%s\r\n" % (2**20, b" " * 2**20) * 33
    assert exchange(site, post_head(site, "Transfer-Encoding: chunked") + chunks).status == 413
    assert "values" in client.post(b"[" + b"{}," * 2**21 + b"0]").json()["error"]["message"]


def test_one_account_cannot_fill_the_memory(site):
    almost_all = post_head(site, f"Content-Length: {MAX_BYTES}") + b" " * (MAX_BYTES - 1)
    other = site.client(site.token("ana"))
    with contextlib.ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(site.socket()).sendall(almost_all)
        wait_until(lambda: metrics(site)["sandkeep_http_buffered_bytes"] == 4 * (MAX_BYTES - 1))
        reply = exchange(site, almost_all)
        assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert other.request("ping") == {}
    wait_until(lambda: metrics(site)["sandkeep_http_buffered_bytes"] == 0)
    assert peak_memory(site.process.pid) < 12 * MAX_BYTES


def test_slow_clients_time_out(make_site):
    site = make_site('[http]\nclient_timeout = "500ms"')
    with site.socket() as silent, site.socket() as head, site.socket() as body:
        head.sendall(HEALTH + b"X: ")
        body.sendall(post_head(site, "Content-Length: 1000"))
        for _ in range(10):
            time.sleep(0.1)
            head.sendall(b"x")
            body.sendall(b" ")
        assert reply_on(head).status == reply_on(body).status == 408
        assert silent.recv(1) == b""


def test_idle_connections_and_a_busy_account_keep_nobody_out(make_site):
    site = make_site('[http]\nmax_connections = 16\nclient_timeout = "5m"')
    token = site.token("ana")
    with contextlib.ExitStack() as stack:
        head = post_head(site, "Content-Length: 1", "Expect: 100-continue", token=token)
        busy = [stack.enter_context(site.socket()) for _ in range(3)]
        for connection in busy:
            connection.sendall(head)
            assert b"100" in connection.recv(100)
        assert exchange(site, head).status == 429
        for _ in range(50):
            stack.enter_context(site.socket()).sendall(b"GET /")
        assert metrics(site)["sandkeep_http_connections"] == 16
        busy[0].sendall(b"x")
        assert reply_on(busy[0]).json()["error"]["code"] == -32700


def test_rates_are_limited_by_account_and_for_strangers(make_site):
    site = make_site("[http]\nrequests_per_second = 0.5\nrefusals_per_second = 0.5")
    eager, calm = site.client(site.token("ana")), site.client()
    replies = [eager.post(eager.message("tools/call", name="status")) for _ in range(15)]
    strangers = [site.request("POST", "/mcp", token="wrong") for _ in range(15)]
    assert {reply.status for reply in replies[:4]} == {200}
    assert {reply.status for reply in strangers[:4]} == {401}
    for series in (replies, strangers):
        limited = [reply for reply in series if reply.status == 429]
        assert 1 <= int(limited[0].headers["Retry-After"]) <= 2
    assert site.request("GET", "/healthz").status == 200
    for _ in range(30):
        assert calm.request("tools/list")["tools"]
    wait_until(lambda: eager.post(PING).status == 200)


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost:1", None, 200),
        ("[::1]:1", None, 200),
        ("192.0.2.1", None, 200),
        ("sandkeep.example", None, 200),
        ("lab.example:8420", "http://lab.example:8420", 200),
        ("127.0.0.1:1", "http://localhost:1", 200),
        ("127.0.0.1:1", "https://sandkeep.example", 200),
        ("127.0.0.1:1", "https://app.example", 200),
        ("evil.example", None, 403),
        ("localhost.evil.example", "http://localhost.evil.example", 403),
        ("127.0.0.1:1", "http://127.0.0.1:2", 403),
        ("127.0.0.1:1", "http://sandkeep.example", 403),
        ("127.0.0.1:1", "https://app.example.evil.example", 403),
        ("127.0.0.1:1", "null", 403),
    ],
)
def test_host_and_origin(site, host, origin, status):
    reply = site.client().post(PING, {"Host": host, "Origin": origin})
    assert reply.status == status
    shared = origin if origin == "https://app.example" else None
    assert reply.headers["Access-Control-Allow-Origin"] == shared


def test_only_an_allowed_origin_passes_the_preflight(site):
    def preflight(origin):
        headers = {"Origin": origin, "Access-Control-Request-Headers": "authorization"}
        return site.request("OPTIONS", "/mcp", headers=headers)

    allowed = preflight("https://app.example")
    assert allowed.headers["Access-Control-Allow-Headers"] == "authorization"
    assert preflight("https://evil.example").status == 403


def make_certificate(folder):
    """Writes tls.crt and tls.key, and returns a client's context that trusts only them."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt"
    subprocess.run(command.split(), cwd=folder, capture_output=True, check=True)
    return ssl.create_default_context(cafile=folder / "tls.crt")


def test_tls_and_a_renewed_certificate(make_server, make_site):
    server = make_server('[http]\ncertificate = "tls.crt"\nkey = "tls.key"')
    assert "tls.crt" in server.cli("serve", "--listen", "127.0.0.1:0", check=False).stderr
    site = make_site(server, tls=make_certificate(server.folder))
    assert site.url.startswith("https://")
    assert site.client().call("status").status == "ok"
    assert site.client().post(b" " * (MAX_BYTES + 1)).status == 413
    with pytest.raises(ConnectionError):
        exchange(site, HEALTH + b"\r\n")
    site.tls = make_certificate(server.folder)
    assert site.request("GET", "/healthz").status == 200
    (server.folder / "tls.key").write_text("half written")
    assert site.request("GET", "/healthz").status == 200


@pytest.mark.parametrize(
    ("config", "listen", "message"),
    [
        ('public_url = "example.org"', "127.0.0.1:0", "public_url"),
        ('[http]\ncertificate = "a"', "127.0.0.1:0", "TLS needs both"),
        ('[http]\nallowed_origins = ["*"]', "127.0.0.1:0", "allowed_origins"),
        ("", "8420", "give an IP address and a port"),
        ("", "127.0.0.1:99999", "give an IP address and a port"),
    ],
)
def test_bad_settings_are_refused(make_server, config, listen, message):
    assert message in make_server(config).cli("serve", "--listen", listen, check=False).stderr


def test_a_second_serve_leaves_the_first(site):
    for listen, message in [(site.port, "already in use"), (0, "already running")]:
        refused = site.server.cli("serve", "--listen", f"127.0.0.1:{listen}", check=False)
        assert refused.returncode == 1
        assert message in refused.stderr
    assert site.request("GET", "/readyz").status == 200


def test_a_step_runs_on_from_stdio_through_two_servers(make_server, make_site):
    server = make_server()
    local = server.client().sandbox()
    local.python("import os; kept = 11")
    call = local.start("bash", command=f"{gate('go')}; echo done")
    local.wait_at_gate("go")

    first = make_site(server)
    assert (call.result().status, server.daemon_pid()) == ("running", first.process.pid)
    remote = first.client().sandbox(local.id)
    remote.open_gate("go")
    assert local.wait_for_step(2).output.endswith("done")

    call = remote.start("bash", command=f"{gate('on')}; echo again")
    remote.wait_at_gate("on")
    os.killpg(first.process.pid, signal.SIGINT)  # As Ctrl-C does.
    assert (call.result().status, call.result().meta["step"]) == ("running", 3)
    assert first.process.wait(PATIENCE) == 0

    second = make_site(server, listen=f"127.0.0.1:{first.port}")
    assert second.first_token is None
    remote.open_gate("on")  # With the session that the first server opened.
    assert remote.wait_for_step(3).output.endswith("again")
    assert remote.python("kept").output == "11"
    server.cli("stop")
    assert second.process.wait(PATIENCE) == 0
