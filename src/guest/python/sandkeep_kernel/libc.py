"""The few C library calls that Python does not wrap."""

import ctypes
import errno
import os

_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15
_PR_GET_NAME = 16
_LINE_BUFFERED = 1
_READ_ONLY_BUFFER = 0x100
_SYNC_FILE_RANGE_WRITE = 2
_SYNC_FILE_RANGE_WRITE_AND_WAIT = 7

_libc = ctypes.CDLL(None, use_errno=True)
_libc.sync_file_range.argtypes = (ctypes.c_int, ctypes.c_int64, ctypes.c_int64, ctypes.c_uint)
_memoryview_from_memory = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int
)(("PyMemoryView_FromMemory", ctypes.pythonapi))


def line_buffer_stdout() -> None:
    _libc.setvbuf(ctypes.c_void_p.in_dll(_libc, "stdout"), None, _LINE_BUFFERED, ctypes.c_size_t())


def flush_streams() -> None:
    _libc.fflush(None)


def rename_process(name: bytes) -> bytes:
    """Set the name that `pkill` and `killall` match, and return the former one."""
    former = ctypes.create_string_buffer(16)
    _libc.prctl(_PR_GET_NAME, former)
    _libc.prctl(_PR_SET_NAME, name)
    return former.value


def signal_on_parent_death(number: int) -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number))


def write_back(descriptor: int, offset: int, size: int, *, wait: bool) -> None:
    """Send a range of dirty pages to the disk."""
    flags = _SYNC_FILE_RANGE_WRITE_AND_WAIT if wait else _SYNC_FILE_RANGE_WRITE
    # An error is reported only once, so the final `fsync` would not repeat it.
    if _libc.sync_file_range(descriptor, offset, size, flags) != 0:
        number = ctypes.get_errno()
        if number in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
            raise OSError(number, os.strerror(number))


def memory_at(address: int, size: int) -> memoryview:
    """View raw memory. The caller keeps its owner alive."""
    view: memoryview = _memoryview_from_memory(address, size, _READ_ONLY_BUFFER)
    return view
