"""Finds and reads a run's small files, also after a copy through Windows or a spreadsheet."""

import codecs
import gzip
import io
import itertools
import json
from pathlib import Path
from typing import Any

import pandas as pd

STATISTICS = ("RunStats.json", "AvitiRunStats.json", "IndexAssignment.csv")
_BULK = {"alignment", "basecalling", "basecalls", "cellsegmentation", "filter", "location"}
_BULK |= {"projection", "samples", "spatialdata", "wells"}
_MAX_DEPTH, _MAX_FOLDERS, _MAX_ENTRIES = 3, 200, 2000
_NOT_MEASURED = -999


def find_statistics(folder: Path) -> Path:
    """The best file nearest the top. Never enters the folders that hold a run's bulk."""
    level = [folder]
    for _ in range(_MAX_DEPTH + 1):
        entries = sorted(entry for each in level[:_MAX_FOLDERS] for entry in _entries(each))
        for name in STATISTICS:
            found = [entry for entry in entries if _is_named(entry, name)]
            if len(found) > 1:
                raise ValueError(f"{folder} has several; pass one: {', '.join(map(str, found))}")
            if found:
                return found[0]
        level = [entry for entry in entries if entry.name.lower() not in _BULK and entry.is_dir()]
    raise FileNotFoundError(f"none of {', '.join(STATISTICS)} is in or near the top of {folder}")


def find_beside(source: Path, name: str) -> Path | None:
    """Another file of the run whose statistics are in `source`."""
    home = source.parent.parent if source.parent.name.lower() == "stats" else source.parent
    return next((entry for entry in _entries(home) if _is_named(entry, name, exactly=True)), None)


def read_json(path: Path) -> dict[str, Any]:
    """An object, with None for what the instrument marks as not measured."""

    def blank(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: None if value == _NOT_MEASURED else value for key, value in fields.items()}

    try:
        document = json.loads(_read_text(path), object_hook=blank)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path} is not whole JSON; is it still being copied? {error}") from None
    if not isinstance(document, dict):
        raise ValueError(f"{path} does not hold a JSON object")
    return document


def read_index_assignment(path: Path) -> pd.DataFrame:
    """`SampleName` and `NumPolonies` for each sample, and for `Unassigned` if that is listed."""
    text = _read_text(path)
    separator = max(",;\t", key=text.partition("\n")[0].count)
    rows = pd.read_csv(io.StringIO(text), sep=separator, dtype=str, keep_default_na=False)
    rows = rows.rename(columns=str.strip).apply(lambda column: column.str.strip())
    if not {"SampleName", "NumPoloniesAssigned"} <= set(rows):
        raise ValueError(f"{path} lacks the columns SampleName and NumPoloniesAssigned")
    rows = rows[rows["SampleName"] != ""]
    if "Lane" in rows:
        # The rows for lane "1+2" repeat those of the single lanes.
        is_total = rows["Lane"].str.contains("+", regex=False)
        rows = rows[is_total | ~is_total.groupby(rows["SampleName"]).transform("any")]
    written = rows["NumPoloniesAssigned"]
    is_whole = written.str.fullmatch(r"\d+|\d{1,3}([,. ']\d{3})+")
    if not is_whole.all():
        raise ValueError(f"{path} has {written[~is_whole].iloc[0]!r} where a whole count belongs")
    counts = written.str.replace(r"\D", "", regex=True).astype(int).rename("NumPolonies")
    return counts.groupby(rows["SampleName"], sort=False).sum().reset_index()


def _entries(folder: Path) -> list[Path]:
    try:
        entries = itertools.islice(folder.iterdir(), _MAX_ENTRIES)
        return [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
    except PermissionError:
        return []


def _is_named(path: Path, name: str, exactly: bool = False) -> bool:
    """A file may be gzipped, and people put the run's name before its own."""
    plain = path.name.lower().removesuffix(".gz")
    return plain == name.lower() or (not exactly and plain.endswith(f"_{name.lower()}"))


def _read_text(path: Path) -> str:
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = gzip.decompress(data)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
