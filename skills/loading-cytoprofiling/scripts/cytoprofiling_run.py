"""Reads a cytoprofiling run's table of cells, and opens SpatialData stores, in place."""

import contextlib
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import anndata
import numpy as np
import pandas as pd
import pyarrow.parquet
import zarr

_NAMES = ("Cell", "Well", "WellLabel", "Tile")
_MEASURES = ("Area", "AreaUm", "NuclearArea", "NuclearAreaUm", "X", "Y", "Xum", "Yum")
_BACKGROUND = re.compile(r"^NSB|_Decoy")


def load_cells(
    run: str | Path, nuclear: bool = False, extra: Sequence[str] = ()
) -> anndata.AnnData:
    """`run` is a run's folder or its table. `extra` names further columns for `obs`."""
    path = _find_table(Path(run))
    is_csv = path.suffix != ".parquet"
    header = list(pd.read_csv(path, nrows=0) if is_csv else pyarrow.parquet.read_schema(path).names)
    if missing := [name for name in ("Cell", "Well", *extra) if name not in header]:
        raise ValueError(f"{path} has no column {', '.join(missing)}")
    var = _describe_counts(header, _read_panel(path))
    if var.empty:
        raise ValueError(f"{path} has no counts named TARGET.BATCH")
    described = list(dict.fromkeys(n for n in (*_NAMES, *_MEASURES, *extra) if n in header))
    wanted = {*described, *var.index, *(var["nuclear"] if nuclear else ())}
    table = _read_columns(path, [name for name in header if name in wanted], is_csv)

    # A count that is missing was not measured, which is not the same as zero.
    is_empty = table[var.index].isna().all()
    var = var[~is_empty]
    is_whole = table[var.index].notna().all(axis=1)
    table = table[is_whole]
    obs = table[described].copy()
    obs.index = [":".join(parts) for parts in obs.filter(["Well", "Tile", "Cell"]).to_numpy()]
    obs = obs.astype({name: "category" for name in _NAMES[1:] if name in obs})
    for role in ("unassigned", "background"):
        obs[role] = table[var.index[var["role"] == role]].sum(axis=1).to_numpy()

    var = var[var["role"] == "target"]
    cells = anndata.AnnData(table[var.index].to_numpy(np.float32), obs=obs, var=_name_targets(var))
    if nuclear:
        cells.layers["nuclear"] = table.reindex(columns=var["nuclear"]).to_numpy(np.float32)
    if axes := next((pair for pair in (["Xum", "Yum"], ["X", "Y"]) if set(pair) <= set(obs)), None):
        cells.obsm["spatial"] = obs[axes].to_numpy(float)
    cells.uns["left_out"] = {
        "cells_with_missing_counts": int((~is_whole).sum()),
        "empty_columns": list(is_empty.index[is_empty]),
    }
    return cells


@contextlib.contextmanager
def open_store(path: str | Path) -> Iterator[Any]:
    """The root group of a .zarr folder or a .zarr.zip, read-only."""
    if Path(path).is_dir():
        yield zarr.open_group(path, mode="r")
        return
    # Zipping a folder, rather than what is in it, puts the root a level down.
    with zipfile.ZipFile(path) as archive:
        groups = [Path(n) for n in archive.namelist() if Path(n).name in ("zarr.json", ".zgroup")]
    if not groups:
        raise ValueError(f"{path} holds no Zarr group")
    root = min(groups, key=lambda each: len(each.parts)).parent
    store = zarr.storage.ZipStore(path, mode="r")
    try:
        yield zarr.open_group(store, mode="r", path="/".join(root.parts))
    finally:
        store.close()


def _find_table(run: Path) -> Path:
    if run.is_file():
        return run
    for folder in (run, run / "Cytoprofiling/Instrument"):
        for ending in ("parquet", "csv", "csv.gz"):
            if (path := folder / f"RawCellStats.{ending}").exists():
                return path
    raise FileNotFoundError(f"no RawCellStats in {run} or its Cytoprofiling/Instrument")


def _read_panel(table: Path) -> dict[str, dict[str, Any]]:
    """The panel's barcoded targets, by the names of their columns."""
    for folder in table.absolute().parents[:3]:
        if (path := folder / "Panel.json").exists():
            targets = json.loads(path.read_bytes()).get("BarcodingTargets", [])
            return {f"{each['Target']}.{each['BatchName']}": each for each in targets}
    return {}


def _describe_counts(header: list[str], panel: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A row for each column of whole-cell counts. Cell paint has batches too, but no barcodes."""
    barcoded = {name.rpartition(".")[2] for name in panel}
    barcoded |= {name.rpartition(".")[2] for name in header if name.startswith("Unassigned.")}
    rows = {}
    for name in header:
        target, _, batch = name.rpartition(".")
        is_count = batch in barcoded if barcoded else re.fullmatch(r"B\d+", batch)
        if not is_count or target.endswith("_Nuclear"):
            continue
        entry = panel.get(name, {})
        is_negative = (entry.get("ControlType") or "").startswith("Negative")
        role = "background" if is_negative or _BACKGROUND.search(target) else "target"
        rows[name] = {
            "target": target,
            "barcoding_batch": batch,
            "kind": entry.get("TargetType", "unknown"),
            "role": "unassigned" if target == "Unassigned" else role,
            "nuclear": f"{target}_Nuclear.{batch}",
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def _read_columns(path: Path, columns: list[str], is_csv: bool) -> pd.DataFrame:
    names = [name for name in _NAMES if name in columns]
    if is_csv:
        return pd.read_csv(path, usecols=columns, converters=dict.fromkeys(names, str))
    table = pd.read_parquet(path, columns=columns)
    return table.assign(
        **{name: table[name].astype("string").fillna("").astype(str) for name in names}
    )


def _name_targets(var: pd.DataFrame) -> pd.DataFrame:
    """A target keeps its batch in its name only if it is in several."""
    names = var["target"].mask(var["target"].duplicated(keep=False), var.index.to_series())
    return var[["target", "barcoding_batch", "kind"]].set_axis(names.tolist())
