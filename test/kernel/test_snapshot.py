"""What comes back from a snapshot."""

import pytest
from driver import by_name, needs

# Each case is code to run before the save, and statements that must hold after the load.
CASES = {
    "aliases": (
        "a = [1]; b = {'same': a, 'scope': globals()}; a.append(b); keys = b.keys()",
        "assert b['same'] is a and a[1] is b and b['scope'] is globals()\n"
        "b['new'] = 1; assert 'new' in keys",
    ),
    "functions": (
        """
import contextlib, functools, inspect
rate = 2
def scaled(x, *, by=1): return x * rate * by
def counter():
    n = 0
    def add():
        nonlocal n; n += 1
    def read(): return n
    def down(k): return k and down(k - 1)
    return add, read, down
add, read, down = counter()
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
@contextlib.contextmanager
def managed(): yield rate
""",
        """
rate = 5; add(); add()
assert (scaled(2), read(), down(3), fib(80)) == (10, 2, 0, 23416728348467685)
with managed() as value: assert value == 5
assert inspect.getsource(scaled).startswith("def scaled")
""",
    ),
    "classes": (
        """
import abc, collections, dataclasses, enum, typing
class Base(abc.ABC):
    def name(self): return "base"
@dataclasses.dataclass(frozen=True)
class Point(Base):
    x: int = 0
    def name(self): return super().name() + suffix
class Slim:
    __slots__ = ("a",)
class Colour(enum.Enum):
    RED = 1
class Row(typing.NamedTuple):
    a: int
Pair = collections.namedtuple("Pair", "a b")
class Failure(ValueError):
    def __init__(self, what): super().__init__(f"bad {what}"); self.what = what
failure = Failure("row"); Id = typing.NewType("Id", int)
slim = Slim(); slim.a = 1
values = {Point(3): Colour.RED, Row(1): Pair(1, 2)}
""",
        """
suffix = "!"
assert values == {Point(3): Colour.RED, Row(1): Pair(1, 2)} and Point().name() == "base!"
assert (str(failure), failure.what, Id(1)) == ("bad row", "row", 1)
assert dataclasses.asdict(Point(3)) == {"x": 3}
assert type(slim) is Slim and slim.a == 1 and not hasattr(slim, "__dict__")
""",
    ),
    "views": (
        """
import numpy as np
big = np.arange(1e6).reshape(1000, -1); column = big[::-1, 3]; raw = big.view("u1")
fixed = np.broadcast_to(big[0], (5, 1000)); masked = np.ma.masked_less(big[0], 2, copy=False)
things = np.array([[], "a", None], object); tail = things[1:]
buffer = bytearray(8); over = np.frombuffer(buffer, "u2")[1:]
""",
        """
big[0, 3] = -1; assert column[-1] == fixed[4, 3] == masked[3] == -1 and masked.count() == 998
assert np.shares_memory(raw, big) and not fixed.flags.writeable and big.flags.aligned
things[1] = "b"; assert tail[0] == "b"
buffer[2] = 7; assert over[0] == 7
""",
    ),
    "copy on write": (
        """
import numpy as np, pandas as pd
if pd.__version__ < "3": pd.options.mode.copy_on_write = True
parent = pd.DataFrame({"a": np.arange(9.0), "b": np.arange(9.0)}); part = parent[:3]
alone = pd.DataFrame({"a": np.arange(9.0)})
series = pd.Series([1, 2]); index = pd.Index(series); column = parent["b"]
""",
        """
assert np.shares_memory(parent["a"].values, part["a"].values)
part.iloc[0, 0] = -1; assert parent.iloc[0, 0] == 0
column.iloc[0] = -1; assert parent.iloc[0, 1] == 0
series.iloc[0] = -1; assert index[0] == 1
address = alone["a"].values.ctypes.data
alone.iloc[0, 0] = -1; assert alone["a"].values.ctypes.data == address
""",
    ),
    "bulk": (
        """
import pandas as pd
words = [f"word {i}" for i in range(60_000)]; holder = [words]; again = words[:]
mixed = [*words[:30_001], holder, *words[30_001:]]
text = "é\\udc80" * 2**20; data = bytes(range(256)) * 2**14
frame = pd.DataFrame({"w": [*words, None], "n": 1}).astype({"w": object})
""",
        """
assert words == again == [f"word {i}" for i in range(60_000)] and again[7] is words[7]
assert holder[0] is words and mixed[30_001] is holder
assert text == "é\\udc80" * 2**20 and data == bytes(range(256)) * 2**14
assert frame["w"].tolist()[:-1] == words and frame["w"].isna().sum() == 1
""",
    ),
    "records": (
        """
def build(): return [{"n": i, "tags": [str(i)], "pair": (1, 2)} for i in range(30_000)]
private, outer, inner, repeated = build(), build(), build(), build()
row, tags = outer[12_345], inner[12_345]["tags"]; repeated[29_001] = repeated[1]
""",
        """
assert private == outer == inner == build() and repeated[29_001] is repeated[1]
assert row is outer[12_345] and tags is inner[12_345]["tags"]
""",
    ),
    "shuffled text": (
        """
import numpy as np
order = np.random.default_rng(0).permutation(200_000)
shuffled = np.array([f"word {i}" if i % 9 else None for i in range(200_000)], object)[order]
""",
        "assert shuffled.tolist() == [f'word {i}' if i % 9 else None for i in order]",
    ),
    "memmaps": (
        """
import numpy as np, os
np.save("table.npy", np.arange(10)); read = np.load("table.npy", mmap_mode="r"); part = read[5:]
written = np.memmap("out", "u1", "w+", shape=4); written[0] = 9
np.save("gone.npy", np.arange(3)); orphan = np.load("gone.npy", "r"); os.remove("gone.npy")
""",
        """
assert part[0] == 5 and part.filename.endswith("table.npy") and orphan.tolist() == [0, 1, 2]
written[1] = 8; assert open("out", "rb").read() == bytes([9, 8, 0, 0])
""",
    ),
    "closed files": (
        "with open('kept', 'w') as f: f.write('text')",
        "assert f.closed and f.name == 'kept' and open('kept').read() == 'text'",
    ),
    "settings": (
        """
import decimal, os, random, sys, warnings, xml.dom.minidom
import matplotlib.pyplot as plt, numpy as np, pandas as pd
os.mkdir("sub"); os.chdir("sub"); os.environ["CHOSEN"] = "1"; sys.path.append("/extra")
random.seed(4); np.random.seed(4); np.set_printoptions(precision=2); decimal.getcontext().prec = 5
pd.options.display.max_rows = 7; plt.rcParams["font.size"] = 17; warnings.simplefilter("error")
figure, axes = plt.subplots()
""",
        """
assert os.getcwd().endswith("/sub") and os.environ["CHOSEN"] == "1" and "/extra" in sys.path
assert random.random() == random.Random(4).random() and xml.dom.minidom and axes.figure is figure
assert np.random.rand() == np.random.RandomState(4).rand() and decimal.getcontext().prec == 5
assert np.get_printoptions()["precision"] == 2 and pd.options.display.max_rows == 7
assert plt.rcParams["font.size"] == 17 and ("error", None, Warning, None, 0) in warnings.filters
""",
    ),
    "arrow": (
        "import pandas as pd, pyarrow as pa\n"
        "table = pa.table({'s': ['a', None, 'c'] * 9}).slice(1)\n"
        "frame = table.to_pandas(types_mapper=pd.ArrowDtype)",
        "assert table['s'].to_pylist() == (['a', None, 'c'] * 9)[1:] and frame['s'][1] == 'c'",
    ),
}


@pytest.mark.parametrize(
    "case", [pytest.param(c, marks=[needs("pyarrow")] if c == "arrow" else []) for c in CASES]
)
def test_survives_two_generations(sandbox, kernel, case):
    before, after = CASES[case]
    kernel.ok(before)
    for _ in range(2):
        kernel, lost = sandbox.revive(kernel)
        assert lost == {}
    kernel.ok(after)


def test_reply_names_what_is_saved_and_what_is_not(sandbox, kernel):
    kernel.ok("""
import sqlite3
shared = [1]; numbers = (i for i in shared); database = sqlite3.connect(":memory:")
mixed = [shared, numbers]; later = {"same": shared, "padding": bytes(5000)}
""")
    path, reply = kernel.save()
    assert reply["bytes"] == path.stat().st_size
    assert sorted(reply["names"]) == ["later", "shared"]
    assert (reply["count"], reply["holds"]) == (5, [])
    assert "generator" in by_name(reply["unsaved"])["numbers"]["reason"]
    fresh = sandbox.start()
    loaded = fresh.load(path)
    assert sorted(loaded["names"]) == ["later", "shared"]
    assert sorted(by_name(loaded["lost"])) == ["database", "mixed", "numbers"]
    assert fresh.ok("later['same'] is shared") == "True"
    assert kernel.ok("next(numbers)") == "1"


def test_holds(kernel):
    kernel.ok("""
import asyncio, concurrent.futures, socket, subprocess, threading, time
import matplotlib.pyplot as plt
plt.title("opens a font"); await asyncio.sleep(0)
pool = concurrent.futures.ThreadPoolExecutor(); pool.submit(int).result(); time.sleep(0.2)
""")
    kernel.standby()
    assert kernel.save()[1]["holds"] == []
    kernel.ok("""
threading.Thread(target=time.sleep, args=(99,), name="poller").start()
child = subprocess.Popen("cat", stdin=subprocess.PIPE); log = open("log", "w"); s = socket.socket()
task = asyncio.create_task(asyncio.sleep(99)); await asyncio.sleep(0)
""")
    threads, children, files, *rest = kernel.save()[1]["holds"]
    assert (threads, children) == ("running threads: poller", "child processes: cat")
    assert files.endswith("/log")
    assert rest == ["open sockets: 1", "pending asyncio tasks"]


def test_secrets_stay_out(sandbox):
    kernel = sandbox.start(API_KEY="first secret")
    kernel.ok("import os")
    path, _ = kernel.save()
    assert b"first secret" not in path.read_bytes()
    fresh = sandbox.start(API_KEY="second")
    fresh.load(path)
    assert fresh.ok("os.environ['API_KEY']") == "'second'"


def test_writes_to_loaded_arrays_leave_the_file_alone(sandbox, kernel):
    kernel.ok("import numpy as np\nones = np.ones(2**20)")
    path, _ = kernel.save()
    before = path.read_bytes()
    fresh = sandbox.start()
    fresh.load(path)
    mapped = f"{path.name!r} in open('/proc/self/maps').read()"
    assert fresh.ok(f"ones += 1\nint(ones.sum()), {mapped}") == "(2097152, True)"
    assert path.read_bytes() == before
    assert fresh.ok(f"del ones\n{mapped}") == "False"
    standby = fresh.standby()
    fresh.kill()
    assert standby.request("take_over")["took_over"]
