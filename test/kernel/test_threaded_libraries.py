"""Variables outlive a crash after native libraries have started their threads."""

import pytest
from driver import needs

POLARS = """
import polars as pl
def build():
    frame = pl.select(n=pl.int_range(700_000)).with_columns(
        text=pl.format("row {}", "n"), pair=pl.concat_list("n", "n"), record=pl.struct("n"),
        kind=(pl.col("n") % 3).cast(pl.String).cast(pl.Categorical))
    return pl.concat([frame, frame.head(9)], rechunk=False)
frame = build(); empty = frame.clear(); column = frame["text"]
work = lambda: frame.group_by("kind").len()["len"].sum()
check = lambda: frame.equals(build()) and frame.schema == empty.schema == build().schema
"""
DUCKDB = """
import duckdb
connection = duckdb.connect(config={"threads": 4}); cursor = connection.cursor()
connection.execute("CREATE TABLE t AS FROM range(1000000); CREATE VIEW v AS FROM t")
duckdb.sql("CREATE TABLE implicit AS SELECT 5")
work = lambda: connection.sql("SELECT sum(range) FROM v").fetchall()
def check():
    cursor.execute("CREATE TABLE later AS SELECT 1")
    return connection.sql("FROM later").fetchall() + duckdb.sql("FROM implicit").fetchall() == [
        (1,), (5,)]
"""
SCIKIT_LEARN = """
import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
x = np.random.default_rng(0).random((2000, 4))
models = [HistGradientBoostingRegressor(max_iter=3), RandomForestRegressor(3, n_jobs=2)]
for model in models: model.fit(x, x[:, 0])
work = lambda: [round(float(model.predict(x).sum()), 6) for model in models]
check = lambda: len(KMeans(2, n_init=1).fit(x).cluster_centers_) == 2
"""
NUMBA = """
import numba, numpy as np
@numba.njit(parallel=True)
def total(values):
    result = 0
    for i in numba.prange(len(values)): result += values[i]
    return result
work = lambda: total(np.arange(100_000))
check = lambda: total(np.arange(4)) == 6
"""


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(POLARS, id="polars", marks=needs("polars")),
        pytest.param(DUCKDB, id="duckdb", marks=needs("duckdb")),
        pytest.param(SCIKIT_LEARN, id="scikit-learn", marks=needs("sklearn")),
        pytest.param(NUMBA, id="numba", marks=needs("numba")),
    ],
)
def test_crash_after_threads_started(sandbox, code):
    kernel = sandbox.start(OMP_NUM_THREADS="2", OMP_WAIT_POLICY="passive")
    kernel.ok(f"{code}\nkept = [11]; before = work()")
    standby = kernel.standby()
    reply = kernel.save()[1]
    assert (reply["unsaved"], reply["holds"]) == ([], [])
    assert kernel.ok("work() == before") == "True"
    kernel.crash("kept.clear()")
    if standby.request("take_over")["took_over"]:
        successor = standby
    else:
        successor, lost = sandbox.revive(standby)
        assert lost == {}
    assert successor.ok("kept, work() == before, check()") == "([11], True, True)"


@needs("duckdb")
def test_duckdb_state_that_cannot_be_copied_is_named(kernel):
    kernel.ok("""
import duckdb
on_disk = duckdb.connect("file.duckdb"); on_disk.execute("CREATE TABLE t AS SELECT 1")
temporary = duckdb.connect(); temporary.execute("CREATE TEMP TABLE t AS SELECT 1")
""")
    assert {entry["name"] for entry in kernel.save()[1]["unsaved"]} == {"on_disk", "temporary"}
    assert kernel.ok("on_disk.sql('FROM t').fetchall()") == "[(1,)]"
