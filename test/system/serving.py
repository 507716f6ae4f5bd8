"""`sandkeep serve` on a harness Server, and clients for it.

with contextlib.closing(Site(server)) as site:
    box = site.client(site.token("ana")).sandbox()
    assert site.request("GET", "/healthz").status == 200
"""

import contextlib
import http.client
import itertools
import json
import queue
import re
import socket
import subprocess
import threading
import urllib.parse

from harness import PATIENCE, Client, Pending

STATELESS = "2026-07-28"
TASKS = {"extensions": {"io.modelcontextprotocol/tasks": {}}}


class Reply:
    """An HTTP response, read to its end."""

    def __init__(self, response):
        self.status, self.headers, self.body = response.status, response.headers, response.read()

    def __repr__(self):
        return f"Reply({self.status}, {self.body[:500]!r})"

    def json(self):
        return json.loads(self.body)


class Site:
    """A running `sandkeep serve`. `tls` is the SSLContext that trusts its certificate, if any.

    `first_token` is the local account's, which only the first `serve` of a Server shows.
    """

    def __init__(self, server, listen="127.0.0.1:0", tls=None, options=()):
        self.server, self.tls = server, tls
        self.process = subprocess.Popen(
            [server.binary, "serve", "--listen", listen, *options],
            env=server.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.banner = ""
        while "Bearer" not in self.banner:
            line = self.process.stdout.readline()
            assert line, f"serve ended with {self.process.wait()}"
            self.banner += line
        self.url = re.search(r"listening on (\S+)", self.banner)[1]
        self.port = urllib.parse.urlsplit(self.url).port
        self.first_token = (re.findall(r"Token +(\S+)", self.banner) or [None])[0]

    def token(self, account):
        return self.server.cli("token", "create", account).stdout.strip()

    def connection(self):
        if self.tls:
            return http.client.HTTPSConnection(
                "127.0.0.1", self.port, timeout=PATIENCE, context=self.tls
            )
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def request(self, method, target, body=None, *, token=None, headers=None):
        """`target` is a path, or a URL of which the path and query are used."""
        target = re.sub(r"^https?://[^/]*", "", target)
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        with contextlib.closing(self.connection()) as connection:
            connection.request(method, target, body, bearer | (headers or {}))
            return Reply(connection.getresponse())

    def client(self, token=None, **options):
        """An MCP client, by default of the local account."""
        return HttpClient(self, token or self.first_token, **options)

    def close(self):
        """Send SIGTERM, which leaves the sandboxes running, and return the exit code."""
        self.process.terminate()
        self.process.stdout.close()
        return self.process.wait(PATIENCE)


class HttpError(Exception):
    """A refusal that is not a JSON-RPC reply, such as 401."""

    def __init__(self, status, message):
        super().__init__(status, message)
        self.status = status


class HttpClient(Client):
    """The harness's Client over HTTP. In the stateless revision it declares `capabilities`."""

    def __init__(self, site, token, *, revision="2025-11-25", capabilities=None):
        self.site, self.token, self.revision = site, token, revision
        self.capabilities = capabilities or {}
        self.session = None
        self.others = queue.Queue()
        self._ids = itertools.count(1)
        self._sockets = []
        if revision != STATELESS:
            info = {"name": "test", "version": "1"}
            self.greeting = self.request(
                "initialize", protocolVersion=revision, capabilities={}, clientInfo=info
            )
            self.notify("notifications/initialized")

    def message(self, method, request_id=1, **params):
        if self.revision == STATELESS:
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            } | params.get("_meta", {})
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def headers(self, message, changes=None):
        """The headers for a message. Those that `changes` sets to None are left out."""
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": self.revision,
            "Mcp-Session-Id": self.session,
        }
        if self.revision == STATELESS and isinstance(message, dict):
            params = message["params"]
            headers["Mcp-Method"] = message["method"]
            headers["Mcp-Name"] = params.get("name") or params.get("uri") or params.get("taskId")
        return {name: value for name, value in (headers | (changes or {})).items() if value}

    def post(self, message, changes=None):
        """Send bytes as they are, and anything else as JSON. Returns the Reply."""
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        return self.site.request("POST", "/mcp", body, headers=self.headers(message, changes))

    def send(self, message):
        reply = self.post(message)
        assert (reply.status, reply.body) == (202, b"")

    def start_request(self, method, **params):
        pending = Pending(next(self._ids))
        message = self.message(method, pending.id, **params)
        connection = self.site.connection()
        connection.request("POST", "/mcp", json.dumps(message).encode(), self.headers(message))
        self._sockets.append(connection.sock)
        threading.Thread(target=self._follow, args=(connection, pending), daemon=True).start()
        return pending

    def _follow(self, connection, pending):
        try:
            response = connection.getresponse()
            self.session = response.headers.get("Mcp-Session-Id", self.session)
            if response.headers["Content-Type"] == "text/event-stream":
                texts = (line[5:] for line in response if line.startswith(b"data:"))
            else:
                texts = [response.read()]
            for message in map(json.loads, texts):
                if message.get("id") == pending.id:
                    return pending.future.set_result(message)
                if response.status != 200:
                    raise HttpError(response.status, message)
                self.others.put(message)
            raise EOFError("the stream ended with no reply")
        except (HttpError, EOFError, OSError, http.client.HTTPException) as error:
            return pending.future.set_exception(error)
        finally:
            connection.close()

    def kill(self):
        """Hang up on every open request."""
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
