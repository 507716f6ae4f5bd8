"""One account's sandkeep inside the machine, driven by the system tests' MCP client."""

import json
import sys
from pathlib import Path

from machine import Account, Machine

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

import harness

# Seconds after which a wait counts as a hang, on an emulated processor.
PATIENCE = 600


class Sandbox(harness.Sandbox):
    def call(self, tool, /, **arguments):
        return self.start(tool, **arguments).result(PATIENCE)


class Installation:
    """Its state is in `~/state`. `config` is TOML to add to its configuration."""

    command = "sandkeep --config config.toml"

    def __init__(self, machine: Machine, account: Account, config: str = "") -> None:
        self.machine = machine
        self.account = account
        self.configure(config)

    def configure(self, config: str) -> None:
        text = f'state_dir = "state"\ninline_wait = "{PATIENCE}s"\n{config}\n'
        self.shell("cat > draft && sync draft && mv draft config.toml && sync .", stdin=text)

    def shell(self, command: str, stdin: str = "") -> str:
        return self.machine.run(command, self.account, stdin=stdin, timeout=PATIENCE).stdout

    def json(self, arguments: str):
        return json.loads(self.shell(f"{self.command} {arguments} --json"))

    def sandbox(self, sandbox_id: str | None = None, **options) -> Sandbox:
        """A sandbox, through a new client."""
        client = harness.Client(self.machine.command_line(f"{self.command} stdio", self.account))
        return Sandbox(client, client.sandbox(sandbox_id, **options).id)


def wait_until(condition):
    return harness.wait_until(condition, PATIENCE)
