"""Collects a step's figures as files."""

import io
import os
import sys
import weakref
from typing import Any


class Gallery:
    def __init__(self) -> None:
        self.paths: list[str] = []
        self._stem = ""
        self._shown: weakref.WeakSet[Any] = weakref.WeakSet()

    def begin_step(self, folder: str, step: int) -> None:
        self.paths = []
        self._stem = os.path.join(folder, f"step-{step}")
        self._shown.clear()

    def add_image(self, data: bytes, extension: str) -> None:
        path = f"{self._stem}-{len(self.paths) + 1}.{extension}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb") as file:
            file.write(data)
        self.paths.append(path)

    def add_figure(self, figure: Any) -> None:
        image = io.BytesIO()
        figure.savefig(image, format="png", bbox_inches="tight")
        self.add_image(image.getvalue(), "png")
        figure.stale = False  # Matplotlib sets it again at the next change.
        self._shown.add(figure)

    def add_open_figures(self) -> None:
        """Add pyplot's figures, except those blank or already shown as they are, and close all."""
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        if helpers is None:
            return
        try:
            for manager in sorted(helpers.Gcf.get_all_fig_managers(), key=lambda m: m.num):
                figure = manager.canvas.figure
                blank = len(figure.get_children()) <= 1  # The background is a child.
                if not blank and (figure.stale or figure not in self._shown):
                    self.add_figure(figure)
        finally:
            helpers.Gcf.destroy_all()


# One a process, because matplotlib finds its backend by module name and can pass it nothing.
gallery = Gallery()
