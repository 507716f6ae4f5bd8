"""The loop behind top-level `await`. It is made on first use, and kept between steps."""

from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from ..process import descriptors

if TYPE_CHECKING:
    import asyncio


class EventLoop:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self.descriptors: set[int] = set()  # Those that the loop opened for itself.

    def __call__(self, cell: Coroutine[Any, Any, Any]) -> Any:
        import asyncio

        if self._loop is None or self._loop.is_closed():
            before = descriptors.numbers()
            self._loop = asyncio.new_event_loop()
            self.descriptors = descriptors.numbers() - before
        asyncio.set_event_loop(self._loop)
        task = self._loop.create_task(cell)
        try:
            return self._loop.run_until_complete(task)
        except KeyboardInterrupt:
            # It struck the loop, not the cell, which would otherwise go on in a later step.
            task.cancel()
            return self._loop.run_until_complete(task)

    def has_tasks(self) -> bool:
        if self._loop is None:
            return False
        import asyncio

        return bool(asyncio.all_tasks(self._loop))
