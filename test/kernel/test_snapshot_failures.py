"""A failure while saving or loading costs only the names that it touches."""

import gzip
from pathlib import Path

import pytest
from driver import by_name

NEIGHBOURS = """
import ctypes, numpy as np, os, threading
shared = [np.arange(3)]
class Note: pass
def neighbour(): return {"shared": shared, "padding": bytes(50_000), "dtype": np.ones(2, "f4")}
"""


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("raise SystemExit(1)", "SystemExit"),
        ("ctypes.string_at(0)", "crashed"),
        ("os.kill(os.getpid(), 9)", "memory"),
        ("threading.Event().wait()", "hung"),
        ("while True: pass", "hung"),
    ],
)
def test_bad_pickling(sandbox, kernel, body, reason):
    kernel.ok(f"{NEIGHBOURS}\nclass Bad:\n  def __reduce__(self):\n    {body}")
    kernel.ok("bad = [shared, Bad()]; good = neighbour()")
    fresh, lost = sandbox.revive(kernel)
    assert list(lost) == ["bad"]
    assert reason in lost["bad"]
    assert fresh.ok("good['shared'] is shared") == "True"
    assert kernel.ok("len(bad)") == "2"


def load_until_it_survives(sandbox, path):
    for deaths in range(4):
        kernel = sandbox.start()
        try:
            return kernel, by_name(kernel.load(path)["lost"]), deaths
        except EOFError:
            continue
    pytest.fail("every load died")


@pytest.mark.parametrize(
    ("method", "expected_deaths"),
    [
        ("__reduce__ = lambda self: (int, ('x',))", 0),
        ("__setstate__ = lambda self, state: 1 / 0", 0),
        ("__reduce__ = lambda self: (ctypes.string_at, (0,))", 1),
        ("__setstate__ = lambda self, state: os._exit(1)", 1),
    ],
)
def test_bad_loading_spares_what_the_name_shared(sandbox, kernel, method, expected_deaths):
    kernel.ok(f"{NEIGHBOURS}\nclass Bad:\n  {method}")
    kernel.ok("""
def build():
    inner, cyclic, culprit = [np.ones(2, "f4")], Note(), Bad()
    culprit.state = 1
    bad = [cyclic, culprit, inner]
    cyclic.parent = bad
    return bad, neighbour() | {"inner": inner}, neighbour() | {"cyclic": cyclic}
bad, good, entangled = build()
""")
    fresh, lost, deaths = load_until_it_survives(sandbox, kernel.save()[0])
    assert (sorted(lost), deaths) == (["bad", "entangled"], expected_deaths)
    assert fresh.ok("good['shared'] is shared, good['inner'][0].tolist()") == "(True, [1.0, 1.0])"


def test_a_name_that_kills_twice_is_skipped(sandbox, kernel):
    kernel.ok("""
class Bad:
    __reduce__ = lambda self: (eval, ("__import__('os')._exit(1)",))
bad = [Bad()]; good = [bytes(50_000)]
""")
    fresh, lost, deaths = load_until_it_survives(sandbox, kernel.save()[0])
    assert (list(lost), deaths) == (["bad"], 2)
    assert fresh.ok("len(good[0])") == "50000"


@pytest.mark.parametrize("replacement", ["import absent", "import os; os._exit(1)"])
def test_a_module_that_no_longer_imports(sandbox, kernel, replacement):
    module = sandbox.folder / "helper.py"
    module.write_text("class Thing: pass")
    kernel.ok("from helper import Thing\none, two, kept = Thing(), [Thing()], [1]")
    path, _ = kernel.save()
    module.write_text(replacement)
    fresh, lost, deaths = load_until_it_survives(sandbox, path)
    assert sorted(lost) == ["Thing", "one", "two"]
    assert deaths <= 1
    assert fresh.ok("kept") == "[1]"


def test_a_changed_memmap_is_lost(sandbox, kernel):
    kernel.ok("import numpy as np\nnp.save('a.npy', np.arange(3)); a = np.load('a.npy', 'r')")
    path, _ = kernel.save()
    kernel.ok("np.save('a.npy', np.arange(4))")
    assert "has changed" in by_name(sandbox.start().load(path)["lost"])["a"]["reason"]


@pytest.mark.parametrize("value", ["np.ones(2**20)", "bytes(2**23)", "list(range(2**20))"])
def test_a_failed_write_leaves_no_file(sandbox, kernel, value):
    kernel.ok(f"import numpy as np, resource\nvalue = {value}")
    kernel.ok("resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))")
    path = sandbox.folder / "snapshot"
    assert "error" in kernel.request("save", path=str(path))
    assert not path.exists()
    assert kernel.ok("len(value) > 0") == "True"


def test_never_overwrites(kernel):
    path, _ = kernel.save()
    before = path.read_bytes()
    assert "exists" in kernel.request("save", path=str(path))["error"]
    assert path.read_bytes() == before


def test_refuses_foreign_damaged_and_later_files(kernel):
    path, _ = kernel.save()
    whole = path.read_bytes()
    for content, message in [
        (b"", "not a snapshot"),
        (whole[:-1], "damaged"),
        (whole[:-1] + b"?", "damaged"),
        (whole[:16] + b"\2" + whole[17:], "later release"),
    ]:
        path.write_bytes(content)
        assert message in kernel.load(path)["error"]


def test_opens_a_file_of_the_first_release(sandbox, kernel):
    """Never regenerate the file: it stands for the snapshots on users' disks."""
    path = sandbox.folder / "snapshot"
    path.write_bytes(gzip.decompress((Path(__file__).parent / "format-1.snapshot.gz").read_bytes()))
    assert kernel.load(path)["lost"] == [
        {"name": "numbers", "reason": "TypeError: cannot pickle 'generator' object"}
    ]
    kernel.ok("""
assert b == {"same": [1]} and b["same"] is a and many == ["x"] * 20_000 and text == "y" * 2**20
assert scaled(2) == 6 and Point(1) == point and f.closed
assert view.tolist() == [4, 2, 0] and np.shares_memory(view, array) and tail.tolist() == [None]
assert frame.to_dict("list") == {"n": [1.5], "s": ["z"]}
""")
