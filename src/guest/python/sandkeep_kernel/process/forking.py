"""Forking an interpreter in whatever state the user's code has left it."""

import contextlib
import ctypes
import gc
import itertools
import operator
import os
import signal
import sys
import warnings

from .. import raw_signals
from . import threads

_ALL_SIGNALS = frozenset(map(int, signal.valid_signals()))
_holding_gil = ctypes.PyDLL(None, use_errno=True)
# Set in a child that skipped the native fork handlers. Its libraries believe that they still have
# their threads, and at a later fork the handlers would wait for those for ever.
_handlers_skipped = False


def fork() -> int:
    """Like `os.fork`, but the child is an inert copy.

    It has every signal blocked, collects no garbage (a finalizer might delete the parent's
    files), and keeps the state of `random`, which Python would reseed.
    """
    random = sys.modules.get("random")
    random_state = random.getstate() if random else None
    collecting = gc.isenabled()
    gc.disable()
    mask = raw_signals.change_mask(signal.SIG_BLOCK, _ALL_SIGNALS)
    pid = -1
    try:
        alone = threads.only_python_thread() and not _handlers_skipped
        pid = _fork_alone() if alone else _fork_among_threads()
    finally:
        if pid != 0:
            raw_signals.change_mask(signal.SIG_SETMASK, mask)
            if collecting:
                gc.enable()
    if pid == 0 and random:
        random.setstate(random_state)
    return pid


def unblock_signals() -> None:
    """Undo `fork`'s blocking, and drop the signals that arrived meanwhile."""
    while signal.sigtimedwait(_ALL_SIGNALS, 0):
        pass
    raw_signals.change_mask(signal.SIG_SETMASK, ())


def kill_and_reap(pid: int) -> int | None:
    """Return the child's exit code, negative for a signal, unless someone else reaped it."""
    with contextlib.suppress(ChildProcessError, ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return None


def _fork_alone() -> int:
    threads.stop_openmp_pools()  # OpenBLAS stops its own, in a fork handler.
    with warnings.catch_warnings(action="ignore"):  # About native threads, which callers allow for.
        return os.fork()


def _fork_among_threads() -> int:
    """`_Fork` skips native fork handlers: OpenBLAS's deadlocks if another thread is inside it."""
    global _handlers_skipped  # noqa: PLW0603 (a fact about the whole process)
    in_child, in_parent = _holding_gil.PyOS_AfterFork_Child, _holding_gil.PyOS_AfterFork_Parent
    # No bytecode may run between `_Fork` and the call after it: the child could hand the GIL to
    # a thread that it no longer has. These lazy iterators make both calls from C.
    pids, same_pids = itertools.tee(map(operator.call, [_holding_gil._Fork]))
    afterwards = map(operator.call, map({0: in_child}.get, same_pids, [in_parent]))
    both_calls = zip(pids, afterwards, strict=True)
    _holding_gil.PyOS_BeforeFork()
    pid: int = next(both_calls)[0]
    if pid < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    _handlers_skipped |= pid == 0
    return pid
