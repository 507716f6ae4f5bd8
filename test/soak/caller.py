"""Calls that a fault may cut short, made as a careful model would make them."""

import contextlib
import re
import subprocess
import time

from harness import Client, Result
from ledger import require

# How a call may fail beside a fault. Any other failure is a breach.
IN_DOUBT = re.compile("may or may not have taken effect|connection closed|daemon stopped")
REFUSED = re.compile(
    "disk is nearly full|disk is full|No space left|more disk space"
    "|cannot start|does not answer|sandbox is not running|Call again"
    "|Python dies|Python does not start"
)


class Caller:
    """One chat app, and its user's command line. `diary` gets all that they send and receive."""

    def __init__(self, target, diary):
        self._target, self._diary = target, diary
        self._client = None
        self._command = None

    def call(self, tool, **arguments):
        """The result, or None if the client died first."""
        self._diary(f"{tool} {str(arguments)[:150]}")
        try:
            if not self._client:
                self._connect()
            result = Result(self._await(self._client.start(tool, **arguments)))
        except (EOFError, BrokenPipeError):
            self._diary("  no reply")
            self.close()
            return None
        self._diary(f"  {result.meta} {result.text[-700:]!r}")
        if result.is_error and result.status != "crashed":
            self._judge(result.text)
        return result

    def _connect(self):
        self._client = Client(self._target.argv("stdio"), revision=None, env=self._target.env)
        greeting = {"protocolVersion": "2025-11-25", "capabilities": {}}
        info = {"name": "faults", "version": "1"}
        self._await(self._client.start_request("initialize", **greeting, clientInfo=info))
        self._client.notify("notifications/initialized")

    def _await(self, pending):
        """A request that is sent just as its client dies is never failed by the harness."""
        for _ in range(self._target.patience):
            with contextlib.suppress(TimeoutError):
                return pending.reply(1)
            if self._client.process.poll() is not None and not pending.future.done():
                raise EOFError
        raise TimeoutError("a living client got no reply")

    def insist(self, tool, **arguments):
        """Repeats a call that changes nothing until it is answered."""
        deadline = time.monotonic() + self._target.patience
        while not (result := self.call(tool, **arguments)) or result.is_error:
            require(time.monotonic() < deadline, f"{tool} keeps failing: {result}")
            time.sleep(0.2)
        return result

    def command(self, *arguments):
        """What the command printed, or None if it failed."""
        self._diary(f"sandkeep {' '.join(arguments)}")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self._command = subprocess.Popen(
            self._target.argv(*arguments), env=self._target.env, stdin=subprocess.DEVNULL, **pipes
        )
        output = self._command.communicate(timeout=self._target.patience)[0]
        code, self._command = self._command.returncode, None
        self._diary(f"  exit {code} {output[-700:]!r}")
        if code == 1:
            self._judge(output)
        return output if code == 0 else None

    def _judge(self, text):
        require(IN_DOUBT.search(text) or REFUSED.search(text), f"an unexpected failure: {text}")

    def kill(self):
        """Kills whichever is at work, and says whether there was one."""
        process = self._command or (self._client and self._client.process)
        if process:
            process.kill()
        return bool(process)

    def close(self):
        if client := self._client:
            self._client = None
            with contextlib.suppress(OSError):
                client.kill()
