"""OAuth as a resource server, against a real issuer."""

import contextlib
import getpass
import hashlib
import hmac
import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from git_server import GitServer
from harness import wait_until
from issuer import Issuer, base64url, sign_in
from serving import STATELESS


@pytest.fixture(scope="module")
def running_issuer():
    with contextlib.closing(Issuer()) as running:
        yield running


@pytest.fixture
def issuer(server, running_issuer):
    running_issuer.order(publish=["RS256"], down=False)
    trust(server, running_issuer.url)
    return running_issuer


@pytest.fixture
def sign(site, issuer):
    return lambda **changes: issuer.sign(f"{site.url}/mcp", **changes)


def trust(server, url, more=""):
    server.configure(
        f'[http]\nrefusals_per_second = 1000\n[oauth]\nissuer = "{url}"\n'
        f'scopes = ["sandboxes"]\n{more}'
    )


def knock(site, token):
    client = site.client(token, revision=STATELESS)
    return client.post(client.message("tools/list"))


def test_a_chat_app_finds_the_issuer_signs_in_and_works(server, site, issuer):
    refusal = site.request("POST", "/mcp", b"{}")
    challenge = dict(re.findall(r'(\w+)="([^"]*)"', refusal.headers["WWW-Authenticate"]))
    assert (refusal.status, challenge["scope"], "error" in challenge) == (401, "sandboxes", False)
    metadata = site.request("GET", challenge["resource_metadata"]).json()
    assert metadata["resource"] == f"{site.url}/mcp"
    assert site.request("GET", "/.well-known/oauth-protected-resource").json() == metadata

    box = site.client(sign_in(metadata, "ana")).sandbox()
    assert box.python("6 * 7").output == "42"
    assert box.id in site.client(sign_in(metadata, "ana")).call("status").text
    for other in sign_in(metadata, "ben"), site.token("ana"), site.first_token:
        assert box.id not in site.client(other).call("status").text
    entry = server.json("audit", "--sandbox", box.id)[-1]
    assert (entry["account"], entry["via"]) == ("oauth:ana", "oauth")

    elsewhere = sign_in(metadata | {"resource": "https://other.example/mcp"}, "ana")
    assert knock(site, elsewhere).status == 401


def test_without_an_issuer_none_is_advertised(server, site, sign):
    token = sign()
    server.configure("")
    assert site.request("GET", "/.well-known/oauth-protected-resource/mcp").status == 404
    refusal = knock(site, token)
    assert refusal.status == 401
    assert "resource_metadata" not in refusal.headers["WWW-Authenticate"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": 1}, "expired"),
        ({"exp": None}, "no expiry"),
        ({"exp": "never"}, "no expiry"),
        ({"nbf": 2**40}, "not valid yet"),
        ({"iss": "https://other.example"}, "issuer is not"),
        ({"iss": None}, "issuer is not"),
        ({"aud": ["chat-app"]}, "audience is not"),
        ({"aud": None}, "audience is not"),
        ({"sub": None}, "no `sub`"),
        ({"sub": "ana\nroot"}, "cannot name an account"),
        ({"sub": "*"}, "cannot name an account"),
        ({"cnf": {"jkt": "x"}}, "no bearer token"),
        ({"key": "RS256/unpublished", "header": {"kid": "RS256"}}, "none of the issuer's keys"),
        ({"key": "ES256/unpublished", "header": {"kid": "RS256"}}, "none of the issuer's keys"),
    ],
)
def test_a_wrong_token_is_refused_with_the_reason(site, sign, changes, reason):
    refusal = knock(site, sign(**changes))
    assert (refusal.status, reason in refusal.json()["error"]) == (401, True), refusal
    assert 'error="invalid_token"' in refusal.headers["WWW-Authenticate"]


def test_a_token_without_the_issuers_signature_is_refused(site, sign):
    header, claims, signature = sign().split(".")
    others_claims = sign(sub="ben").split(".")[1]
    unsigned, symmetric = (
        f"{base64url(json.dumps({'alg': alg, 'kid': 'RS256'}).encode())}.{claims}"
        for alg in ("none", "HS256")
    )
    assert knock(site, f"{header}.{claims}.{signature}").status == 200
    for token in [
        f"{header}.{others_claims}.{signature}",
        f"{header}.{claims}.",
        f"{header}.{claims}.AA",
        f"{header}.{base64url(b'[' * 3000)}.{signature}",
        f"{unsigned}.",
        f"{unsigned}.{signature}",
        "..",
        "é.é.é",
    ]:
        assert knock(site, token).status == 401, token
    digest = hmac.digest(b"any key", symmetric.encode(), hashlib.sha256)
    assert "must be signed with" in knock(site, f"{symmetric}.{base64url(digest)}").json()["error"]


def test_audiences_and_scopes_in_their_usual_forms(server, site, issuer, sign):
    assert knock(site, sign(aud=["x", f"{site.url}/mcp"], scope="a sandboxes b")).status == 200
    assert knock(site, sign(scope=None, scp=["sandboxes"])).status == 200
    refusal = knock(site, sign(scope="sandboxes:read"))
    assert refusal.status == 403
    assert re.search('error="insufficient_scope".*scope="sandboxes"', str(refusal.headers))
    trust(server, issuer.url, 'audience = "api://sandkeep"')
    assert [knock(site, each).status for each in (sign(aud="api://sandkeep"), sign())] == [200, 401]


def test_keys_rotate(server, site, issuer, sign):
    metadata = site.request("GET", "/.well-known/oauth-protected-resource/mcp").json()
    old = sign_in(metadata, "ana")
    assert knock(site, old).status == 200
    issuer.order(publish=["ES256", "RS256", "PS256"])
    new = sign_in(metadata, "ana")
    assert [knock(site, each).status for each in (new, old, sign(key="PS256"))] == [200] * 3

    trust(server, issuer.url, 'key_refresh = "200ms"')
    assert knock(site, old).status == 200
    issuer.order(publish=["ES256"])
    wait_until(lambda: knock(site, old).status == 401)
    assert knock(site, new).status == 200


def test_tokens_cannot_flood_the_issuer(site, issuer, sign):
    good = sign()
    assert knock(site, good).status == 200
    strange = [sign(header={"kid": str(number)}) for number in range(30)]
    before, began = issuer.order()["fetches"], time.monotonic()
    assert {knock(site, good).status for _ in range(20)} == {200}
    assert issuer.order()["fetches"] == before
    with ThreadPoolExecutor(len(strange)) as pool:
        assert set(pool.map(lambda token: knock(site, token).status, strange)) == {401}
    assert issuer.order()["fetches"] - before <= time.monotonic() - began + 1


def test_known_keys_outlast_an_outage(server, site, issuer, sign):
    trust(server, issuer.url, 'key_refresh = "1ms"')
    assert knock(site, sign()).status == 200
    issuer.order(down=True)
    assert knock(site, sign(header={"kid": "next"})).status == 503
    assert knock(site, sign()).status == 200
    assert "answered 500" in (server.state / "daemon.log").read_text()


def test_a_silent_issuer_holds_up_nobody_else(server, site, sign):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor() as pool:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        trust(server, url)
        waiting = pool.submit(knock, site, sign(iss=url))
        with silent.accept()[0]:
            assert knock(site, site.first_token).status == 200
            assert not waiting.done()
        assert waiting.result().status == 503


def test_the_issuers_certificate_is_verified(server, site, tmp_path):
    with GitServer(tmp_path, tls=True) as lender:  # Its certificate names 127.0.0.1 alone.
        authority = f'ca_file = "{lender.ca_file}"'
    with contextlib.closing(Issuer(lender.ca_file, lender.root / "key.pem")) as issuer:
        misnamed = issuer.url.replace("127.0.0.1", "localhost")
        for url, more in (issuer.url, ""), (misnamed, authority):
            trust(server, url, more)
            assert knock(site, issuer.sign(f"{site.url}/mcp", iss=url, sub="tls")).status == 503
            log = (server.state / "daemon.log").read_text()
            assert re.search(f"{url}.*certificate verify failed", log)
        trust(server, issuer.url, authority)
        assert knock(site, issuer.sign(f"{site.url}/mcp", sub="tls")).status == 200


def test_an_issuer_must_be_https(make_server):
    server = make_server('[oauth]\nissuer = "http://issuer.example"')
    assert "issuer: must be an https" in server.cli("ls", check=False).stderr


def test_a_chosen_name_gains_nothing(server, site, issuer, sign):
    operator = getpass.getuser()
    box = site.client().sandbox()
    assert box.id not in site.client(sign(sub=operator)).call("status").text

    trust(server, issuer.url, 'account_claim = "email"\naccount_prefix = ""')
    assert knock(site, sign(email=operator)).status == 403
    assert knock(site, sign(email="cy@lab", email_verified=False)).status == 403
    own = site.client(site.token("cy@lab")).sandbox()
    assert own.id in site.client(sign(email="cy@lab", sub="1")).call("status").text
    assert knock(site, sign(email="cy@lab", sub="2")).status == 403
    server.cli("account", "unbind", "cy@lab")
    assert [knock(site, sign(email="cy@lab", sub=sub)).status for sub in "21"] == [200, 403]


def test_only_listed_accounts_come_in(server, site, issuer, sign):
    trust(server, issuer.url, 'accounts = ["oauth:ana"]')
    assert [knock(site, sign(sub=sub)).status for sub in ("ana", "ben")] == [200, 403]


def test_a_removed_user_does_not_come_back_by_signing_in(server, site, sign):
    assert knock(site, sign(sub="dee")).status == 200
    server.cli("account", "remove", "oauth:dee")
    refusal = knock(site, sign(sub="dee"))
    assert (refusal.status, "has been removed" in refusal.json()["error"]) == (403, True)
    server.cli("account", "restore", "oauth:dee")
    assert knock(site, sign(sub="dee")).status == 200
