"""A folder on the host that nothing may touch."""

import contextlib
import ctypes
import os

CONTENT = "only the host may read this"
IN_ALL_EVENTS = 0xFFF


@contextlib.contextmanager
def canary_folder(folder):
    """Makes `folder` with a `file` in it, and fails if either is opened or changed meanwhile."""
    folder.mkdir()
    (folder / "file").write_text(CONTENT)
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as events:
        for path in folder, folder / "file":
            assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_ALL_EVENTS) >= 0
        yield folder
        assert events.read(4096) is None, "the canary was touched"
        assert (folder / "file").read_text() == CONTENT
        assert events.read(4096), "the watch does not work"
