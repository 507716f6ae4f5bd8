"""Tokens that the configuration names."""

import contextlib
import secrets

import pytest
from serving import STATELESS, Site


def configure_tokens(server, **tokens):
    for account, token in tokens.items():
        (server.folder / account).write_text(f"{token}\n")
    server.configure("".join(f'accounts.{name}.token.file = "{name}"\n' for name in tokens))


def status_with(site, token):
    client = site.client(token, revision=STATELESS)
    return client.post(client.message("tools/list")).status


def test_a_token_holds_for_as_long_as_its_file_does(make_server):
    server = make_server()
    ana, ben, later = (secrets.token_hex(16) for _ in range(3))
    configure_tokens(server, ana=ana, ben=ben)
    with contextlib.closing(Site(server)) as site:
        assert site.first_token is None
        assert not site.client(ana).call("status").is_error
        (entry,) = server.json("audit", "--account", "ana")
        assert entry["via"].startswith("config-")
        assert status_with(site, ana[:-1]) == 401
        assert status_with(site, site.token("ana")) == 200

        configure_tokens(server, ana=later, ben=ben)
        assert [status_with(site, token) for token in (ana, later, ben)] == [401, 200, 200]
        (server.folder / "ana").unlink()
        assert [status_with(site, token) for token in (later, ben)] == [401, 200]
        configure_tokens(server, ana=ben, ben=ben)
        assert status_with(site, ben) == 401

        configure_tokens(server, ben=ben)
        server.cli("account", "remove", "ben")
        assert status_with(site, ben) == 403


@pytest.mark.parametrize(
    ("tokens", "complaint"),
    [
        ({"ana": "a" * 31}, "account ana is unusable: it must be at least 32"),
        ({"ana": "a" * 32, "ben": "a" * 32}, "ana and ben have the same token"),
        ({f"user{n}": f"{n:032}" for n in range(17)}, "past the limit of 16"),
    ],
)
def test_serve_refuses_unsafe_tokens(make_server, tokens, complaint):
    server = make_server()
    configure_tokens(server, **tokens)
    assert complaint in server.cli("serve", "--listen", "127.0.0.1:0", check=False).stderr
