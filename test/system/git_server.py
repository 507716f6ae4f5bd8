"""A git smart-HTTP(S) server on loopback, with the faults that real servers have.

with GitServer(tmp_path, tls=True) as server:
    repository = server.create("demo", commits=3)
    clone(repository.url, hosts=[server.host], ca_file=server.ca_file)
"""

import base64
import contextlib
import gzip
import os
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# The tests must not depend on the git configuration of whoever runs them.
GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.org",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.org",
}


def git(folder, *arguments, stdin=b""):
    """Run git in `folder` and return what it printed."""
    command = ["git", "-C", folder, *arguments]
    output = subprocess.check_output(command, input=stdin, env=GIT_ENVIRONMENT)
    return output.decode().strip()


@dataclass
class Repository:
    """A bare repository on the server. Its default branch is `main`."""

    path: Path
    url: str
    commits_made: int = 0

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, count=1, *, branch="main", files=None):
        """Add commits to a branch, which starts from `main` if new, and return the last hash.

        The repository's Nth commit has the subject "Commit N", and writes N to `counter.txt`.
        The first of these commits also writes `files`, a mapping from path to bytes.
        """
        parent = self._tip(branch) or self._tip("main")
        stream = []
        for _ in range(count):
            self.commits_made += 1
            number = self.commits_made
            stream.append(f"commit refs/heads/{branch}\n".encode())
            stream.append(b"committer Test <test@example.org> %d +0000\n" % (10**9 + number))
            stream.append(_sized(b"Commit %d" % number))
            if parent:
                stream.append(f"from {parent}\n".encode())
            for path, content in {"counter.txt": b"%d\n" % number, **(files or {})}.items():
                stream.append(f"M 100644 inline {path}\n".encode() + _sized(content))
            parent = files = None
        git(self.path, "fast-import", "--quiet", stdin=b"".join(stream))
        return self._tip(branch)

    def _tip(self, branch):
        return self.git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")


def _sized(content):
    return b"data %d\n%s\n" % (len(content), content)


@dataclass
class Request:
    path: str
    password: str | None


class GitServer:
    """Serves the repositories made by `create` for the length of a `with` block.

    These attributes may be set at any time:

    token         the password to demand
    redirect_to   a base URL to send clients on to, once they have passed `token`
    close_midway  hang up halfway through each pack
    stall         accept requests and never answer them
    """

    def __init__(self, folder, *, tls=False):
        self.token = None
        self.redirect_to = None
        self.close_midway = False
        self.stall = False
        self.requests = []
        self.stopping = threading.Event()

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.git_server = self
        self._thread = threading.Thread(target=self._http.serve_forever, args=(0.01,))
        self.port = self._http.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        self.root = Path(folder) / f"git-server-{self.port}"
        self.root.mkdir(parents=True)
        self.ca_file = self._enable_tls() if tls else None

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._http.shutdown()
        self._thread.join()
        self._http.server_close()

    def create(self, name, *, commits=1, files=None):
        repository = Repository(self.root / f"{name}.git", f"{self.url}/{name}.git")
        git(self.root, "init", "--quiet", "--bare", "--initial-branch=main", repository.path)
        if commits:
            repository.commit(commits, files=files)
        return repository

    def _enable_tls(self):
        """Serve a certificate for 127.0.0.1 alone, which is its own authority."""
        certificate, key = self.root / "ca.pem", self.root / "key.pem"
        command = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=Test server"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run(command, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._http.socket = context.wrap_socket(
            self._http.socket, server_side=True, do_handshake_on_connect=False
        )
        return certificate


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Many tests expect the client to hang up.
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server.git_server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        password = self._password()
        server.requests.append(Request(self.path, password))
        if server.stall:
            server.stopping.wait()
            self.close_connection = True
        elif server.token and password != server.token:
            self._reply(401, {"WWW-Authenticate": 'Basic realm="git"'})
        elif server.redirect_to:
            self._reply(302, {"Location": server.redirect_to + self.path})
        else:
            status, headers, content = self._run_backend(server.root, body)
            self._reply(status, headers, content, cut=server.close_midway and b"PACK" in content)

    def do_POST(self):
        self.do_GET()

    def _password(self):
        encoded = self.headers.get("Authorization", "").removeprefix("Basic ")
        return base64.b64decode(encoded).decode().partition(":")[2] if encoded else None

    def _run_backend(self, root, body):
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        path, _, query = self.path.partition("?")
        environment = GIT_ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        backend = subprocess.run(
            ["git", "http-backend"], input=body, env=environment, capture_output=True, check=False
        )
        head, _, content = backend.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200").split()[0]), headers, content

    def _reply(self, status, headers, content=b"", *, cut=False):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if cut:
            content = content[: (content.index(b"PACK") + len(content)) // 2]
            self.close_connection = True
        self.wfile.write(content)
