import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from machine import Machine


@pytest.fixture
def machine() -> Iterator[Machine]:
    """A booted machine with a fresh disk."""
    template = os.environ.get("SANDKEEP_MACHINE")
    if not template:
        pytest.skip("run these through scripts/test-machine")
    # Beside the template: /tmp may be too small for a disk, and tmp_path too long for a socket.
    with tempfile.TemporaryDirectory(dir=template) as folder:
        machine = Machine(Path(template), Path(folder))
        try:
            machine.boot()
            yield machine
        finally:
            machine.cut_power()
