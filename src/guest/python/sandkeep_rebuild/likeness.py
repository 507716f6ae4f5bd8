"""What may differ between two honest runs of the same code on the same data."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import zip_longest

from .timings import Cue, bare

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
# A moment's pattern, its digits and month as strptime reads them, and how many seconds it spans.
_MOMENTS = [
    (r"\d{4}-?\d\d-?\d\d[T _-]?\d\d[:-]?\d\d[:-]?\d\d", "%Y%m%d%H%M%S", 1),
    (r"\d{4}-?\d\d-?\d\d[T _-]\d\d[:-]?\d\d", "%Y%m%d%H%M", 60),
    (rf"\w{{3}} {_MONTH} +\d+ \d\d:\d\d:\d\d (?:UTC )?\d{{4}}", "%a%b%d%H%M%S%Y", 1),
    (rf"{_MONTH} +\d+ \d\d:\d\d", "%b%d%H%M", 60),
    (r"\d{4}-\d\d-\d\d|20\d{6}", "%Y%m%d", 86400),
    (r"\d\d:\d\d:\d\d", "%H%M%S", 1),
]
_ANY_MOMENT = "|".join(pattern for pattern, _, _ in _MOMENTS)
_VALUE = re.compile(
    rf"((?<!\d)(?:{_ANY_MOMENT})(?:[.,]\d+)?(?!\d)|\d+(?::\d\d)*(?:\.\d+)?(?:e-?\d+)?)"
)
_ACCIDENTS = re.compile(
    r"""(?<=\ at\ )0x[0-9a-f]{6,}                   # An object's address
    | \bsb-[a-z0-9]{16}\b                           # The sandbox's ID
    | (?<=/tmp/)tmp\.?\w{8,10}\b                    # A temporary file
    | ^(?:CPU\ times|Wall\ time):\ .* | ^.*\ per\ loop\ \(mean\ .*
    | ^(?:real|user|sys)\t\d+m[\d.]+s$
    | \(\d+:\d\d:\d\d\)$                            # scanpy
    | (?<=^\.\.\.\ done\ in\ )[\d.]+(?=\ seconds)   # pydeseq2
    | (?<=(?:passed|failed)\ in\ )[\d.]+s           # pytest
    """,
    re.VERBOSE | re.MULTILINE,
)
# Python shows a warning once for each process, and a sandbox may have had several.
_ASIDES = re.compile(
    r"""^\S.*:\d+:\ \w*Warning:\ .*\n(?:\ \ \S.*\n)?
    | ^Matplotlib\ is\ building\ the\ font\ cache.*\n
    | ^.*\[\d[\d:]+(?:<[\d:?]+)?,\ *[\d.?]+\ ?\w*/\w+(?:,.*)?\].*\n   # A progress bar
    """,
    re.VERBOSE | re.MULTILINE,
)
_LONGEST_LINE = 10_000  # Beyond which patterns that scan a line could take too long.


@dataclass(frozen=True)
class Period:
    """When one of the two runs took place."""

    start: datetime
    end: datetime

    @classmethod
    def between(cls, start_ms: int, end_ms: int) -> "Period":
        start, end = (datetime.fromtimestamp(ms / 1000, UTC) for ms in (start_ms, end_ms))
        return cls(start.replace(tzinfo=None), end.replace(tzinfo=None))

    def includes(self, text: str) -> bool:
        whole = re.sub(r"[.,]\d+$", "", text)
        if re.fullmatch(r"\d{10}", whole):
            return self._overlaps(datetime.fromtimestamp(int(whole), UTC).replace(tzinfo=None), 1)
        padded = re.sub(r"(?<=[a-z]) +(\d) ", r"0\1", whole)
        for pattern, form, seconds in _MOMENTS:
            if not re.fullmatch(pattern, whole):
                continue
            try:
                moment = datetime.strptime(re.sub(r"UTC|(?<=\d)T|[ :_-]", "", padded), form)
                return any(
                    self._overlaps(_completed(moment, form, edge), seconds)
                    for edge in (self.start, self.end)
                )
            except ValueError:
                return False
        return False

    def _overlaps(self, moment: datetime, seconds: int) -> bool:
        return self.start - timedelta(seconds=seconds) <= moment <= self.end


def _completed(moment: datetime, form: str, near: datetime) -> datetime:
    if "%d" not in form:
        return datetime.combine(near.date(), moment.time())
    return moment if "%Y" in form else moment.replace(year=near.year)


@dataclass(frozen=True)
class Likeness:
    """A time may differ only if each side names a moment of its own run. Other times are data."""

    then: Period
    now: Period
    cues: set[Cue] = field(default_factory=set)

    def first_difference(self, old: list[str], new: list[str]) -> str:
        """Empty if the lines are alike."""
        for was, is_now in zip_longest(old, new):
            if was is None or is_now is None or not self.lines_alike(was, is_now):
                return f"was {_excerpt(was, is_now)}, is now {_excerpt(is_now, was)}"
        return ""

    def lines_alike(self, old: str, new: str) -> bool:
        if old == new:
            return True
        was, now = (_VALUE.split(_ACCIDENTS.sub("", line)) for line in (old, new))
        if was[::2] != now[::2]:
            return False
        return all(
            was[at] == now[at]
            or (self.then.includes(was[at]) and self.now.includes(now[at]))
            or self._is_timing(was, at)
            for at in range(1, len(was), 2)
        )

    def _is_timing(self, pieces: list[str], at: int) -> bool:
        lead = bare("".join(pieces[max(at - 20, 0) : at]))
        rest = bare("".join(pieces[at + 1 : at + 21]))
        # With no words around it, a whole number is likelier a count.
        alone = not lead + rest and not pieces[at].isdigit()
        return any(
            lead.endswith(before)
            and rest.startswith(after)
            and not _meet_in_word(lead.removesuffix(before), before)
            and not _meet_in_word(after, rest.removeprefix(after))
            and (before or after or alone)
            for before, after in self.cues
        )


def _meet_in_word(left: str, right: str) -> bool:
    return left[-1:].isalpha() and right[:1].isalpha()


def printed_lines(output: str) -> list[str]:
    """A step's output, without what Python and progress bars say on the side."""
    text = output.replace("\r", "\n") + "\n"
    if max(map(len, text.split("\n"))) <= _LONGEST_LINE:
        text = _ASIDES.sub("", text)
    return [line for line in text.split("\n") if line.strip()]


def _excerpt(line: str | None, other: str | None) -> str:
    if line is None:
        return "nothing"
    pairs = enumerate(zip(line, other or "", strict=False))
    start = max(next((at for at, (one, two) in pairs if one != two), 0) - 60, 0)
    return repr(line[start : start + 120])
