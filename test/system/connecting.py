"""What the tests of connectors have in common."""

import json
import sys
from pathlib import Path

from harness import REPOSITORY

SERVERS = REPOSITORY / "test/typescript/node_modules/@modelcontextprotocol"


def connector(name, command, more=""):
    return f"[connectors.{name}]\ncommand = {json.dumps(list(map(str, command)))}\n{more}\n"


def official(name, server, *arguments):
    return connector(name, ["node", SERVERS / f"server-{server}/dist/index.js", *arguments])


def stand_in(name, more="", era="handshake"):
    return connector(name, [sys.executable, Path(__file__).with_name("stand_in.py"), era], more)


def start(client, tool, sandbox_id="new", **arguments):
    spelled = json.dumps(arguments, default=str)
    return client.start("call_tool", sandbox_id=sandbox_id, tool=tool, arguments=spelled)


def call(client, tool, sandbox_id="new", **arguments):
    return start(client, tool, sandbox_id, **arguments).result()


def failure(result):
    assert (result.is_error, result.status) == (True, "error"), result
    return result.text


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
