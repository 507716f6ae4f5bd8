"""A small MCP server to put behind sandkeep, with faults to order.

As a program, `stand_in.py ERA` serves stdio. `WebStandIn` serves HTTP from the test's process. The
era is "handshake" or "stateless", and a server refuses the other one.
"""

import base64
import contextlib
import itertools
import json
import os
import secrets
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

STATELESS = "2026-07-28"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
PAGE = 2000 if "TOOL_COUNT" in os.environ else 3
ROW = "2027-01-04T10:00:00Z INFO naïve request served in 12 ms".ljust(98, ".") + "\n"  # 100 bytes.
SCHEMA = {"type": "object", "properties": {"text": {"type": "string", "x-mcp-header": "Text"}}}


def text_result(text, **more):
    return {"content": [{"type": "text", "text": text}], **more}


def await_file(path):
    deadline = time.monotonic() + 120
    while not Path(path).exists() and time.monotonic() < deadline:
        time.sleep(0.02)


class RpcError(Exception):
    pass


class StandIn:
    """Each `tool_` method is a tool. It returns a result, or the pieces of one's JSON text."""

    def __init__(self, era, notify):
        self.era, self.notify = era, notify
        self.names = [name[5:] for name in dir(self) if name.startswith("tool_")]
        self.names += map(str, range(len(self.names), int(os.environ.get("TOOL_COUNT", "0"))))
        self.writers = {"act", "die"}
        self.refusals = itertools.count()

    def tool_echo(self, text=""):
        return text_result(text)

    def tool_verbatim(self, result):
        return [result]

    def tool_file(self, path):
        return text_result(Path(path).read_bytes().decode(errors="replace"))

    def tool_rows(self, thousands):
        """Sends its rows twice, as the official servers do."""
        rows = [json.dumps(ROW * 1000, ensure_ascii=False)[1:-1]] * thousands
        between = '"}],"structuredContent":{"content":"'
        return ['{"content":[{"type":"text","text":"', *rows, between, *rows, '"}}']

    def tool_process(self):
        child = subprocess.Popen(["sleep", "300"], stdin=subprocess.DEVNULL)
        return text_result(json.dumps({"pids": [os.getpid(), child.pid], "env": dict(os.environ)}))

    def tool_act(self, trace, until=None):
        with open(trace, "a") as file:
            file.write("effect\n")
        await_file(until or trace)
        return text_result("acted")

    def tool_die(self, trace):
        self.tool_act(trace)
        os._exit(3)

    def tool_grudging(self):
        if next(self.refusals) % 3 < 2:
            raise RpcError({"code": -32000, "message": "Rate limit hit", "data": {"retryAfter": 0}})
        return text_result("granted")

    def tool_distrust(self, name):
        """Stops marking a tool read-only, and adds another."""
        self.writers.add(name)
        self.names.append("late")
        self.tool_late = lambda: text_result("here")
        self.notify({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        return text_result("done")

    def list_tools(self, cursor):
        tools = [
            {
                "name": name,
                "description": f"The stand-in's {name}.",
                "inputSchema": SCHEMA,
                "annotations": {"readOnlyHint": name not in self.writers},
            }
            for name in self.names[cursor : cursor + PAGE]
        ]
        more = {"nextCursor": str(cursor + PAGE)} if self.names[cursor + PAGE :] else {}
        return {"tools": tools, "ttlMs": 60_000, "cacheScope": "private", **more}

    def perform(self, method, params):
        stateless = params.get("_meta", {}).get(VERSION_KEY) == STATELESS
        if stateless != (self.era == "stateless"):
            raise RpcError({"code": -32602, "message": "That is the wrong era."})
        if method == "initialize":
            return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
        if method == "server/discover":
            return {"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}
        if method == "tools/list":
            return self.list_tools(int(params.get("cursor", 0)))
        return getattr(self, "tool_" + params["name"])(**params["arguments"])

    def answer(self, request):
        """The pieces of the reply, with the id last, where the official SDK has it."""
        try:
            key, value = "result", self.perform(request["method"], request["params"])
        except RpcError as error:
            key, value = "error", error.args[0]
        pieces = [json.dumps(value)] if isinstance(value, dict) else value
        return [f'{{"{key}":', *pieces, f',"jsonrpc":"2.0","id":{request["id"]}}}']


class WebStandIn(ThreadingHTTPServer):
    """Streams its replies in the handshake era. `refusals` holds statuses for the next calls."""

    def __init__(self, era, token, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.stand_in, self.token = StandIn(era, lambda _: None), token
        self.sessions, self.refusals = set(), []
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/mcp"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_DELETE(self):
        self.server.sessions.discard(self.headers["Mcp-Session-Id"])
        self.reply(200)

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {server.token}":
            self.reply(401, [f"Who is {self.headers['Authorization']}?"])
        elif request["method"] == "tools/call" and server.refusals:
            body = json.dumps({"error": {"code": -32602, "message": "Not today"}})
            self.reply(server.refusals.pop(), [body], {"Retry-After": "7"})
        elif server.stand_in.era == "stateless":
            status = 200 if self.mirrors(request) else 400
            self.reply(status, server.stand_in.answer(request))
        elif request["method"] == "initialize":
            server.sessions.add(session := secrets.token_hex())
            self.reply(200, server.stand_in.answer(request), {"Mcp-Session-Id": session})
        elif self.headers["Mcp-Session-Id"] not in server.sessions:
            self.reply(404)
        elif "id" not in request:
            self.reply(202)
        else:
            opening = ": hello\r\nid: 1\r\ndata:\r\n\r\nevent: message\r\ndata: "
            events = [opening, *server.stand_in.answer(request), "\r\n\r\n"]
            self.reply(200, events, {"Content-Type": "text/event-stream"})

    def mirrors(self, request):
        def header(name):
            value = self.headers[name]
            encoded = value and value.startswith("=?base64?")
            return base64.b64decode(value[9:-2]).decode() if encoded else value

        params = request["params"]
        names = ["MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param-Text"]
        text = params.get("arguments", {}).get("text")
        return list(map(header, names)) == [STATELESS, request["method"], params.get("name"), text]

    def reply(self, status, pieces=(), headers=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Transfer-Encoding": "chunked"}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        with contextlib.suppress(OSError):
            self.end_headers()
            for piece in [*map(str.encode, pieces), b""]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def log_message(self, *_):
        pass


def serve_stdio(era):
    writing = threading.Lock()

    def send(pieces):
        with writing:
            sys.stdout.buffer.writelines(piece.encode() for piece in [*pieces, "\n"])
            sys.stdout.buffer.flush()

    stand_in = StandIn(era, lambda message: send([json.dumps(message)]))
    send(["[INFO] A banner, which does not belong on standard output."])
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            threading.Thread(target=lambda r=request: send(stand_in.answer(r))).start()
        elif request["method"] == "notifications/cancelled" and "CANCELLED" in os.environ:
            Path(os.environ["CANCELLED"]).touch()
    time.sleep(300)  # It takes a signal to end this one.


if __name__ == "__main__":
    serve_stdio(sys.argv[1])
