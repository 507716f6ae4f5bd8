"""Generates namespaces from seeds, and describes them. Runs inside the kernel under test."""

import dataclasses
import enum
import random
import types

import numpy as np
import pandas as pd
import scipy.sparse

# Source text, so that what it defines belongs to the user's namespace and not to a module.
DEFINITIONS = """
import dataclasses, enum
class Colour(enum.Enum):
    RED = 1
    BLUE = 2
@dataclasses.dataclass
class Box:
    content: object
class Node:
    def __init__(self, content): self.content, self.itself = content, self
class Unloadable:
    def __reduce__(self): return int, ("unloadable",)
def closures(content):
    def read(): return content
    def write(value):
        nonlocal content
        content = value
    return read, write
"""


class Generator:
    def __init__(self, seed, scope):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.scope = scope
        self.made = []

    def earlier(self, kind=object):
        found = [value for value in self.made if isinstance(value, kind)]
        return self.random.choice(found) if found else None

    def value(self):
        makers = [self.scalar, self.array, self.array_view, self.frame, self.frame_view]
        makers += [self.sparse, self.container, self.instance, self.closure, self.earlier]
        maker = self.random.choices([*makers, self.trouble], [4] * len(makers) + [1])[0]
        self.made.append(maker())
        return self.made[-1]

    def scalar(self):
        scalars = [None, 2**70, -0.0, float("nan"), "é\udc80", b"\0", np.float32(1.5)]
        return self.random.choice([*scalars, self.scope["Colour"].BLUE, pd.Timestamp(0, tz="UTC")])

    def array(self):
        shape = [self.random.choice([0, 1, 2, 5, 12]) for _ in range(self.random.randrange(4))]
        kinds = ["f8", ">i4", "u1", "?", "c16", "M8[s]", "U3", "O", "i2,f4"]
        values = np.asarray(self.numbers.integers(100, size=shape))
        return values.astype(self.random.choice(kinds), order=self.random.choice("CF"))

    def array_view(self):
        base = self.earlier(np.ndarray)
        if base is None or base.ndim == 0:
            return self.array()
        views = [base.T, base[::-1], base[1::2], base[..., :2], base[None]]
        return self.random.choice([*views, np.broadcast_to(base, (2, *base.shape))])

    def frame(self):
        rows = self.random.randrange(8)
        values = self.numbers.integers(5, size=rows)
        columns = {
            "float": self.numbers.random(rows),
            "other float": self.numbers.random(rows),
            "nullable": pd.array([value or None for value in values], "Int64"),
            "text": [f"t{value}" for value in values],
            "category": pd.Categorical(values),
            "time": pd.to_datetime(values, unit="D", utc=True),
            "interval": pd.interval_range(0, periods=rows),
            "sparse": pd.arrays.SparseArray(values),
        }
        indexes = [None, pd.date_range("2020", periods=rows), values]
        indexes.append(pd.MultiIndex.from_arrays([values, values]))
        chosen = self.random.sample(list(columns), self.random.randint(1, len(columns)))
        return pd.DataFrame({name: columns[name] for name in chosen}, self.random.choice(indexes))

    def frame_view(self):
        base = self.earlier(pd.DataFrame)
        if base is None:
            return self.frame()
        return self.random.choice([base.iloc[1:], base.iloc[:, 0], base.copy(deep=False)])

    def sparse(self):
        dense = self.numbers.integers(2, size=(4, 5))
        return scipy.sparse.csr_array(dense).asformat(
            self.random.choice(["csr", "csc", "coo", "lil"])
        )

    def container(self):
        parts = [self.value() if self.random.random() < 0.4 else self.earlier() for _ in range(3)]
        return self.random.choice([parts, tuple(parts), dict(enumerate(parts))])

    def instance(self):
        return self.scope[self.random.choice(["Box", "Node"])](self.earlier())

    def closure(self):
        return self.scope["closures"](self.earlier())

    def trouble(self):
        return self.random.choice([(i for i in ()), self.scope["Unloadable"]()])


def populate(scope, seeds, size):
    exec(DEFINITIONS, scope)
    for seed in seeds:
        generator = Generator(seed, scope)
        scope.update({f"v{seed}_{number}": generator.value() for number in range(size)})


def describe(value, seen):
    """Text that differs if the value, its type, or its aliasing with those `seen` differs."""

    def parts(*values):
        return f"{type(value).__name__}({', '.join(describe(part, seen) for part in values)})"

    if isinstance(value, types.GeneratorType) or type(value).__name__ == "Unloadable":
        return "TROUBLE"
    if isinstance(value, str | bytes | int | float | np.generic | enum.Enum | pd.Timestamp | None):
        return ascii(value)
    if isinstance(value, tuple):
        return parts(*value)
    if id(value) in seen:
        return f"alias {seen[id(value)][0]}"
    seen[id(value)] = len(seen), value
    if isinstance(value, np.ndarray):
        sharing = [
            number
            for number, other in seen.values()
            if isinstance(other, np.ndarray) and np.shares_memory(value, other)
        ]
        strides = [stride for stride, n in zip(value.strides, value.shape, strict=True) if n > 1]
        layout = (strides, value.flags.writeable) if value.size else ()
        return ascii((value.dtype, value.shape, value.tolist(), layout, sharing))
    if isinstance(value, pd.DataFrame | pd.Series):
        return ascii((type(value), value.to_csv(), value.dtypes, value.index))
    if scipy.sparse.issparse(value):
        return ascii((type(value), value.dtype, value.toarray().tolist()))
    if isinstance(value, types.FunctionType):
        return parts(value.__qualname__, *value.__closure__)
    if isinstance(value, types.CellType):
        return parts(value.cell_contents)
    if isinstance(value, list):
        return parts(*value)
    if isinstance(value, dict):
        return parts(*value.items())
    return parts(dataclasses.is_dataclass(value), *vars(value).items())


def generated(scope):
    return sorted(name for name in scope if name[0] == "v" and name[1].isdigit())


def troubled(scope):
    """The names that cannot come back."""
    return [name for name in generated(scope) if "TROUBLE" in describe(scope[name], {})]


def describe_all(scope, excluded):
    seen = {}
    return {name: describe(scope[name], seen) for name in generated(scope) if name not in excluded}
