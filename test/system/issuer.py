"""npm's oidc-provider on loopback, and a chat app's way through it."""

import base64
import hashlib
import json
import secrets
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

from harness import PATIENCE, REPOSITORY

CALLBACK = "http://127.0.0.1/callback"


def base64url(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class StopAtCallback(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments):
        leaves = arguments[-1].startswith(CALLBACK)
        return None if leaves else super().redirect_request(*arguments)


class Issuer:
    """It serves TLS if given a certificate and its key. issuer.mjs lists the orders."""

    def __init__(self, *certificate_and_key):
        self._process = subprocess.Popen(
            ["node", REPOSITORY / "test/typescript/issuer.mjs", *certificate_and_key],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.url = json.loads(self._process.stdout.readline())
        self.order(publish=["RS256"])

    def order(self, **order):
        print(json.dumps(order), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def sign(self, audience, key="RS256", header=None, **changes):
        """A token with any claims. Those that are None are left out."""
        claims = {"iss": self.url, "aud": audience, "sub": "ana", "scope": "sandboxes"}
        claims |= {"exp": int(time.time()) + 600} | changes
        present = {name: value for name, value in claims.items() if value is not None}
        return self.order(sign=present, key=key, header=header)["token"]

    def close(self):
        self._process.communicate(timeout=PATIENCE)


def sign_in(metadata, user):
    """The authorization code flow with PKCE, from a server's protected-resource metadata."""
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor, StopAtCallback
    )

    def visit(url, **form):
        try:
            return browser.open(url, urllib.parse.urlencode(form).encode() or None, PATIENCE)
        except urllib.error.HTTPError as stop:
            assert stop.code == 303, stop.read()
            return stop

    (issuer,) = metadata["authorization_servers"]
    endpoints = json.load(visit(f"{issuer}/.well-known/openid-configuration"))
    verifier = secrets.token_urlsafe(40)
    app = {"client_id": "chat-app", "redirect_uri": CALLBACK, "resource": metadata["resource"]}
    query = app | {
        "response_type": "code",
        "scope": " ".join(metadata["scopes_supported"]),
        "code_challenge": base64url(hashlib.sha256(verifier.encode()).digest()),
        "code_challenge_method": "S256",
    }
    page = visit(f"{endpoints['authorization_endpoint']}?{urllib.parse.urlencode(query)}")
    page = visit(page.url, prompt="login", login=user, password="any")
    callback = visit(page.url, prompt="consent").headers["Location"]
    (code,) = urllib.parse.parse_qs(urllib.parse.urlsplit(callback).query)["code"]
    grant = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
    return json.load(visit(endpoints["token_endpoint"], **app, **grant))["access_token"]
