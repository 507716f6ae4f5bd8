"""A run's statistics as tables, and what in them deserves a look."""

import gzip
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from run_files import find_beside, find_statistics, read_index_assignment, read_json

Record = dict[str, Any]

_FIGURES = (
    *("NumPolonies", "PercentPF", "TotalYield", "Yield", "PercentQ30", "PercentQ40"),
    *("QualityScoreMean", "PercentAssignedReads", "PercentMismatch", "PercentUnexpectedIndexPairs"),
)
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


@dataclass
class Run:
    source: Path
    summary: Record
    tables: dict[str, pd.DataFrame]
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        parts = [f"From {self.source}"]
        parts += [f"{key}: {_show(value)}" for key, value in self.summary.items()]
        for name in ("samples", "lanes", "wells"):
            if name in self.tables:
                text = self.tables[name].to_string(index=False, max_rows=30, float_format=_show)
                parts.append(f"\n{name}:\n{text}")
        return "\n".join(parts)


def load_run(path: str | Path) -> Run:
    """`path` is a run's folder, or its file of statistics."""
    path = Path(path)
    source = find_statistics(path) if path.is_dir() else path
    stats = {} if ".csv" in source.name.lower() else read_json(source)
    if "CytoStats" in stats or "DemuxStats" in stats:
        run = _cytoprofiling_run(source, stats)
    elif "RunStats" in stats:
        run = _instrument_run(source, stats)
    elif "NumPolonies" in stats or "SampleStats" in stats:
        run = _sequencing_run(source, stats)
    elif ".csv" in source.name.lower():
        run = Run(source, {}, {"samples": read_index_assignment(source)})
    else:
        raise ValueError(f"{source} is not a run's statistics: it has {sorted(stats)[:10]}")
    run.tables = {name: table for name, table in run.tables.items() if not table.empty}
    run.summary = {"RunName": stats.get("RunName") or source.parent.name} | run.summary
    _total_samples(run)
    _check_upload(run)
    return run


def concerns(run: Run, min_q30: float = 90, min_assigned: float = 90) -> list[str]:
    """What is below a threshold, out of line with the rest, or could not be checked."""
    found = list(run.notes)
    limits = {"PercentQ30": min_q30, "PercentAssignedReads": min_assigned}
    for figure, limit in limits.items():
        value = run.summary.get(figure, np.nan)
        if value < limit:
            found.append(f"The run has {figure} {value:.2f}, under {limit}")
        elif np.isnan(value) and not (figure == "PercentQ30" and "wells" in run.tables):
            found.append(f"{figure} is not in {run.source.name}, so it was not checked")
        for name in ("lanes", "samples", "batches"):
            if figure in (table := run.tables.get(name, ())):
                found += _name_rows(table[table[figure] < limit], f"{figure} under {limit}")
    return found + list(_outliers(run.tables))


def sample_fastq(path: str | Path, reads: int = 100_000) -> Record:
    """Figures for the first reads of a FASTQ file with Phred+33 qualities."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        lines = b"".join(itertools.islice(file, 4 * reads)).splitlines()
    bases, scores = b"".join(lines[1::4]).upper(), b"".join(lines[3::4])
    if not bases or len(bases) != len(scores) or not lines[0].startswith(b"@"):
        raise ValueError(f"{path} is empty, cut short, or not FASTQ")
    return {
        "Reads": len(lines) // 4,
        "MeanReadLength": len(bases) / (len(lines) // 4),
        "PercentQ30": 100 * float(np.mean(np.frombuffer(scores, np.uint8) >= 33 + 30)),
        "PercentGC": 100 * (bases.count(b"G") + bases.count(b"C")) / len(bases),
    }


def _show(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _each(record: Record, key: str) -> list[Record]:
    return record.get(key) or []


def _figures(record: Record, names: tuple[str, ...] = _FIGURES) -> Record:
    return {n: np.nan if record[n] is None else record[n] for n in names if n in record}


def _cycles(stats: Record) -> pd.DataFrame:
    return pd.DataFrame(
        {"Read": read["Read"], **_figures(cycle, ("Cycle", "PercentQ30", "PercentQ40"))}
        for read in _each(stats, "Reads")
        if read["Read"].startswith("R")
        for cycle in _each(read, "Cycles")
    )


def _sequencing_run(source: Path, stats: Record) -> Run:
    samples, lanes = _each(stats, "SampleStats"), _each(stats, "Lanes")
    owners = {
        occurrence.get("ExpectedSequence"): sample["SampleName"]
        for sample in samples
        for occurrence in _each(sample, "Occurrences")
    }
    tables = {
        "samples": pd.DataFrame(_figures(each, ("SampleName", *_FIGURES)) for each in samples),
        "lanes": pd.DataFrame(_figures(each, ("Lane", *_FIGURES)) for each in lanes),
        "cycles": _cycles(stats),
        "unassigned": pd.DataFrame(
            _describe_unassigned(index, lane, owners)
            for lane in lanes
            for index in _each(lane, "UnassignedSequences")
        ),
    }
    return Run(source, _figures(stats), tables)


def _describe_unassigned(index: Record, lane: Record, owners: dict[Any, str]) -> Record:
    first, second = index.get("I1") or "", index.get("I2") or ""
    first_reversed, second_reversed = (i.translate(_COMPLEMENT)[::-1] for i in (first, second))
    slips = {
        "I1 reverse-complemented": first_reversed + second,
        "I2 reverse-complemented": first + second_reversed,
        "both reverse-complemented": first_reversed + second_reversed,
        "I1 and I2 swapped": second + first,
    }
    matches = (f"{owners[each]} with {slip}" for slip, each in slips.items() if each in owners)
    return {
        "Lane": lane["Lane"],
        "Index": f"{first}+{second}",
        "Resembles": next(matches, ""),
        "PercentOfLane": 100 * index["Count"] / (lane.get("NumPolonies") or np.nan),
    }


def _instrument_run(source: Path, stats: Record) -> Run:
    def figures(record: Record) -> Record:
        assignment = record.get("IndexAssignment") or record.get("IndexAssignments") or {}
        translated = {
            "NumPolonies": record.get("PFCount"),
            "TotalYield": (record.get("TotalYield") or np.nan) / 1e9,
        }
        # Every cycle reads the same polonies, so the plain mean is the weighted one.
        if record.get("PercentQ30") is None and "PercentQ30" in (cycles := _cycles(record)):
            translated["PercentQ30"] = float(cycles["PercentQ30"].mean())
        return _figures(record | assignment | translated)

    lanes = pd.DataFrame(
        {"Lane": lane.get("Lane") or position, **figures(lane)}  # Some versions write 0 for each.
        for position, lane in enumerate(_each(stats, "LaneStats"), 1)
    )
    tables = {"lanes": lanes, "cycles": _cycles(stats["RunStats"])}
    if assignment := find_beside(source, "IndexAssignment.csv"):
        tables["samples"] = read_index_assignment(assignment)
    return Run(source, figures(stats["RunStats"]), tables)


def _cytoprofiling_run(source: Path, stats: Record) -> Run:
    demux, wells = stats.get("DemuxStats") or {}, _each(stats.get("CytoStats") or {}, "Wells")
    of_well = ("WellLocation", "CellCount", "PercentConfluency", "PercentNucleatedCells")
    of_control = ("TargetName", "ControlType", "MeanAssignedCountPerCell")
    tables = {
        "wells": pd.DataFrame(_figures(well, (*of_well, "AssignedCountsPerMM2")) for well in wells),
        "batches": pd.DataFrame(
            {"WellLocation": well["WellLocation"], "BatchName": batch["BatchName"]} | _figures(well)
            for batch in _each(demux, "Batches")
            for well in _each(batch, "Wells")
        ),
        "controls": pd.DataFrame(
            {"WellLocation": well["WellLocation"], "BatchName": batch["BatchName"]}
            | _figures(control, of_control)
            for well in wells
            for batch in _each(well, "Batches")
            for control in _each(batch, "ControlTargets")
        ),
    }
    cells = {"CellCount": int(tables["wells"]["CellCount"].sum())} if wells else {}
    return Run(source, _figures(demux) | cells, tables)


def _total_samples(run: Run) -> None:
    if (rows := run.tables.get("samples")) is None:
        return
    is_unassigned = rows["SampleName"].str.lower() == "unassigned"
    samples = run.tables["samples"] = rows[~is_unassigned].copy()
    total = int(samples["NumPolonies"].sum())
    samples["PercentOfAssigned"] = 100 * samples["NumPolonies"] / total
    run.summary |= {"Samples": len(samples), "SamplePolonies": total}
    if is_unassigned.any() and (everything := int(rows["NumPolonies"].sum())):
        run.summary.setdefault("NumPolonies", everything)
        run.summary.setdefault("PercentAssignedReads", 100 * total / everything)


def _check_upload(run: Run) -> None:
    if marker := find_beside(run.source, "RunUploaded.json"):
        if (outcome := read_json(marker).get("outcome")) not in (None, "OutcomeCompleted"):
            run.notes.append(f"The run ended as {outcome}")
    elif find_beside(run.source, "BaseCalls"):
        run.notes.append("RunUploaded.json is missing, so the run may not be complete")


def _name_rows(rows: pd.DataFrame, complaint: str) -> list[str]:
    keys = (
        "SampleName",
        "Lane",
        "Index",
        "Resembles",
        "WellLocation",
        "BatchName",
        "Read",
        "Cycle",
    )
    names = [
        " ".join(f"{key}={row[key]}" for key in keys if row.get(key, "") != "")
        for row in rows.to_dict("records")
    ]
    more = f", and {len(names) - 8} more" if len(names) > 8 else ""
    return [f"{complaint}: {', '.join(names[:8])}{more}"] if names else []


def _outliers(tables: dict[str, pd.DataFrame]) -> Iterator[str]:
    for name, size in (("samples", "NumPolonies"), ("wells", "CellCount")):
        if (rows := tables.get(name)) is not None:
            rows = rows[~rows.iloc[:, 0].str.contains("phix", case=False)]
            is_small = (rows[size] < rows[size].median() / 3) | ~(rows[size] > 0)
            yield from _name_rows(rows[is_small], f"{size} nil, or under a third of the median")
    if "PercentQ30" in (rows := tables.get("cycles", ())):
        around = rows.groupby("Read")["PercentQ30"].transform(
            lambda read: read.rolling(11, center=True, min_periods=1).median()
        )
        yield from _name_rows(rows[rows["PercentQ30"] < around - 10], "Q30 dips by over 10 points")
    if (rows := tables.get("unassigned")) is not None:
        yield from _name_rows(rows[rows["PercentOfLane"] > 1], "Unassigned, and over 1% of a lane")
    if (rows := tables.get("controls")) is not None:
        counts, kind = rows["MeanAssignedCountPerCell"], rows["ControlType"]
        positive = counts.where(kind.str.startswith("Positive", na=False))
        signal = positive.groupby([rows["WellLocation"], rows["BatchName"]]).transform("max")
        is_loud = kind.str.startswith("Negative", na=False) & (counts > signal / 3)
        yield from _name_rows(rows[is_loud], "A negative control is over a third of the positive")
