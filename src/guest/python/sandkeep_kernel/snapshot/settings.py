"""The interpreter's state other than variables, each part saved as a call that restores it.

Saved files name the `restore_` functions: like those in `rebuild`, they are part of the format.
"""

import contextlib
import importlib
import linecache
import os
import sys
import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from ..cells.tracebacks import STEP_PREFIX
from ..namespace import Baseline
from . import databases
from .reduction import Reduced

Capture = Callable[[], object]


def before_variables(baseline: Baseline) -> dict[str, Capture]:
    """What loading the variables may depend on."""
    return {
        "(working directory)": lambda: _call(os.chdir, os.getcwd()),
        "(environment)": lambda: _environment(baseline.environment),
        "(sys.path)": lambda: _import_path(baseline.import_path),
        "(recursion limit)": lambda: _call(sys.setrecursionlimit, sys.getrecursionlimit()),
        "(source of steps)": _sources,
    } | _if_imported(
        ("pandas", "(pandas options)", _pandas_options),
        ("duckdb", "(DuckDB's default connection)", databases.default_connection_in_use),
    )


def after_variables(bindings: dict[str, Any]) -> dict[str, Capture]:
    """What loading the variables, and the imports that it causes, may disturb."""
    # Read now, since the worker changes them. A library sets its own again when it is imported.
    filters = [entry for entry in warnings.filters if entry[2].__module__ == "builtins"]
    return {
        "(imported submodules)": lambda: _submodules(bindings),
        "(warning filters)": lambda: _call(restore_warning_filters, filters),
    } | _if_imported(
        ("decimal", "(decimal context)", _decimal_context),
        ("matplotlib", "(matplotlib options)", _matplotlib_options),
        ("numpy", "(numpy options)", _numpy_options),
        ("numpy.random", "(numpy's random state)", _numpy_random_state),
        ("random", "(random state)", _random_state),
    )


def _if_imported(*settings: tuple[str, str, Capture]) -> dict[str, Capture]:
    return {name: capture for module, name, capture in settings if module in sys.modules}


def _call(function: Callable[..., object], *arguments: object) -> Reduced:
    return Reduced((function, arguments))


def _environment(initial: dict[str, str]) -> Reduced:
    """Only the user's changes: what the kernel was started with includes secrets."""
    changed = {name: value for name, value in os.environ.items() if initial.get(name) != value}
    return _call(restore_environment, changed, sorted(initial.keys() - os.environ.keys()))


def restore_environment(changed: dict[str, str], removed: list[str]) -> None:
    os.environ.update(changed)
    for name in removed:
        os.environ.pop(name, None)


def _import_path(initial: list[str]) -> Reduced:
    added = [(position, entry) for position, entry in enumerate(sys.path) if entry not in initial]
    return _call(restore_import_path, added, [entry for entry in initial if entry not in sys.path])


def restore_import_path(added: list[tuple[int, str]], removed: list[str]) -> None:
    moved = removed + [entry for _, entry in added]
    sys.path[:] = [entry for entry in sys.path if entry not in moved]
    for position, entry in added:
        sys.path.insert(position, entry)
    importlib.invalidate_caches()


def _sources() -> Reduced:
    steps = {name: entry for name, entry in linecache.cache.items() if name.startswith(STEP_PREFIX)}
    return _call(restore_sources, steps)


def restore_sources(steps: dict[str, Any]) -> None:
    linecache.cache.update(steps)


def _submodules(bindings: dict[str, Any]) -> Reduced:
    """`import scipy.stats` binds only `scipy`."""
    bound = (value for value in bindings.values() if issubclass(type(value), ModuleType))
    prefixes = tuple(f"{module.__name__}." for module in bound)
    public = [name for name in sys.modules if name.startswith(prefixes) and "._" not in name]
    return _call(restore_submodules, public)


def restore_submodules(names: list[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception):  # Some are aliases that their package makes up.
            importlib.import_module(name)


def restore_warning_filters(filters: list[Any]) -> None:
    current: Any = warnings.filters
    others = [entry for entry in current if entry not in filters]
    warnings.resetwarnings()
    current += others + filters


def _decimal_context() -> Reduced | None:
    decimal = sys.modules["decimal"]
    context = decimal.getcontext()
    return _call(decimal.setcontext, context) if repr(context) != repr(decimal.Context()) else None


def _pandas_options() -> Reduced:
    config = sys.modules["pandas._config.config"]
    values = {
        name: (config.get_option(name), option.defval)
        for name, option in config._registered_options.items()
        if name not in config._deprecated_options
    }
    changed = {name: value for name, (value, default) in values.items() if value != default}
    return _call(restore_pandas_options, changed)


def restore_pandas_options(options: dict[str, Any]) -> None:
    import pandas

    for name, value in options.items():
        pandas.set_option(name, value)


def _matplotlib_options() -> Reduced | None:
    matplotlib = sys.modules["matplotlib"]
    current, original = matplotlib.rcParams, matplotlib.rcParamsOrig
    changed = {n: current[n] for n in current if n != "backend" and current[n] != original.get(n)}
    return _call(restore_matplotlib_options, changed) if changed else None


def restore_matplotlib_options(options: dict[str, Any]) -> None:
    import matplotlib

    matplotlib.rcParams.update(options)


def _numpy_options() -> Reduced:
    numpy = sys.modules["numpy"]
    return _call(restore_numpy_options, numpy.get_printoptions(), numpy.geterr())


def restore_numpy_options(printing: dict[str, Any], errors: dict[str, Any]) -> None:
    import numpy

    numpy.set_printoptions(**printing)
    numpy.seterr(**errors)


def _numpy_random_state() -> Reduced:
    return _call(
        restore_random_state, "numpy.random", "set_state", sys.modules["numpy.random"].get_state()
    )


def _random_state() -> Reduced:
    return _call(restore_random_state, "random", "setstate", sys.modules["random"].getstate())


def restore_random_state(module: str, setter: str, state: object) -> None:
    getattr(importlib.import_module(module), setter)(state)
