"""Runs one step from start to finish."""

import importlib
import os
import sys
from typing import Literal

from ..namespace import Namespace
from . import library_defaults, output
from .event_loop import EventLoop
from .figures import gallery
from .interrupts import Interrupts

Outcome = Literal["ok", "error", "interrupted"]


class Runner:
    def __init__(self) -> None:
        self._interrupts = Interrupts()
        from .shell import Shell  # Slow, so only once an early signal can do no harm.

        sys.argv = [""]
        output.configure()
        library_defaults.install()
        self.event_loop = EventLoop()
        self._shell = Shell.create(self._interrupts, self.event_loop)
        self.namespace = Namespace(self._shell.user_ns, self._shell.user_ns_hidden)
        self.restart_wanted = False
        self._shell.register_magic_function(self._want_restart, "line", "restart")

    def _want_restart(self, _: str) -> None:
        """Start Python afresh after this step, keeping the variables."""
        self.restart_wanted = True

    def rehearse(self) -> None:
        """Go through the motions of a step, with no effect that a later one could see."""
        importlib.invalidate_caches()
        self._interrupts.reset()
        self._shell.rehearse()
        output.flush()

    def run(self, step: int, code: str, figure_folder: str, pipe: int) -> tuple[Outcome, list[str]]:
        """Return how the step ended, and the paths of its figures."""
        kernel, self.restart_wanted = os.getpid(), False
        output.attach(pipe)
        gallery.begin_step(figure_folder, step)
        importlib.invalidate_caches()  # A package may have been installed since the last step.
        self._interrupts.reset()
        try:
            self._shell.run_step(step, code)
            if os.getpid() == kernel:
                with self._interrupts.allowed():
                    gallery.add_open_figures()
        except BaseException:
            self._shell.showtraceback()
        finally:
            interrupted = self._interrupts.occurred
            self._interrupts.reset()
            output.flush()
            if os.getpid() != kernel:  # A child that the user forked must never answer.
                os._exit(int(self._shell.failed))
        if interrupted:
            return "interrupted", gallery.paths
        return "error" if self._shell.failed else "ok", gallery.paths
