"""The calls behind `signal`, whose wrappers spend most of a quick step's time on making enums."""

import importlib
from collections.abc import Callable, Iterable
from typing import Any

_module = importlib.import_module("_signal")

set_handler: Callable[[int, Any], Any] = _module.signal
change_mask: Callable[[int, Iterable[int]], set[int]] = _module.pthread_sigmask
