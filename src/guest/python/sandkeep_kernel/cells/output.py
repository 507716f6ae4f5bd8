"""Standard output and error, captured at the descriptor so that all writers keep their order."""

import contextlib
import io
import os
import sys

from .. import libc


def configure() -> None:
    libc.line_buffer_stdout()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8",
                errors="backslashreplace",
                line_buffering=True,
                write_through=False,
            )


def attach(pipe: int) -> None:
    """Take over a pipe as descriptors 1 and 2."""
    os.set_blocking(pipe, True)
    for descriptor, name in enumerate(("stdout", "stderr"), start=1):
        os.dup2(pipe, descriptor)
        if not _is_usable(getattr(sys, name, None)):  # An earlier step closed it.
            setattr(sys, name, _open(descriptor))
    if pipe > 2:
        os.close(pipe)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):  # Closed, or the user's own object.
            if stream is not None:
                stream.flush()
    libc.flush_streams()


def write_error(text: str) -> None:
    """Write after all pending output, whatever has become of `sys.stderr`."""
    flush()
    with contextlib.suppress(OSError), _open(2) as stream:
        stream.write(text)


def _open(descriptor: int) -> io.TextIOWrapper:
    return open(
        descriptor, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False
    )


def _is_usable(stream: object) -> bool:
    try:
        return stream is not None and not getattr(stream, "closed", False)
    except ValueError:  # Detached from its buffer.
        return False
