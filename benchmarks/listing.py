"""`tools/list` over HTTP from 64 connections, beside a server on the official TypeScript SDK."""

import json
import re
import subprocess
from pathlib import Path

from clients import HttpClient
from peers import sdk_server
from report import Report, require
from subjects import Bench

# Each request has an ID of its own, as a session demands.
SCRIPT = """
local id = os.time() % 100000 * 100000000
request = function()
  id = id + 1
  local body = string.format('{"jsonrpc":"2.0","id":%d,"method":"tools/list"}', id)
  return wrk.format("POST", nil, nil, body)
end
"""


def rate(client: HttpClient, script: Path) -> float:
    headers = [f"--header={name}: {value}" for name, value in client.headers.items()]
    command = ["wrk", "-t1", "-c64", "-d3s", f"--script={script}", *headers, client.url]
    summary = subprocess.check_output(command, text=True)
    require("Non-2xx" not in summary and "Socket errors" not in summary, summary)
    return float(re.findall(r"Requests/sec: +(\S+)", summary)[0])


def measure(bench: Bench, report: Report) -> None:
    ours, theirs = "sandkeep (requests a second)", "TypeScript SDK (requests a second)"
    script = bench.new_folder() / "list.lua"
    script.write_text(SCRIPT)
    with bench.sandkeep() as server, server.serve() as client:
        tools = client.request("tools/list")["tools"]
        with sdk_server(tools) as peer:
            server.settle()
            for _ in range(3):
                report.add(ours, rate(client, script))
                report.add(theirs, rate(peer, script))
    report.add("The list (bytes)", len(json.dumps(tools)))
    report.at_least(
        "HTTP `tools/list`, 64 connections: rate over the TypeScript SDK", ours, theirs, 5
    )
