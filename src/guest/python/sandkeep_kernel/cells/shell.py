"""IPython's shell, fitted to a reader that is not a terminal."""

import contextlib
import os
import shlex
import sys
import warnings
from types import CodeType
from typing import Any

from traitlets.config import Config

from . import display, output, tracebacks
from .figures import gallery
from .interrupts import Interrupts
from .ipython import CachingCompiler, InteractiveShell, UsageError


class _StepCompiler(CachingCompiler):  # type: ignore[misc]
    """Names code after its step, which is what tracebacks then cite."""

    step = 0
    _cells = 0  # Magics run further cells within a step.

    def begin_step(self, step: int) -> None:
        self.step, self._cells = step, 0

    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        self._cells += 1
        part = f".{self._cells}" if self._cells > 1 else ""
        return f"{tracebacks.STEP_PREFIX}{self.step}{part}>"


class Shell(InteractiveShell):  # type: ignore[misc]
    interrupts: Interrupts
    source = ""  # Of the running step.
    failed = False
    pid = 0

    @classmethod
    def create(cls, interrupts: Interrupts, loop_runner: object) -> "Shell":
        config = Config()
        config.HistoryManager.enabled = False
        config.HistoryManager.hist_file = ":memory:"
        shell: Shell = cls.instance(
            config=config,
            colors="nocolor",
            display_page=True,
            compiler_class=_StepCompiler,
            displayhook_class=display.LastExpression,
            display_pub_class=display.Publisher,
        )
        shell.interrupts = interrupts
        shell.loop_runner = loop_runner
        shell.display_formatter.active_types = display.MEDIA_TYPES
        shell.display_formatter.ipython_display_formatter.for_type_by_name(
            "matplotlib.figure", "Figure", gallery.add_figure
        )
        display.compact_sequences(shell.display_formatter.formatters["text/plain"])
        warnings.filterwarnings("ignore", ".*install the `pickleshare` library")  # From `%cd`.
        shell.user_ns_hidden.update(shell.user_ns)
        for program in ("bash", "sh"):
            shell._register_script_magic(program)
        return shell

    def run_step(self, step: int, source: str) -> None:
        self.source, self.failed, self.pid = source, False, os.getpid()
        self.compile.begin_step(step)
        result = self.run_cell(source)
        self.failed |= not result.success
        result.error_in_exec = None  # Its traceback would keep deleted data alive.

    def rehearse(self) -> None:
        """Run a cell that does nothing, unseen by the user's hooks."""
        if (
            self.ast_transformers
            or self.input_transformers_post
            or sys.gettrace()
            or sys.getprofile()
        ):
            return
        callbacks = self.events.callbacks
        self.events.callbacks = {event: [] for event in callbacks}
        try:
            self.run_step(0, "(lambda *_: None)(1 + 1, 'a')")
        finally:
            self.events.callbacks = callbacks

    async def run_code(
        self, code_obj: CodeType, result: Any = None, *, async_: bool = False
    ) -> bool:
        """Run one statement, and return whether it failed."""
        try:
            with self.interrupts.allowed():
                awaitable = eval(code_obj, self.user_global_ns, self.user_ns)
                if async_:
                    await awaitable
        except BaseException as error:
            self.failed = True
            if result is not None:
                result.error_in_exec = error
            self.report(error)
            return True
        return False

    def report(self, error: BaseException) -> None:
        if os.getpid() != self.pid and isinstance(error, SystemExit):
            output.flush()  # A child that the user forked really does mean to exit.
            os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
        if isinstance(error, UsageError):
            output.write_error(f"UsageError: {error}\n")
        elif self.interrupts.occurred and type(error).__name__ == "CancelledError":
            self.report(KeyboardInterrupt().with_traceback(error.__traceback__))
        else:
            output.write_error(tracebacks.render(error))

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        self.failed = True
        if error := exc_tuple[1] if exc_tuple else sys.exception():
            self.report(error)

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def showindentationerror(self) -> None:
        self.showtraceback()

    def system(self, cmd: str) -> None:
        """`!cmd`, writing straight to our descriptors. IPython's own goes through a terminal."""
        status = _call(["bash", "-c", self.var_expand(cmd, depth=1)])
        self.push({"_exit_code": status}, interactive=False)

    def _register_script_magic(self, program: str) -> None:
        """IPython's own leaves a thread behind, after which no standby could take over."""

        def run_script(line: str, cell: str) -> None:
            if line.startswith("--"):  # Options such as --out are IPython's.
                self.run_cell_magic("script", f"{program} {line}", cell)
            elif status := _call([program, "-s", *shlex.split(line)], cell.encode()):
                raise ChildProcessError(f"%%{program} exited with status {status}")

        self.register_magic_function(run_script, "cell", program)

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        """`%matplotlib inline` asks for what already happens."""
        return None, "inline"

    def enable_gui(self, gui: str | None = None) -> None:
        """There is no screen."""

    def init_user_ns(self) -> None:
        super().init_user_ns()
        self.push({"exit": sys.exit, "quit": sys.exit}, interactive=False)

    def init_completer(self) -> None:
        """Nobody presses Tab, and the completer is the slowest part to import."""

    def init_virtualenv(self) -> None:
        """`sys.path` is that of the interpreter that was started."""

    def _tee(self, channel: str) -> contextlib.nullcontext[None]:
        """IPython 9 would copy every printed line into its history."""
        return contextlib.nullcontext()


def _call(command: list[str], standard_input: bytes | None = None) -> int:
    import subprocess

    output.flush()
    return subprocess.run(command, input=standard_input, check=False).returncode
