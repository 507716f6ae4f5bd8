"""Flags the cells that stand out from the rest of their own sample."""

import numpy as np
import pandas as pd
from scipy import stats


def flag_cells(obs: pd.DataFrame, limit: float = 3.5) -> pd.DataFrame:
    """A column for each reason, and `any`. `obs` has `sample`, and scanpy's QC metrics."""
    if obs["sample"].isna().any():
        raise ValueError("some cells have no sample")

    def deviations(measure: pd.Series, least_spread: float) -> pd.Series:
        """Robust z-scores. The floor keeps a tight sample from losing good cells."""

        def score(values: pd.Series) -> pd.Series:
            spread = stats.median_abs_deviation(values, scale="normal", nan_policy="omit")
            return (values - values.median()) / max(spread, least_spread)

        return measure.groupby(obs["sample"], observed=True).transform(score)

    depth = deviations(obs["log1p_total_counts"], 0.2)
    flags = pd.DataFrame({"few_counts": (depth < -limit) | (obs["total_counts"] == 0)})
    flags["many_counts"] = depth > limit
    flags["mitochondrial"] = deviations(obs["pct_counts_mt"], 2) > limit
    if "Area" in obs:  # Fragments, and cells that segmentation merged.
        flags["area"] = deviations(np.log1p(obs["Area"]), 0.1).abs() > limit
    if "unassigned" in obs:
        flags["unassigned"] = obs["unassigned"] > obs["total_counts"]
    return flags.assign(any=flags.any(axis=1))
