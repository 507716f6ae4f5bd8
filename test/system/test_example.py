"""The example that scripts/run shows."""

import shutil
import subprocess
import sys

from harness import BINARY, PATIENCE, REPOSITORY


def run_example(binary):
    command = [sys.executable, REPOSITORY / "examples/analysis.py", binary]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=2 * PATIENCE, check=False
    )


def test_the_example_gets_its_answers():
    done = run_example(BINARY)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert "Cloned " in done.stdout
    assert done.stdout.endswith("every answer is right.\n")


def test_the_example_fails_without_a_server():
    done = run_example(shutil.which("false"))
    assert done.returncode == 1
    assert done.stderr.startswith("The example failed")
