"""Bad steps cost nothing more after native libraries have started their threads.

The sandbox's Python is the environment that SANDKEEP_LIBRARIES names, mounted as a run.
"""

import os
from pathlib import Path

import pytest
from keeping import DEAF_LOOP, GREEDY, SEGFAULT, lost, ok

LIBRARIES = Path(os.environ.get("SANDKEEP_LIBRARIES", "/")).resolve()
CONFIG = f"""
snapshot_after = "1h"
[[runs]]
path = "{LIBRARIES.parent}"
[profiles.default]
memory_limit = "768MiB"
"""
pytestmark = pytest.mark.skipif(
    not os.environ.get("SANDKEEP_LIBRARIES"),
    reason="SANDKEEP_LIBRARIES names no environment with test/libraries.txt",
)

# Each defines `work`, which uses the library's threads on data that the session holds.
SESSIONS = {
    "polars": """
import polars as pl
frame = pl.select(n=pl.int_range(500_000)).with_columns(kind=(pl.col("n") % 3).cast(pl.String))
work = lambda: frame.group_by("kind").agg(pl.col("n").sum()).sort("kind").rows()
""",
    "duckdb": """
import duckdb
connection = duckdb.connect(config={"threads": 4})
connection.execute("CREATE TABLE t AS FROM range(1000000)")
query = "SELECT range % 3 AS kind, sum(range) FROM t GROUP BY kind ORDER BY kind"
work = lambda: connection.sql(query).fetchall()
""",
    "scikit-learn": """
import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
x = np.random.default_rng(0).random((2000, 4))
model = HistGradientBoostingRegressor(max_iter=3).fit(x, x[:, 0])
work = lambda: model.predict(x).round(6).tolist()
""",
    "numba": """
import numba, numpy as np
values = np.arange(100_000)
@numba.njit(parallel=True)
def total(values):
    result = 0
    for i in numba.prange(len(values)): result += values[i]
    return result
work = lambda: total(values)
""",
}


@pytest.mark.parametrize("library", SESSIONS)
def test_variables_outlive_each_kind_of_bad_step(server, box, library):
    ok(box.call("mount_run", run=LIBRARIES.name))
    ok(box.bash(f"ln -s /runs/{LIBRARIES.name}/bin/python3 /usr/local/bin/"))
    server.cli("hibernate", box.id)  # So that no kernel from before the link is left.
    threads = "OMP_NUM_THREADS='2', NUMBA_NUM_THREADS='2', OMP_WAIT_POLICY='passive'"
    prefix = box.python(f"import os, sys; os.environ.update({threads}); print(sys.prefix)")
    assert ok(prefix) == f"/runs/{LIBRARIES.name}"
    started = f"{SESSIONS[library]}kept = [11]; before = work(); len(os.listdir('/proc/self/task'))"
    assert int(ok(box.python(started))) > 1

    for code, timeout, status in (
        (SEGFAULT, None, "crashed"),
        (DEAF_LOOP, 1, "timeout"),
        (GREEDY, None, "out_of_memory"),
    ):
        result = box.python(f"kept.clear(); {code}", timeout=timeout)
        assert (result.status, lost(result)) == (status, set()), result
        assert ok(box.python("kept, work() == before")) == "([11], True)"
