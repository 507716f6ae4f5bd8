"""Turns the agent's signals into one `KeyboardInterrupt`, and only inside user code."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from types import FrameType
from typing import Any

from .. import raw_signals

# `system()` ignores SIGINT while it waits, so the agent sends a second signal too.
_SIGNALS = (signal.SIGINT, signal.SIGRTMIN + 1)
_CLEANUP_SECONDS = 1.0


class Interrupts:
    def __init__(self) -> None:
        self._allowed = False
        self._raised_at: float | None = None
        self._pid = os.getpid()
        self._set_handler = signal.signal
        self._refuse_default_action()
        self.reset()

    @property
    def occurred(self) -> bool:
        return self._raised_at is not None

    def reset(self) -> None:
        """Forget the last interrupt, and take the signals back from whoever replaced them."""
        self._allowed = False
        self._raised_at = None
        self._pid = os.getpid()
        for number in _SIGNALS:
            raw_signals.set_handler(number, self._handle)
        raw_signals.change_mask(signal.SIG_UNBLOCK, _SIGNALS)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        before, self._allowed = self._allowed, True
        try:
            yield
        finally:
            self._allowed = before

    def _handle(self, _number: int, _frame: FrameType | None) -> None:
        now = time.monotonic()
        cleaning_up = self._raised_at is not None and now - self._raised_at < _CLEANUP_SECONDS
        if self._allowed and not cleaning_up:
            self._raised_at = now
            raise KeyboardInterrupt

    def _refuse_default_action(self) -> None:
        """Scripts often reset SIGINT to `SIG_DFL`, under which an interrupt kills the kernel."""

        @wraps(self._set_handler)
        def set_handler(signalnum: int, handler: Any) -> Any:
            if signalnum in _SIGNALS and handler == signal.SIG_DFL and os.getpid() == self._pid:
                handler = self._handle
            return self._set_handler(signalnum, handler)

        signal.signal = set_handler
