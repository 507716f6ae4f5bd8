"""Notes what is being loaded, so that the next kernel knows what killed this one.

The file has a line of JSON for each attempt: the last thing that the attempt began.
"""

import json
import os
from collections import Counter


class Journal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        earlier = os.pread(descriptor, os.fstat(descriptor).st_size, 0)
        self._line_start = len(earlier)
        self._line_size = 0
        notes = [json.loads(line) for line in earlier.splitlines() if line.strip()]
        self.deadly_modules: set[str] = {module for _, module in notes if module}
        self.deaths: Counter[str] = Counter(name for name, module in notes if not module)

    def note(self, name: str, importing: str | None = None) -> None:
        self._write(json.dumps([name, importing]).encode())

    def clear(self) -> None:
        self._write(b"")

    def _write(self, note: bytes) -> None:
        # One write, padded to cover the last: the process may be killed at any point.
        self._line_size = max(self._line_size, len(note))
        os.pwrite(self._descriptor, note.ljust(self._line_size) + b"\n", self._line_start)
