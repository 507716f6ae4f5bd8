"""A web server and a company's proxy, each on loopback for the length of a `with` block."""

import base64
import contextlib
import hashlib
import io
import random
import select
import socket
import threading
import urllib.parse
import zipfile
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NOISE = random.Random(0).randbytes(5_000_001)


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    client_port: int


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def parse_request(self):
        if parsed := super().parse_request():
            seen = Request(self.command, self.path, self.headers, self.client_address[1])
            self.server.requests.append(seen)
        return parsed

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.requests = []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class WebServer(_Server):
    """Serves `files` by path, answers a POST with its body's SHA-256, and has these paths:

    /noise/sized, /noise/chunked, /noise/unframed   NOISE
    /cut       half of what it announces
    /once      answers, then closes the connection at its next request
    /endless   zeros until the client goes, or at most 1 GiB
    /upgrade   switches to a protocol that shouts one line back
    any other  the path itself
    """

    def __init__(self):
        super().__init__(_WebHandler)
        self.files = {}

    def publish_wheel(self, name, version):
        """Adds a package to the index at /simple. Its module has `VERSION`."""
        info, wheel = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr(f"{name}.py", f"VERSION = {version!r}\n")
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            archive.writestr(f"{info}/METADATA", metadata)
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{info}/RECORD", "")
        self.files[f"/{wheel}"] = content.getvalue()
        page = f"/simple/{name}/"
        self.files[page] = self.files.get(page, b"") + f'<a href="/{wheel}">{wheel}</a>'.encode()


class _WebHandler(_Handler):
    spent = False

    def do_GET(self):
        if self.spent:
            self.close_connection = True
        elif self.path == "/noise/sized":
            self.reply(200, NOISE)
        elif self.path == "/noise/chunked":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            noise = io.BytesIO(NOISE)
            for size in (1, 2, 3, 70_000, 5, len(NOISE), 0):
                chunk = noise.read(size)
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        elif self.path == "/noise/unframed":
            self.send_and_close(b"HTTP/1.0 200 OK\r\n\r\n" + NOISE)
        elif self.path == "/cut":
            self.send_and_close(b"HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nhalf")
        elif self.path == "/endless":
            self.send_and_close(b"HTTP/1.1 200 OK\r\n\r\n")
            for _ in range(1024):
                self.wfile.write(bytes(2**20))
        elif self.path == "/upgrade":
            self.wfile.write(b"HTTP/1.1 101 Go\r\nConnection: upgrade\r\nUpgrade: shout\r\n\r\n")
            self.send_and_close(self.rfile.readline().upper())
        else:
            self.spent = self.path == "/once"
            self.reply(200, self.server.files.get(self.path, f"{self.path}\n".encode()))

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        self.reply(200, f"{hashlib.sha256(self.body()).hexdigest()}\n".encode())

    def send_and_close(self, data):
        self.wfile.write(data)
        self.close_connection = True


class CompanyProxy(_Server):
    """Demands `login`, and takes every host name for 127.0.0.1."""

    def __init__(self, login):
        super().__init__(_ProxyHandler)
        self.authorization = "Basic " + base64.b64encode(login.encode()).decode()


class _ProxyHandler(_Handler):
    def do_CONNECT(self):
        if self.admitted():
            self.close_connection = True
            port = int(self.path.rpartition(":")[2])
            with socket.create_connection(("127.0.0.1", port)) as server:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                peers = {server: self.connection, self.connection: server}
                while server in peers:
                    source = select.select(list(peers), [], [])[0][0]
                    if data := source.recv(2**16):
                        peers[source].sendall(data)
                    else:
                        with contextlib.suppress(OSError):
                            peers.pop(source).shutdown(socket.SHUT_WR)

    def do_GET(self):
        if self.admitted():
            url = urllib.parse.urlsplit(self.path)
            fields = [(n, v) for n, v in self.headers.items() if n != "Proxy-Authorization"]
            lines = [f"{self.command} {self.path.partition(url.netloc)[2]} HTTP/1.0"]
            lines += [f"{name}: {value}" for name, value in fields if name != "Connection"]
            head = "\r\n".join([*lines, "", ""]).encode()
            with socket.create_connection(("127.0.0.1", url.port)) as server:
                server.sendall(head + self.body())
                while data := server.recv(2**16):
                    self.wfile.write(data)

    def do_POST(self):
        self.do_GET()

    def admitted(self):
        if self.headers["Proxy-Authorization"] == self.server.authorization:
            return True
        # Real proxies' error pages may quote the request too.
        self.reply(407, self.headers.as_bytes())
        return False
