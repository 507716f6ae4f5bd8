"""Adjustments to the import system."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


def add_working_directory() -> None:
    """As in a notebook: after the standard library, so that a stray `json.py` does no harm."""
    installed = (
        position
        for position, entry in enumerate(sys.path)
        if position > _standard_library_position()
        and entry.endswith(("site-packages", "dist-packages"))
    )
    sys.path.insert(next(installed, len(sys.path)), "")


def _standard_library_position() -> int:
    return sys.path.index(os.path.dirname(os.__file__))


def defer_package(name: str) -> ModuleType:
    """Import a package, but run its `__init__` only once someone needs a name that it defines."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    package, loader = importlib.util.module_from_spec(spec), spec.loader

    def initialize_and_get(attribute: str) -> Any:
        del vars(package)["__getattr__"]
        loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = initialize_and_get
    sys.modules[name] = package
    return package


class AfterImport:
    """An entry for `sys.meta_path` that configures packages when the user imports them."""

    def __init__(self, hooks: dict[str, Callable[[Any], None]]) -> None:
        self._hooks = hooks

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._hooks:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_configure(module: ModuleType) -> None:
            execute(module)
            # A namesake of the user's, or a future release, does without our defaults.
            with contextlib.suppress(Exception):
                self._hooks[name](module)

        vars(spec.loader)["exec_module"] = execute_and_configure
        return spec
