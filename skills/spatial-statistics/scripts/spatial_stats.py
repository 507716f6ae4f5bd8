"""Spatial statistics for one sample against shuffles within its fields, and tests over samples."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, spatial, stats

Array: TypeAlias = NDArray[Any]


def neighbour_enrichment(
    xy: Array, fields: Array, labels: Array, k: int = 6, permutations: int = 999, seed: int = 0
) -> pd.DataFrame:
    """A row for each pair of labels, with a two-sided p. `ratio` is NaN for too rare a pair."""
    layout = _Layout(xy, fields, k)
    codes, names = _encode(labels, "label")
    first, second = np.triu_indices(len(names))
    cell, neighbour = layout.graph.nonzero()

    def count(labelled: Array) -> Array:
        pairs = labelled[cell] * len(names) + labelled[neighbour]
        links = np.bincount(pairs, minlength=len(names) ** 2).reshape(len(names), -1)
        either_way: Array = (links + np.tril(links, -1).T)[first, second]
        return either_way

    observed = count(codes)
    null = np.array([count(codes[order]) for order in layout.shuffles(permutations, seed)])
    expected = null.mean(axis=0)
    p = np.minimum(1, 2 * np.minimum(_tail(null, observed), _tail(-null, -observed)))
    ratio = observed / np.where(expected >= 10, expected, np.nan)
    pairs = pd.MultiIndex.from_arrays([names[first], names[second]], names=["a", "b"])
    columns = {"links": observed, "expected": expected, "ratio": ratio, "p": p}
    return _adjusted(pd.DataFrame(columns, index=pairs))


def morans_i(
    xy: Array,
    fields: Array,
    values: pd.DataFrame,
    k: int = 6,
    permutations: int = 999,
    seed: int = 0,
) -> pd.DataFrame:
    """A row for each column of `values` that varies, with a p for neighbours being alike."""
    layout = _Layout(xy, fields, k)
    if values.isna().any(axis=None):
        raise ValueError("some values are missing")
    by_field = values.astype(float).groupby(layout.field_of)
    varies = (by_field.max() > by_field.min()).any()
    centred = (values - by_field.transform("mean")).loc[:, varies]
    unit = np.ascontiguousarray(centred / np.sqrt((centred**2).sum()))

    def moran(scores: Array) -> Array:
        products: Array = np.einsum("cg,cg->g", scores, layout.graph @ scores)
        return products * (len(scores) / layout.graph.nnz)

    observed = moran(unit)
    null = np.array([moran(unit[order]) for order in layout.shuffles(permutations, seed)])
    columns = {"I": observed, "excess": observed - null.mean(axis=0), "p": _tail(null, observed)}
    table = pd.DataFrame(columns, index=centred.columns)
    return _adjusted(table.sort_values("excess", ascending=False))


def across_samples(
    values: pd.Series,
    null: float = 0,
    groups: pd.Series | None = None,
    test: str = "",
    reference: str = "",
) -> pd.DataFrame:
    """t-tests of `values`, whose index starts with the sample: against `null`, or between two of
    the `groups`, which must be of different subjects. What too few samples have is left out."""
    by_sample = values.unstack(0)
    sides = [by_sample]
    if groups is not None:
        group = groups.reindex(by_sample.columns).to_numpy()
        sides = [by_sample.loc[:, group == name] for name in (test, reference)]
    rows = {}
    for name in by_sample.index:
        samples = [side.loc[name].dropna().to_numpy() for side in sides]
        if min(map(len, samples)) < 2 or not any(np.ptp(each) for each in samples):
            continue
        if groups is None:
            result = stats.ttest_1samp(samples[0], null)
        else:
            result = stats.ttest_ind(*samples, equal_var=False)
        low, high = result.confidence_interval()
        rows[name] = ((low + high) / 2, low, high, sum(map(len, samples)), result.pvalue)
    if not rows:
        raise ValueError("this needs two samples or more in each group; describe the one instead")
    columns = ["mean" if groups is None else "difference", "low", "high", "samples", "p"]
    index = by_sample.index[by_sample.index.isin(list(rows))]
    return _adjusted(pd.DataFrame(list(rows.values()), index, columns))


class _Layout:
    """Links each cell to its `k` nearest in the same field."""

    def __init__(self, xy: Array, fields: Array, k: int) -> None:
        xy = np.asarray(xy, dtype=float)
        self.field_of, names = _encode(fields, "field")
        if len(xy) != len(self.field_of) or not np.isfinite(xy).all():
            raise ValueError("each cell needs a position and a field")
        self._members = [np.flatnonzero(self.field_of == code) for code in range(len(names))]
        links = [self._link(xy, cells, k) for cells in self._members if len(cells) > 1]
        if not links:
            raise ValueError("no field has two cells")
        ends = np.hstack(links)
        self.graph = sparse.csr_array((np.ones(ends.shape[1]), tuple(ends)), (len(xy), len(xy)))

    @staticmethod
    def _link(xy: Array, cells: Array, k: int) -> Array:
        nearest = cells[spatial.KDTree(xy[cells]).query(xy[cells], min(k + 1, len(cells)))[1]]
        # Where cells share a position, a cell's own entry need not come first.
        row, column = np.nonzero(nearest != cells[:, None])
        return np.array([cells[row], nearest[row, column]])

    def shuffles(self, count: int, seed: int) -> Iterator[Array]:
        generator = np.random.default_rng(seed)
        for _ in range(count):
            order = np.empty(len(self.field_of), dtype=int)
            for cells in self._members:
                order[cells] = generator.permutation(cells)
            yield order


def _encode(values: Array, what: str) -> tuple[Array, Array]:
    codes, names = pd.factorize(np.asarray(values, dtype=object), sort=True)
    if (codes < 0).any():
        raise ValueError(f"some cells have no {what}")
    return codes, names


def _tail(null: Array, observed: Array) -> Array:
    """The observed arrangement counts as one of the shuffles, so this is never zero."""
    p: Array = (1 + (null >= observed - 1e-12).sum(axis=0)) / (1 + len(null))
    return p


def _adjusted(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(q=stats.false_discovery_control(table["p"])).sort_values("p", kind="stable")
