"""Open descriptors: what they are, and how a forked process lets go of them and gets them back."""

import contextlib
import fcntl
import gc
import io
import os
import stat
import struct
import weakref
from typing import Any, NamedTuple

_DATABASE_SIGNATURES = (b"SQLite format 3", b"\x89HDF", b"DUCK")
_CREATION_FLAGS = os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_NOFOLLOW | os.O_TMPFILE
_ANY_LOCK = struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)


class Descriptor(NamedTuple):
    number: int
    path: str
    inode: int
    mode: int
    flags: int
    offset: int
    inheritable: bool
    locked: bool | None  # None where the system does not say, as under gVisor.

    @property
    def is_socket(self) -> bool:
        return stat.S_ISSOCK(self.mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_writable(self) -> bool:
        return self.flags & os.O_ACCMODE != os.O_RDONLY

    @property
    def can_reopen(self) -> bool:
        """Whether opening it anew gives the same thing, unlike a pipe or a terminal."""
        stateless = self.path in ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")
        return stateless or (
            self.path.startswith("/") and (self.is_file or stat.S_ISDIR(self.mode))
        )

    def is_database(self) -> bool:
        """Whether a library caches this file's pages, which a failed step may have changed.

        Ask only in a forked process: closing any handle on a file drops the asker's locks on it.
        """
        if self.locked or not (self.is_file and self.is_writable):
            return bool(self.locked)
        with open(f"/proc/self/fd/{self.number}", "rb", buffering=0) as file:
            start = file.read(16)
        return any(signature in start for signature in _DATABASE_SIGNATURES)

    def with_lock_known(self) -> "Descriptor":
        """Try the locks that the system does not list. Ask only in a forked process, as above."""
        if self.locked is not None or not self.is_file:
            return self
        try:
            with open(f"/proc/self/fd/{self.number}", "rb", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                in_the_way = fcntl.fcntl(file, fcntl.F_GETLK, _ANY_LOCK)
        except OSError as error:
            return self._replace(locked=isinstance(error, BlockingIOError))
        return self._replace(locked=struct.unpack_from("h", in_the_way)[0] != fcntl.F_UNLCK)

    def refreshed(self) -> "Descriptor":
        return _describe(self.number)

    def release(self) -> None:
        """Swap in an `O_PATH` handle: it holds no lock, port or pipe, and I/O on it fails.

        It still leads to the file, even one that is later renamed or deleted.
        """
        target = f"/proc/self/fd/{self.number}" if self.can_reopen else "/"
        self._replace_with(os.open(target, os.O_PATH))

    def reopen(self) -> None:
        opened = os.open(f"/proc/self/fd/{self.number}", self.flags & ~_CREATION_FLAGS)
        self._replace_with(opened)
        if self.offset:
            os.lseek(self.number, self.offset, os.SEEK_SET)

    def _replace_with(self, other: int) -> None:
        os.dup2(other, self.number, self.inheritable)
        os.close(other)


def numbers() -> set[int]:
    found = set()
    for number in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError):  # The listing's own descriptor is closed by now.
            fcntl.fcntl(number, fcntl.F_GETFD)
            found.add(number)
    return found


def survey(excluded: set[int]) -> list[Descriptor]:
    """Describe every descriptor but the standard three and those excluded."""
    found = []
    for number in sorted(numbers() - excluded - {0, 1, 2}):
        with contextlib.suppress(OSError):  # Another thread closed it.
            found.append(_describe(number))
    return found


def _describe(number: int) -> Descriptor:
    with open(f"/proc/self/fdinfo/{number}", "rb", buffering=0) as file:
        details = file.readall()
    status = os.fstat(number)
    detailed = details.startswith(b"pos:")
    return Descriptor(
        number=number,
        path=os.readlink(f"/proc/self/fd/{number}"),
        inode=status.st_ino,
        mode=status.st_mode,
        flags=fcntl.fcntl(number, fcntl.F_GETFL),
        offset=int(details.split()[1]) if detailed else _offset_of(number),
        inheritable=os.get_inheritable(number),
        locked=b"\nlock:" in details if detailed else None,
    )


def _offset_of(number: int) -> int:
    with contextlib.suppress(OSError):  # A pipe or a socket has none.
        return os.lseek(number, 0, os.SEEK_CUR)
    return 0


def release_inherited(inherited: list[Descriptor]) -> list[Descriptor]:
    """Release a parent's descriptors, and return those that fork handlers had left open."""
    still_open = []
    for descriptor in inherited:
        with contextlib.suppress(OSError):
            if os.fstat(descriptor.number).st_ino == descriptor.inode:
                still_open.append(descriptor.with_lock_known())
    for descriptor in still_open:
        descriptor.release()
    return still_open


def silence_output() -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 1)
    os.dup2(null, 2)
    if null > 2:
        os.close(null)


class FileFlusher:
    """Flushes Python's file objects, so that a fork does not inherit data still to be written."""

    _WRITERS = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)

    def __init__(self) -> None:
        self._searched_for: set[tuple[int, int]] = set()
        self._files: list[weakref.ref[Any]] = []

    def flush(self, descriptors: list[Descriptor]) -> bool:
        """Return whether there was any file to flush."""
        writable = {(d.number, d.inode) for d in descriptors if d.is_file and d.is_writable}
        if not writable:
            return False
        # Finding the objects takes a walk over the heap, so repeat it only after a change.
        if writable != self._searched_for or not all(map(_is_open, self._files)):
            self._searched_for = writable
            self._files = self._search({number for number, _ in writable})
        for reference in self._files:
            with contextlib.suppress(OSError, ValueError):
                if file := reference():
                    file.flush()
        return True

    def _search(self, wanted: set[int]) -> list[weakref.ref[Any]]:
        files = []
        for candidate in gc.get_referrers(*self._WRITERS):  # An instance refers to its type.
            with contextlib.suppress(OSError, ValueError, AttributeError):
                if type(candidate) in self._WRITERS and candidate.fileno() in wanted:
                    files.append(weakref.ref(candidate))
        return files


def _is_open(reference: weakref.ref[Any]) -> bool:
    try:
        return (file := reference()) is not None and not file.closed
    except ValueError:  # Detached from its buffer.
        return False
