"""Measures a download through a sandbox's proxy, beside the same download without it.

The same curl fetches from the same program on both sides: through the proxy from a copy on the
host, and directly from a copy on the sandbox's own loopback. Loopback is the hardest case for a
proxy, since no network hides its cost. The side that goes first alternates.
"""

import argparse
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from subjects import Sandkeep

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


class Downloader:
    """A sandbox with a server of its own."""

    def __init__(self, sandkeep: Sandkeep, size: int) -> None:
        self._sandkeep = sandkeep
        self._size = size
        _, facts = sandkeep.call("write_file", sandbox_id="new", path="server.py", content=SERVER)
        self._id = facts["sandbox_id"]
        self._bash(f"python server.py {INNER_PORT} >port & until [ -s port ]; do sleep 0.1; done")

    def seconds(self, port: int, framing: str, option: str) -> float:
        url = f"http://127.0.0.1:{port}/{framing}/{self._size}"
        report = "-w '%{size_download} %{time_total}\\n'"
        size, seconds = self._bash(f"curl -fsS -o /dev/null {report} {option} {url}").split()[:2]
        if int(size) != self._size:
            raise RuntimeError(f"{size} bytes arrived, not {self._size}")
        return float(seconds)

    def _bash(self, command: str) -> str:
        return self._sandkeep.call("bash", sandbox_id=self._id, command=command)[0]


def measure(downloader: Downloader, port: int, way: str, rounds: int) -> str:
    """One row of the table."""
    framing, option = WAYS[way]
    direct: list[float] = []
    proxied: list[float] = []
    sides = [(direct, INNER_PORT, "--noproxy '*'"), (proxied, port, option)]
    for number in range(rounds):
        for times, side_port, side_option in reversed(sides) if number % 2 else sides:
            times.append(downloader.seconds(side_port, framing, side_option))
    cells = [f"{statistics.median(t):.2f} s ({min(t):.2f} to {max(t):.2f})" for t, _, _ in sides]
    ratio = statistics.median(direct) / statistics.median(proxied)
    return f"| {way} | {' | '.join(cells)} | {ratio:.2f} | {'met' if ratio >= 0.5 else 'MISSED'} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--gib", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if min(options.gib, options.rounds) < 1:
        parser.error("the size and the rounds must be positive")

    load_before = os.getloadavg()[0]
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, host_server() as port:
        sandkeep = Sandkeep(options.binary, Path(folder) / "server", exact=False)
        with (sandkeep.folder / "config.toml").open("a") as config:
            config.write(f'[environments.default]\nallowed_hosts = ["127.0.0.1:{port}"]\n')
        with contextlib.closing(sandkeep):
            downloader = Downloader(sandkeep, options.gib * GIB)
            print(f"| {options.gib} GiB | Direct | Proxied | Relative speed | At least 0.5 |")
            print("|---|---|---|---|---|")
            for way in WAYS:
                print(measure(downloader, port, way, options.rounds))
    print(f"\nLoad average: {load_before:.1f} before, {os.getloadavg()[0]:.1f} after.")


if __name__ == "__main__":
    main()
