"""Shows a cell's last expression and `display()` calls: images as files, the rest as text."""

import binascii
from functools import partial
from typing import Any

from .figures import gallery
from .ipython import DisplayHook, DisplayPublisher

_IMAGE_EXTENSIONS = {"image/png": "png", "image/jpeg": "jpg"}
MEDIA_TYPES = ["text/plain", "text/markdown", *_IMAGE_EXTENSIONS]
_SCALARS = frozenset({int, float, bool, str, type(None)})


def compact_sequences(formatter: Any) -> None:
    """Show a list of scalars on one line. IPython would spend a line on each item."""
    for kind in (list, tuple):
        formatter.for_type(kind, partial(_print_sequence, formatter.lookup_by_type(kind)))


def _print_sequence(fallback: Any, values: Any, printer: Any, cycle: bool) -> None:
    if len(values) <= printer.max_seq_length and _SCALARS.issuperset(map(type, values)):
        printer.text(repr(values))
    else:
        fallback(values, printer, cycle)


def _show(data: dict[str, Any]) -> None:
    for media_type, extension in _IMAGE_EXTENSIONS.items():
        if image := data.get(media_type):
            decoded = binascii.a2b_base64(image) if isinstance(image, str) else image
            gallery.add_image(decoded, extension)
            return
    if text := data.get("text/markdown") or data.get("text/plain"):
        print(text)


class Publisher(DisplayPublisher):  # type: ignore[misc]
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        _show(data)

    def clear_output(self, wait: bool = False) -> None:
        """What was printed stays printed."""


class LastExpression(DisplayHook):  # type: ignore[misc]
    """Keeps no `_` or `Out`, which would hold on to data after `del`."""

    def __call__(self, result: object = None) -> None:
        if result is not None and not self.semicolon_at_end_of_expression(self.shell.source):
            _show(self.compute_format_data(result)[0])
