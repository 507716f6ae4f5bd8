"""Small MCP clients, the same for sandkeep and for its peers."""

import http.client
import itertools
import json
import subprocess
from typing import Any

from report import require

REVISION = "2025-06-18"
GREETING = {
    "protocolVersion": REVISION,
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


class Client:
    def __init__(self) -> None:
        self._ids = itertools.count(1)

    def request(self, method: str, **parameters: Any) -> Any:
        raise NotImplementedError

    def call(self, tool: str, /, **arguments: Any) -> Any:
        result = self.request("tools/call", name=tool, arguments=arguments)
        require(not result.get("isError"), f"{tool} failed: {result['content']}")
        return result

    def _message(self, method: str, parameters: Any) -> tuple[int, bytes]:
        number = next(self._ids)
        message = {"jsonrpc": "2.0", "id": number, "method": method, "params": parameters}
        return number, json.dumps(message).encode() + b"\n"


class StdioClient(Client):
    def __init__(self, command: list[str]) -> None:
        super().__init__()
        pipe = subprocess.PIPE
        self._server = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._early: dict[int, Any] = {}
        self.request("initialize", **GREETING)
        self._write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')

    def close(self) -> None:
        self._server.communicate()

    def request(self, method: str, **parameters: Any) -> Any:
        return self.receive(self.send(method, **parameters))

    def send(self, method: str, **parameters: Any) -> int:
        number, line = self._message(method, parameters)
        self._write(line)
        return number

    def receive(self, number: int) -> Any:
        assert self._server.stdout
        while number not in self._early:
            message = json.loads(self._server.stdout.readline())
            self._early[message.get("id")] = message
        return _result_of(self._early.pop(number))

    def _write(self, line: bytes) -> None:
        assert self._server.stdin
        self._server.stdin.write(line)
        self._server.stdin.flush()


class HttpClient(Client):
    def __init__(self, address: str, token: str = "") -> None:
        super().__init__()
        self._connection = http.client.HTTPConnection(address)
        self.url = f"http://{address}/mcp"
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": REVISION,
        }
        self.request("initialize", **GREETING)

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, **parameters: Any) -> Any:
        self._connection.request("POST", "/mcp", self._message(method, parameters)[1], self.headers)
        response = self._connection.getresponse()
        if session := response.headers["Mcp-Session-Id"]:
            self.headers["Mcp-Session-Id"] = session
        body = response.read()
        if response.headers["Content-Type"] == "text/event-stream":
            body = body.rpartition(b"\ndata:")[2].removeprefix(b"data:") or body
        return _result_of(json.loads(body))


def _result_of(message: Any) -> Any:
    require("result" in message, f"a request failed: {message}")
    return message["result"]
