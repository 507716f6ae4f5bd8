"""The listing of variables."""

import time

import pytest
from driver import by_name


def test_lists_largest_first_with_shapes(kernel):
    kernel.ok("""
import numpy as np, pandas as pd, scipy.sparse
array = np.zeros((3000, 400))
frame = pd.DataFrame({"text": pd.Series([f"{i:050}" for i in range(50_000)], dtype=object)})
sparse = scipy.sparse.identity(100_000, format="csr")
nested = {"rows": [bytes(1000) for _ in range(500)]}
number = 1
""")
    reply = kernel.request("variables")
    found = by_name(reply["variables"])
    assert list(found) == ["array", "frame", "sparse", "nested", "number"]
    assert reply["count"] == 5
    assert [entry["shape"] for entry in found.values()] == [
        "(3000, 400)",
        "(50000, 1)",
        "(100000, 100000)",
        "(1,)",
        "",
    ]
    assert found["frame"]["type"] == "DataFrame"
    for name, size in {"array": 9.6e6, "frame": 5e6, "sparse": 1.6e6, "nested": 5.2e5}.items():
        assert found[name]["bytes"] == pytest.approx(size, rel=0.15)


def test_runs_no_user_code(kernel):
    kernel.ok("""
import numpy as np
calls = []
def spy(self, *_): calls.append(1); return 0
hooks = dict.fromkeys(["__len__", "__sizeof__", "__iter__", "__getitem__", "__getattribute__"], spy)
plain, listed = type("A", (), hooks)(), type("B", (list,), hooks)([1])
array = np.zeros(3).view(type("C", (np.ndarray,), {"shape": property(spy)}))
calls.clear()
""")
    assert by_name(kernel.request("variables")["variables"])["array"]["shape"] == "(3,)"
    assert kernel.ok("calls") == "[]"


def test_a_huge_namespace_is_quick(kernel):
    kernel.ok("""
rows = [{"a": [i]} for i in range(300_000)]
cycle = []; cycle.append(cycle)
globals().update({f"v{i}": rows[i : i + 100] for i in range(3000)})
""")
    start = time.monotonic()
    reply = kernel.request("variables")
    assert time.monotonic() - start < 1  # About 0.1 s on an idle machine.
    assert (reply["count"], len(reply["variables"])) == (3002, 200)
    assert reply["variables"][0]["name"] == "rows"
