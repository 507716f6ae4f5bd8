"""The user's state, told apart from what the interpreter and the shell came with."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Baseline:
    """How the interpreter started, so that a snapshot holds only what the user changed."""

    environment: dict[str, str]
    import_path: list[str]


@dataclass(frozen=True)
class Namespace:
    globals: dict[str, Any]
    provided: dict[str, Any]  # By the shell. A name that the user rebinds becomes theirs.

    def bindings(self) -> dict[str, Any]:
        """Everything that the user bound, modules included."""
        return {
            name: value
            for name, value in self.globals.copy().items()  # Another thread may be assigning.
            if type(name) is str
            and not (name.startswith("__") and name.endswith("__"))
            and not (name in self.provided and self.provided[name] is value)
        }

    def variables(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.bindings().items()
            if not issubclass(type(value), ModuleType)
        }
