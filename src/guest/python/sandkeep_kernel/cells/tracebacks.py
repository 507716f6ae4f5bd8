"""Tracebacks for a model to read: the user's frames, and only the ends of a library's."""

import os
from itertools import groupby
from traceback import FrameSummary, StackSummary, TracebackException

STEP_PREFIX = "<step "

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + "/"
_LIBRARY_FOLDERS = ("/site-packages/", "/dist-packages/", os.path.dirname(os.__file__))
_LONGEST_STACK = 20


def render(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return (
            f"SystemExit: {error.code!r}\n"
            "Exiting ends only this step: the interpreter and its variables are kept.\n"
        )
    report = TracebackException.from_exception(error, lookup_lines=False, compact=True)
    _shorten(report)
    text = "".join(report.format())
    if isinstance(error, EOFError) and error.args == ("EOF when reading a line",):
        text += "Nobody can answer input() here: put the value in the code.\n"
    return text


def _shorten(report: TracebackException) -> None:
    report.stack = _ShortStack(frame for frame in report.stack if not _is_machinery(frame))
    # How a library came by the exception that it re-raised rarely helps.
    if report.__cause__ and _stayed_in_libraries(report.__cause__):
        report.__cause__.stack = StackSummary()
    if report.__context__ and _stayed_in_libraries(report.__context__):
        report.__context__.stack = StackSummary()
    for related in (report.__cause__, report.__context__, *(report.exceptions or ())):
        if related is not None:
            _shorten(related)


def _is_machinery(frame: FrameSummary) -> bool:
    name = frame.filename
    return name.startswith((_PACKAGE_FOLDER, "<frozen importlib")) or "/IPython/" in name


def _is_library(frame: FrameSummary) -> bool:
    name = frame.filename
    return name.endswith((".pyx", ".pxi")) or any(part in name for part in _LIBRARY_FOLDERS)


def _stayed_in_libraries(report: TracebackException) -> bool:
    return all(_is_library(frame) or _is_machinery(frame) for frame in report.stack)


class _ShortStack(StackSummary):
    def format(self, **_: object) -> list[str]:
        entries: list[str] = []
        for in_library, group in groupby(self, _is_library):
            frames = list(group)
            if in_library and len(frames) > 3:
                omitted = f"  [{len(frames) - 2} library frames omitted]\n"
                entries += [*_format(frames[:1]), omitted, *_format(frames[-1:])]
            else:
                entries += _format(frames)
        if len(entries) > _LONGEST_STACK:
            half = _LONGEST_STACK // 2
            entries[half:-half] = ["  [more frames omitted]\n"]
        return entries


def _format(frames: list[FrameSummary]) -> list[str]:
    # Without columns there are no lines of carets, which cost tokens and say little.
    plain = (FrameSummary(frame.filename, frame.lineno, frame.name) for frame in frames)
    return StackSummary(plain).format()
