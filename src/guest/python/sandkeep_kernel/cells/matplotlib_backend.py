"""A matplotlib backend whose `show` hands figures to the gallery."""

from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

from .figures import gallery


class FigureManager(FigureManagerBase):  # type: ignore[misc]
    def show(self) -> None:
        gallery.add_figure(self.canvas.figure)

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        gallery.add_open_figures()


class FigureCanvas(FigureCanvasAgg):  # type: ignore[misc]
    manager_class = FigureManager
