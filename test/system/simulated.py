"""Data with a planted truth, or with none, for the skills' tests. This runs in a sandbox."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

GENES = [f"G{number}" for number in range(150)]
MARKERS = {"A": GENES[:15], "B": GENES[15:30], "C": GENES[30:45]}
RESPONDERS = GENES[45:50]  # Three times as high in treated cells of type A.
WELLS = dict.fromkeys(["A1", "A2", "A3", "A4"], "control")
WELLS |= dict.fromkeys(["B1", "B2", "B3", "B4"], "treated")


@dataclass
class Cells:
    """What two of the skills use of AnnData, for an image that lacks it."""

    obs: pd.DataFrame
    counts: pd.DataFrame

    def __post_init__(self):
        self.layers, self.var_names = {"counts": self.counts.to_numpy()}, self.counts.columns
        self.obsm = {"spatial": self.obs[["X", "Y"]].to_numpy()}

    def __getitem__(self, where):
        return Cells(self.obs.iloc[where[0]], self.counts.iloc[where])

    def to_df(self):
        return np.log1p(self.counts)


def experiment(planted, seed=0, per_well=200):
    """Eight wells of two tiles. If planted, types have markers, and type A keeps to the left."""
    rng = np.random.default_rng(seed)
    count = per_well * len(WELLS)
    obs = pd.DataFrame({"sample": np.repeat(list(WELLS), per_well)})
    obs["condition"] = obs["sample"].map(WELLS)
    obs["Tile"] = rng.choice(["T1", "T2"], count)
    obs["cluster"] = rng.choice(list(MARKERS), count)
    obs[["X", "Y"]] = rng.uniform(0, 1000, (count, 2))
    obs["Area"] = rng.lognormal(6, 0.2, count)
    of_well = rng.lognormal(0, 0.15, (len(WELLS), len(GENES))).repeat(per_well, axis=0)
    means = of_well * rng.lognormal(0.7, 0.4, len(GENES)) * rng.lognormal(0, 0.25, (count, 1))
    means = pd.DataFrame(means, columns=GENES)
    if planted:
        is_a = obs["cluster"] == "A"
        obs["X"] = np.where(is_a, obs["X"] / 3, 333 + obs["X"] * 2 / 3)
        for name, genes in MARKERS.items():
            means.loc[obs["cluster"] == name, genes] *= 6
        means.loc[is_a & (obs["condition"] == "treated"), RESPONDERS] *= 3
    return Cells(
        obs, pd.DataFrame(rng.poisson(means * rng.gamma(5, 1 / 5, means.shape)), columns=GENES)
    )


def droplets():
    """400 cells of two types by 2500 genes, of which the first is high in the first five cells."""
    rng = np.random.default_rng(0)
    means = np.tile(rng.lognormal(-1.5, 1, 2500), (400, 1))
    means[200:, 1:200] *= 6
    means[:, 0] = [400] * 5 + [30] * 395
    return rng.poisson(means * rng.lognormal(0, 0.2, (400, 1)))


def bulk(seed, fold=1, depths=(1, 1, 1, 1, 1, 1), donor_spread=0):
    """Three donors in two conditions. The first 50 of 1000 genes change by `fold`."""
    rng = np.random.default_rng(seed)
    design = pd.DataFrame({"condition": list("cccttt"), "donor": [1, 2, 3] * 2})
    means = rng.lognormal(4, 1.5, 1000) * np.array(depths)[:, None]
    means *= np.tile(rng.lognormal(0, donor_spread, (3, 1000)), (2, 1))
    means[3:, :50] *= fold
    shape = 1 / rng.lognormal(np.log(0.04), 0.5, 1000)
    return pd.DataFrame(rng.poisson(means * rng.gamma(shape, 1 / shape, means.shape))), design


def unlike_tiles(seed):
    """Positions, fields, labels and values with no pattern in a field, though the fields differ."""
    rng = np.random.default_rng(seed)
    fields = np.repeat([0, 1], 100)
    xy = rng.uniform(0, 1, (200, 2)) + fields[:, None]
    labels = np.where(rng.random(200) < 0.2 + 0.6 * fields, "A", "B")
    return xy, fields, labels, pd.DataFrame(rng.poisson(1 + 5 * fields[:, None], (200, 10)))


def bursty_log(seed):
    """100 windows of ten minutes, in which each of 12 templates has a rate that swings widely."""
    rng = np.random.default_rng(seed)
    counts = 1 + rng.negative_binomial(2, 2 / (2 + np.geomspace(1, 200, 12)), (100, 12))
    times = pd.date_range("2026-03-01", periods=100, freq="10min").repeat(12)
    return pd.DataFrame({"time": times, "template": [*range(12)] * 100, "repeats": counts.ravel()})


def write_cytoprofiling_run(folder, cells):
    """Cells 0 to 9 are nearly empty, 10 to 19 are merged, and 20 has a count missing."""
    folder, obs, counts = Path(folder), cells.obs, cells.counts.copy()
    counts.iloc[:10] //= 8
    area = obs["Area"].where(~obs.index.isin(range(10, 20)), 2000)
    batches = {gene: f"B0{1 + number % 2}" for number, gene in enumerate(GENES)}
    columns = {"Cell": obs.groupby(["sample", "Tile"]).cumcount(), "Well": obs["sample"]}
    columns |= {"WellLabel": obs["condition"], "Area": area, **obs[["Tile", "X", "Y"]]}
    for gene, batch in batches.items():
        columns[f"{gene}.{batch}"] = counts[gene].astype(float)
        columns[f"{gene}_Nuclear.{batch}"] = counts[gene] // 2
    columns |= {"Unassigned.B01": 3, "Unassigned.B02": 4, "NSB.B01": 1, "X_Decoy1.B02": 1}
    columns |= {"G0.B03": 50, "Failed.B03": np.nan, "Actin.CP01": 8e5, "AreaShape_Extent": 0.7}
    table = pd.DataFrame(columns)
    table.loc[20, "G1.B02"] = np.nan
    (folder / "Cytoprofiling/Instrument").mkdir(parents=True)
    table.to_parquet(folder / "Cytoprofiling/Instrument/RawCellStats.parquet")
    targets = [
        {"Target": g, "BatchName": b, "TargetType": "Transcript"} for g, b in batches.items()
    ]
    targets.append({"Target": "G0", "BatchName": "B03", "TargetType": "Protein"})
    (folder / "Panel.json").write_text(json.dumps({"BarcodingTargets": targets}), "utf-8-sig")
    return table
