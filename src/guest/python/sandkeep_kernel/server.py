"""The request loop, served alike by the kernel and by its standby."""

import contextlib
import gc
import importlib
import json
import os
import sys
from collections.abc import Callable
from typing import NoReturn

from . import imports, inventory
from .cells.runner import Runner
from .channel import Channel, Message
from .errors import KernelError, describe
from .namespace import Baseline
from .packages import PackageWatch
from .process import census, descriptors, standby

_AGENT_DESCRIPTOR = 3
_QUIET_MILLISECONDS = 2


class Server:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._runner = Runner()
        self._namespace = self._runner.namespace
        imports.add_working_directory()
        self._baseline = Baseline(dict(os.environ), list(sys.path))
        self._standbys = standby.Standbys()
        self._packages = PackageWatch()
        self._asleep: standby.Sleeper | None = None  # Set while this process is a standby.
        self._names_sent: set[str] | None = None
        self._frozen_inventory: Message | None = None  # A standby's variables never change.
        self._received: list[int] = []
        # A child that kept the socket open would hide the kernel's death from the agent.
        os.register_at_fork(after_in_child=self._close_channel)

    def serve(self) -> None:
        """Answer requests until the agent hangs up."""
        while True:
            body, self._received = self._channel.receive()
            self._standbys.reap()
            try:
                request = json.loads(body)
                reply = self._handler(request["op"])(request)
            except BaseException as error:  # Whatever user code raised, the agent gets a reply.
                reply = {"error": describe(error)}
            for unused in self._received:
                os.close(unused)
            if reply is not None:
                self._channel.send(reply)
            if reply and "pid" in reply and self._channel.stays_quiet(_QUIET_MILLISECONDS):
                self._rehearse()

    def _rehearse(self) -> None:
        """After a fork, each page is copied when it is first written. Get that done while idle."""
        with contextlib.suppress(BaseException):
            self._standbys.reap()
            json.loads(json.dumps({"notes": self._packages.look()}, ensure_ascii=False))
            self._runner.rehearse()
            self._namespace.variables()

    def _close_channel(self) -> None:
        self._channel.close()

    def _handler(self, operation: str) -> Callable[[Message], Message | None]:
        handlers: dict[str, Callable[[Message], Message | None]]
        handlers = {"variables": self._variables, "save": self._save}
        if self._asleep:
            handlers |= {"take_over": self._take_over}
        else:
            handlers |= {"run": self._run, "standby": self._fork_standby, "load": self._load}
            handlers |= {"packages": self._look_at_packages, "preload": self._preload}
        if operation not in handlers:
            role = "standby" if self._asleep else "kernel"
            raise KernelError(f"a {role} has no operation {operation!r}")
        return handlers[operation]

    def _take_descriptor(self) -> int:
        if not self._received:
            raise KernelError("the request needs a descriptor")
        return self._received.pop()

    def _census(self) -> census.Census:
        if self._asleep:
            return self._asleep.census
        return census.take({self._channel.fileno()}, self._standbys.pids, self._runner.event_loop)

    def _run(self, request: Message) -> Message:
        step, code, folder = request["step"], request["code"], request["figures"]
        self._packages.look()
        outcome, figures = self._runner.run(step, code, folder, self._take_descriptor())
        reply: Message = {"outcome": outcome, "figures": figures}
        if notes := self._packages.take():
            reply["notes"] = notes
        if self._runner.restart_wanted:
            reply["restart"] = True
        names = self._namespace.variables().keys()
        if names != self._names_sent:
            self._names_sent = set(names)
            reply["names"] = list(names)
        return reply

    def _look_at_packages(self, _: Message) -> Message:
        return {"notes": self._packages.look(), "changed": self._packages.changed}

    def _preload(self, _: Message) -> Message:
        importlib.import_module("pandas")
        self._rehearse()
        gc.freeze()
        return {}

    def _fork_standby(self, _: Message) -> Message | None:
        channel = Channel(self._take_descriptor())
        try:
            own = {self._channel.fileno(), channel.fileno()}
            forked = self._standbys.fork(
                census.take(own, self._standbys.pids, self._runner.event_loop)
            )
        except BaseException:
            channel.close()
            raise
        if isinstance(forked, int):
            channel.close()
            return {"pid": forked, "threads": len(sys._current_frames()) > 1}
        self._channel, self._asleep, self._names_sent = channel, forked, None
        return None  # The reply is the kernel's to send.

    def _take_over(self, _: Message) -> Message:
        assert self._asleep is not None
        if obstacle := self._asleep.wake():
            return {"took_over": False, "reason": obstacle}
        self._asleep = self._frozen_inventory = None
        # A standby that could not bring back everything has refused.
        return {"took_over": True, "lost": []}

    def _variables(self, _: Message) -> Message:
        summary = self._frozen_inventory or inventory.summarize(
            inventory.measure(self._namespace.variables())
        )
        if self._asleep:
            self._frozen_inventory = summary
        return summary

    def _save(self, request: Message) -> Message:
        from .snapshot.save import save  # Start-up does not pay for snapshots.
        from .snapshot.seals import Sealer

        found = self._census()
        entries = inventory.measure(self._namespace.variables())
        sizes = {entry.name: entry.bytes for entry in entries}
        sealer = Sealer.for_request(request)
        reply = save(request["path"], self._namespace, sizes, self._baseline, found, sealer)
        return reply | inventory.summarize(entries) | {"holds": found.holds()}

    def _load(self, request: Message) -> Message:
        from .snapshot.load import load
        from .snapshot.seals import Sealer, unsealed_secrets

        sealer = Sealer.for_request(request)
        lost = load(request["path"], request["journal"], self._namespace, sealer)
        self._packages.look()
        return {
            "names": list(self._namespace.variables()),
            "lost": [{"name": name, "reason": reason} for name, reason in lost.items()],
            "unsealed": unsealed_secrets(),
        }


def main() -> NoReturn:
    # An inherited pipe would count as the user's, and keep every standby from taking over.
    for inherited in descriptors.numbers():
        if inherited > _AGENT_DESCRIPTOR:
            os.close(inherited)
    server = Server(Channel(_AGENT_DESCRIPTOR))
    gc.freeze()  # Collections then leave the pages that a standby shares alone.
    gc.enable()
    status = 1
    try:
        server.serve()
    except (EOFError, ConnectionError):
        status = 0
    finally:
        os._exit(status)  # Neither the user's threads nor exit handlers may delay the end.
