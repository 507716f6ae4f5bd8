"""Differential expression between samples: precision weights (voom) and a moderated t (limma)."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse, special, stats

Array: TypeAlias = NDArray[np.float64]


def sum_by_sample(
    counts: Any, samples: Sequence[str], genes: Sequence[str], min_cells: int = 10
) -> pd.DataFrame:
    """Samples by genes, from cells by genes. Leaves out samples with too few cells."""
    values = counts.data if sparse.issparse(counts) else np.asarray(counts)
    _require_counts(values)
    codes, names = pd.factorize(np.asarray(samples, dtype=object), sort=True)
    if (codes < 0).any():
        raise ValueError("some cells have no sample")
    membership = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sums = membership @ counts
    bulk = pd.DataFrame(sums.toarray() if sparse.issparse(sums) else sums, names, genes)
    return bulk[np.bincount(codes) >= min_cells]


def compare(
    bulk: pd.DataFrame,
    design: pd.DataFrame,
    factor: str,
    test: str,
    reference: str,
    covariates: Sequence[str] = (),
    stable: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A row for each gene that has enough counts. `bulk` and `design` have a row for each sample.

    A covariate of floats is fitted as a slope, and any other as categories.
    """
    _require_counts(bulk.to_numpy())
    if not design.index.is_unique:
        raise ValueError("a sample is in several conditions; name each donor and condition apart")
    design = design.loc[bulk.index]
    design = design[design[factor].isin([test, reference])]
    sizes = {level: int((design[factor] == level).sum()) for level in (test, reference)}
    if min(sizes.values()) < 2:
        raise ValueError(f"each condition needs two samples or more, but there are {sizes}")
    model = _model_matrix(design[factor] == test, design[list(covariates)])
    bulk = bulk.loc[design.index]
    depths = _depths(bulk if stable is None else bulk[list(stable)])
    # Blind to the conditions, so that it does not bias the p-values.
    is_plenty = bulk.div(depths / np.median(depths), axis=0) >= 10
    bulk = bulk.loc[:, is_plenty.sum() >= min(sizes.values())]
    if bulk.shape[1] < 10:
        raise ValueError(f"only {bulk.shape[1]} genes have enough counts, and 10 are needed")

    logs = np.log2((bulk.to_numpy(float).T + 0.5) / depths)
    coefficients, unscaled, variances = _fit(logs, model, _weights(logs, model, depths))
    variances, freedom = _moderate(variances, model.shape[0] - model.shape[1])
    fold, error = coefficients[:, 0], np.sqrt(variances * unscaled)
    margin = stats.t.ppf(0.975, freedom) * error
    p = 2 * stats.t.sf(np.abs(fold / error), freedom)
    columns = {"log2_fold": fold, "low": fold - margin, "high": fold + margin}
    columns |= {"p": p, "q": stats.false_discovery_control(p), "mean_count": bulk.mean().to_numpy()}
    table = pd.DataFrame(columns, index=bulk.columns)
    return table.assign(n_test=sizes[test], n_reference=sizes[reference])


def _require_counts(values: Array) -> None:
    if not np.all((values >= 0) & (values % 1 == 0)):
        raise ValueError("these are not raw counts: some are negative, fractional or missing")


def _model_matrix(is_test: pd.Series, covariates: pd.DataFrame) -> Array:
    """The condition is the first column."""
    if covariates.isna().any(axis=None):
        raise ValueError("a covariate is missing for some samples")
    terms = [
        each if pd.api.types.is_float_dtype(each) else pd.get_dummies(each.astype(str)).iloc[:, 1:]
        for _, each in covariates.items()
    ]
    model: Array = np.column_stack([is_test, np.ones(len(is_test)), *terms]).astype(float)
    if np.linalg.matrix_rank(model) < model.shape[1]:
        raise ValueError("the covariates are confounded with the condition or with each other")
    if len(model) <= model.shape[1]:
        raise ValueError("there are too few samples for so many covariates")
    return model


def _depths(bulk: pd.DataFrame) -> Array:
    """Each sample's relative depth: the median of its ratios to the genes' geometric means."""
    logs = np.log(bulk.loc[:, (bulk > 0).all()].to_numpy(float))
    if not logs.size:
        raise ValueError("no gene is seen in every sample; leave out the shallowest")
    # Ratios of small counts are coarse, and biased once the zeros are gone.
    logs = logs[:, logs.mean(axis=0) >= min(np.log(10), np.median(logs.mean(axis=0)))]
    depths: Array = np.exp(np.median(logs - logs.mean(axis=0), axis=1))
    return depths


def _fit(logs: Array, model: Array, weights: Array) -> tuple[Array, Array, Array]:
    """For each gene: the coefficients, the first one's unscaled variance, and the residual one."""
    inverse = np.linalg.inv(np.einsum("gs,si,sj->gij", weights, model, model))
    coefficients = np.einsum("gij,gj->gi", inverse, (weights * logs) @ model)
    squares = (weights * (logs - coefficients @ model.T) ** 2).sum(axis=1)
    return coefficients, inverse[:, 0, 0], squares / (model.shape[0] - model.shape[1])


def _weights(logs: Array, model: Array, depths: Array) -> Array:
    """The precision of each value, from the trend of the genes' scatter with their counts."""
    coefficients, _, variances = _fit(logs, model, np.ones_like(logs))
    level, scatter = logs.mean(axis=1) + np.log2(depths).mean(), variances**0.25
    grid = np.unique(np.quantile(level, np.linspace(0, 1, 50)))
    trend = [_local_line(level - point, scatter) for point in grid]
    expected = np.interp(coefficients @ model.T + np.log2(depths), grid, trend)
    weights: Array = np.maximum(expected, 0.05) ** -4
    return weights


def _local_line(offsets: Array, values: Array) -> float:
    """The value at offset 0 of a line through the nearer half of the points."""
    reach = np.sort(np.abs(offsets))[max(len(offsets) // 2, 9)] + 1e-9
    roots = np.clip(1 - (np.abs(offsets) / reach) ** 3, 0, None) ** 1.5
    line = np.linalg.lstsq(np.column_stack([roots, roots * offsets]), roots * values, rcond=None)
    return float(line[0][0])


def _moderate(variances: Array, freedom: int) -> tuple[Array, float]:
    """Shrinks the variances towards a prior fitted to them all, which adds degrees of freedom."""
    logs = np.log(np.maximum(variances, 1e-5 * (np.median(variances) or 1)))
    logs += np.log(freedom / 2) - special.digamma(freedom / 2)
    excess = max(logs.var(ddof=1) - special.polygamma(1, freedom / 2), 1e-6)
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-4, 1e7)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    shrunk = (2 * half * prior + freedom * variances) / (2 * half + freedom)
    return shrunk, min(2 * half + freedom, freedom * len(variances))
