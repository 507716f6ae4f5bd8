"""Reads logs into a table of events, and finds the kinds of event that surged."""

import bz2
import codecs
import contextlib
import gzip
import io
import json
import lzma
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

_CLOCK = r"\d\d:\d\d:\d\d"
_SYSLOG = "%b %d %H:%M:%S"
_TIME_FORMATS = {
    "ISO8601": rf"\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d\b)?",
    "%a %b %d %H:%M:%S.%f %Y": rf"\w{{3}} \w{{3}} [ \d]\d {_CLOCK}\.\d+ \d{{4}}",
    "%a %b %d %H:%M:%S %Y": rf"\w{{3}} \w{{3}} [ \d]\d {_CLOCK} \d{{4}}",
    "%d/%b/%Y:%H:%M:%S %z": rf"\d\d/\w{{3}}/\d{{4}}:{_CLOCK} [+-]\d{{4}}",
    "%y%m%d %H%M%S": r"^\d{6} \d{6}\b",
    _SYSLOG: rf"^[A-Z][a-z]{{2}} [ \d]?\d {_CLOCK}",
}
_LEVELS = "TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|CRIT(?:ICAL)?|ALERT|EMERG|FATAL"
# In lower case such a word is prose, unless it is set off as a field.
_LEVEL = re.compile(rf'\b({_LEVELS})\b|(?i:(?:\[(?:\w*:)?|\blevel="?)({_LEVELS})[\]"\s])')
_VARIABLE = re.compile(r"\b0x[0-9a-f]+\b|\b(?=[a-f-]*\d)[0-9a-f-]{8,}\b|-?\d+", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_HEAD = 100  # Characters at the start of a line in which its time and level are sought.


def read_log(path: str | Path, year: int = 2000) -> pd.DataFrame:
    """A row for each event, in the file's order. `year` is the first line's, if none is written."""
    lines = pd.Series(dict(_numbered_lines(Path(path))), dtype=object)
    if lines.empty:
        raise ValueError(f"{path} is empty")
    is_json = lines.head(1000).str.startswith("{").mean() > 0.5
    events = _json_events(lines) if is_json else _text_events(lines, year)
    events["level"] = events["level"].fillna("").str.upper().replace("WARNING", "WARN")
    message = events.pop("message").astype(str).str.removeprefix("[]").str.slice(0, 300)
    events["template"] = message.str.replace(_VARIABLE, "#", regex=True).str.strip("-: ")
    repeats = message.str.extract(r"message repeated (\d+) times", expand=False)
    events["repeats"] = pd.to_numeric(repeats).fillna(1).astype(int)
    return events.rename_axis("line").reset_index()


def surges(events: pd.DataFrame, start: str, length: str, every: str | None = None) -> pd.DataFrame:
    """Each template's count in one window, against windows as long that start `every` apart.

    The p-value compares a template's score with the highest score in each window, which holds the
    chance of any false alarm at its level as long as the windows are alike.
    """
    span, step = pd.Timedelta(length), pd.Timedelta(every or length)
    if not pd.Timedelta(0) < span <= step:
        raise ValueError("`length` must be positive, and no more than `every`")
    offset = events["time"].dropna() - pd.to_datetime(start, utc=True).tz_localize(None)
    # A window in which nothing at all was logged is taken for a gap in the log.
    window = (offset // step)[offset % step < span]
    if not (window == 0).any():
        raise ValueError(f"nothing was logged in the {length} from {start}")
    counts = events.loc[window.index].groupby([window, "template"])["repeats"].sum()
    if (cells := window.nunique() * counts.index.levshape[1]) > 50_000_000:
        raise ValueError(f"{cells:,} counts are too many; take fewer events or a longer window")
    counts = counts.unstack(fill_value=0)
    roots = np.sqrt(counts)
    excess = roots - roots.median()
    # The root of a Poisson count has a deviation of 0.5, and bursts only add to that.
    score = excess / (1.4826 * excess.abs().median()).clip(lower=0.5)
    highest = score.max(axis=1).to_numpy()
    table = pd.DataFrame(
        {
            "count": counts.loc[0],
            "usual": counts.drop(0).median(),
            "most_elsewhere": counts.drop(0).max(),
            "score": score.loc[0],
            "p_adjusted": [(highest >= each).mean() for each in score.loc[0]],
            "windows": len(counts),
        }
    )
    return table.sort_values("score", ascending=False, kind="stable")


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    openers: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    with openers.get(path.suffix, open)(path, "rb") as file:
        is_wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        text = io.TextIOWrapper(
            file, "utf-16" if is_wide else "utf-8-sig", "backslashreplace", "\n"
        )
        for number, line in enumerate(text, 1):
            if line.strip():
                yield number, _COLOUR.sub("", line.rstrip("\r\n"))


def _text_events(lines: pd.Series, year: int) -> pd.DataFrame:
    heads = lines.str.slice(0, _HEAD)
    sample = heads.iloc[:: len(heads) // 1000 + 1]
    form = max(_TIME_FORMATS, key=lambda each: sample.str.contains(_TIME_FORMATS[each]).sum())
    pattern = re.compile(_TIME_FORMATS[form])
    stamps = heads.str.extract(rf"^(?!\s).*?({pattern.pattern})", expand=False)
    starts = stamps.notna() | (stamps.notna().cumsum() == 0)
    text = lines[starts]
    event = lines.index.to_series().where(starts).ffill().astype(int)
    continued = event.isin(event[~starts])
    text.update(lines[continued].groupby(event[continued]).agg("\n".join))
    levels = heads[starts].str.extract(_LEVEL)
    return pd.DataFrame(
        {
            "time": _parse_times(stamps[starts], form, year),
            "level": levels[0].where(levels[0].notna(), levels[1]).astype(object),
            "text": text,
            "message": lines[starts].str.replace(pattern, "", n=1, regex=True),
        }
    )


def _parse_times(stamps: pd.Series, form: str, year: int) -> pd.Series:
    stamps = stamps.fillna("").astype(str).str.replace(",", ".")
    if form == _SYSLOG:
        new_year = stamps.str.startswith("Jan") & stamps.shift(fill_value="").str.startswith("Dec")
        old_year = stamps.str.startswith("Dec") & stamps.shift(fill_value="").str.startswith("Jan")
        years = year + new_year.cumsum() - old_year.cumsum()
        stamps, form = years.astype(str) + " " + stamps, f"%Y {form}"
    return pd.to_datetime(stamps, format=form, utc=True, errors="coerce").dt.tz_localize(None)


def _json_events(lines: pd.Series) -> pd.DataFrame:
    records = lines.map(_parse_record)

    def field(*names: str) -> pd.Series:
        return records.map(lambda record: next((record[n] for n in names if n in record), None))

    stamps = field("time", "timestamp", "@timestamp", "ts")
    epoch = pd.to_numeric(stamps, errors="coerce")
    # Seconds since 1970 have ten digits, and each finer unit has three more.
    seconds = epoch / 1000.0 ** ((np.log10(epoch.clip(lower=1e8)) - 8) // 3)
    times = _parse_times(stamps.where(epoch.isna(), ""), "ISO8601", 0)
    return pd.DataFrame(
        {
            "time": pd.to_datetime(seconds, unit="s").where(epoch.notna(), times),
            "level": field("level", "severity", "levelname").dropna().astype(str),
            "text": lines,
            "message": field("message", "msg", "event", "log").fillna(lines),
        }
    )


def _parse_record(line: str) -> dict[str, Any]:
    """Empty for a line that is cut short, or is not JSON."""
    with contextlib.suppress(ValueError):
        if isinstance(record := json.loads(line), dict):
            return record
    return {}
