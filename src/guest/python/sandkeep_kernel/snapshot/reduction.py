"""What the rules for each family of types have in common.

A family is a module with `reducer_for(kind)`. A reducer returns what `__reduce__` would, or None
to leave the value to cloudpickle. No family imports a library that the user has not.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .writer import Writer

Reduction = tuple[Any, ...]


@dataclass(frozen=True)
class Context:
    """Lasts for one pass over the variables."""

    writer: Writer
    namespace: dict[str, Any]
    scratch_folder: str
    databases: dict[str, Any] = field(default_factory=dict)  # DuckDB connections, by their marks.


Reducer = Callable[[Context, Any], Reduction | None]


@dataclass(frozen=True, eq=False)
class Reduced:
    """Pickles as the given reduction."""

    reduction: Reduction


def with_state(make: Any, arguments: tuple[Any, ...], set_state: Any, state: object) -> Reduction:
    """The state is pickled after the object, so it may refer back to it."""
    return make, arguments, state, None, None, set_state


def library_type(module: str, name: str) -> Any:
    """Return a type if its module is imported, or else `()`, which no type is or derives from."""
    return getattr(sys.modules.get(module), "__dict__", {}).get(name, ())
