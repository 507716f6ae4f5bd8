"""Measures a download through a sandbox's proxy, beside the same download without it.

The same curl fetches from the same program on both sides: through the proxy from a copy on the
host, and directly from a copy on the sandbox's own loopback. Loopback is the hardest case for a
proxy, since no network hides its cost.
"""

import contextlib
import subprocess
import sys
from collections.abc import Iterator

from report import Report, require_same
from subjects import Bench, Sandbox

GIB = 2**30
INNER_PORT = 8000

SERVER = """
import http.server, sys
BLOCK = bytes(2**20)
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_GET(self):
        _, framing, size = self.path.split("/")
        chunked = framing == "chunked"
        self.send_response(200)
        self.send_header(*("Transfer-Encoding", "chunked") if chunked else ("Content-Length", size))
        self.end_headers()
        piece = b"%x\\r\\n%s\\r\\n" % (len(BLOCK), BLOCK) if chunked else BLOCK
        for _ in range(int(size) // len(BLOCK)):
            self.wfile.write(piece)
        self.wfile.write(b"0\\r\\n\\r\\n" if chunked else b"")
    def log_message(self, *_): pass
server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""

# The body's framing, and curl's option for that way through the proxy.
WAYS = {
    "Plain HTTP": ("sized", ""),
    "Plain HTTP, chunked": ("chunked", ""),
    "CONNECT": ("sized", "--proxytunnel"),
}


@contextlib.contextmanager
def host_server() -> Iterator[int]:
    """Yields its port."""
    with subprocess.Popen([sys.executable, "-c", SERVER, "0"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            yield int(server.stdout.readline())
        finally:
            server.kill()


def download_time(sandbox: Sandbox, port: int, framing: str, option: str) -> float:
    url = f"http://127.0.0.1:{port}/{framing}/{GIB}"
    summary = "-w '%{size_download} %{time_total}\\n'"
    size, seconds = sandbox.bash(f"curl -fsS -o /dev/null {summary} {option} {url}").split()
    require_same(int(size), GIB)
    return 1000 * float(seconds)


def measure(bench: Bench, report: Report) -> None:
    with (
        host_server() as port,
        bench.sandkeep(f'[environments.default]\nallowed_hosts = ["127.0.0.1:{port}"]') as server,
    ):
        sandbox = server.sandbox()
        sandbox.call("write_file", path="server.py", content=SERVER)
        sandbox.bash(f"python server.py {INNER_PORT} >port & until [ -s port ]; do sleep 0.1; done")
        server.settle()
        for way, (framing, option) in WAYS.items():
            direct, proxied = f"{way}: direct", f"{way}: proxied"
            for _ in range(7):
                report.add(direct, download_time(sandbox, INNER_PORT, framing, "--noproxy '*'"))
                report.add(proxied, download_time(sandbox, port, framing, option))
            report.at_least(
                f"1 GiB through the proxy, {way}: speed over direct", direct, proxied, 0.5
            )
