"""Defaults for libraries, applied when the user imports them and never sooner."""

import os
import sys
import warnings
from typing import Any

from ..imports import AfterImport


def install() -> None:
    sys.meta_path.insert(0, AfterImport({"matplotlib": _matplotlib, "pandas": _pandas}))


def _matplotlib(matplotlib: Any) -> None:
    # Not through MPLBACKEND, which would reach child interpreters that cannot import us.
    if not os.environ.get("MPLBACKEND"):
        matplotlib.rcParams["backend"] = f"module://{__package__}.matplotlib_backend"
    # Under `use("Agg")` figures are still shown, at the end of the step.
    warnings.filterwarnings("ignore", "FigureCanvas.* is non-interactive")


def _pandas(pandas: Any) -> None:
    # Left alone, pandas hides the columns that do not fit a terminal 80 wide.
    pandas.set_option("display.max_columns", 40)
    pandas.set_option("display.width", 200)
    pandas.set_option("display.max_colwidth", 80)
