"""The process's other threads, Python's and those of native libraries."""

import contextlib
import ctypes
import functools
import os
import sys
import threading
from types import FrameType

_PF_EXITING = 0x4
_OMP_PAUSE_HARD = 2
# It only returns free pages to the system, and jemalloc does without it after a fork.
_DISPENSABLE = (b"jemalloc_bg_thd",)
_HOUSEKEEPING_PACKAGES = ("tqdm.", "joblib.externals.loky.", "IPython.")


def only_python_thread() -> bool:
    return len(sys._current_frames()) == 1


def working_python_threads() -> list[str]:
    """Name the other Python threads, except idle pool workers and libraries' housekeeping."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    known = {thread.ident: thread for thread in threading.enumerate()}
    return [
        known[ident].name if ident in known else str(ident)
        for ident, frame in frames.items()
        if not _is_stateless(known.get(ident), frame)
    ]


def _is_stateless(thread: threading.Thread | None, frame: FrameType) -> bool:
    place = (frame.f_globals.get("__name__"), frame.f_code.co_name)
    return place == ("concurrent.futures.thread", "_worker") or (
        thread is not None
        and (
            type(thread).__module__.startswith(_HOUSEKEEPING_PACKAGES)
            or thread.name == "QueueFeederThread"
        )
    )


def count_others() -> int:
    """Count the threads, native ones included, that a forked process would miss."""
    count = 0
    for task in os.listdir("/proc/self/task"):
        if int(task) == os.getpid():
            continue
        with contextlib.suppress(OSError), open(f"/proc/self/task/{task}/stat", "rb") as file:
            start, _, rest = file.read().rpartition(b") ")
            # A thread that has been joined stays listed for a moment.
            if rest and not int(rest.split()[6]) & _PF_EXITING:
                count += not start.endswith(_DISPENSABLE)
    return count


def stop_openmp_pools() -> None:
    """GNU OpenMP hangs in a child if its pool was up at the fork. It restarts on demand."""
    for runtime in _openmp_runtimes(len(sys.modules)):
        runtime.omp_pause_resource_all(_OMP_PAUSE_HARD)


@functools.lru_cache(maxsize=1)
def _openmp_runtimes(_module_count: int) -> list[ctypes.CDLL]:
    """Wheels bring copies under names of their own. Look again only after an import."""
    with open("/proc/self/maps", "rb") as maps:
        paths = {line.split(maxsplit=5)[5].strip() for line in maps if b"/libgomp" in line}
    runtimes = []
    for path in paths:
        with contextlib.suppress(OSError):
            runtimes.append(ctypes.CDLL(os.fsdecode(path), os.RTLD_NOLOAD))
    return [runtime for runtime in runtimes if hasattr(runtime, "omp_pause_resource_all")]


def numba_pool_started() -> bool:
    """Numba aborts a forked process that uses its pool, even when the threads were stopped."""
    return bool(getattr(sys.modules.get("numba.np.ufunc.parallel"), "_is_initialized", False))
