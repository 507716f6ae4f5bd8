"""Each generated value comes back equal, or is named as lost; never silently different."""

import json
from pathlib import Path

import pytest

SET_UP = f"""
import json, sys
sys.path.append({str(Path(__file__).parent)!r})
import namespaces
"""


def evaluate(kernel, expression):
    return json.loads(kernel.ok(f"print(json.dumps({expression}))"))


@pytest.mark.parametrize("seeds", [range(20), range(20, 40), range(40, 60)], ids=str)
def test_round_trip(sandbox, kernel, seeds):
    kernel.ok(f"{SET_UP}\nnamespaces.populate(globals(), {seeds}, size=30)")
    troubled = evaluate(kernel, "namespaces.troubled(globals())")
    expected = evaluate(kernel, f"namespaces.describe_all(globals(), {troubled})")
    assert 0 < len(troubled) < len(expected)

    # The first load meets values that fail; the second saves what was mapped, and loads whole.
    for expected_losses in (troubled, []):
        kernel, lost = sandbox.revive(kernel)
        assert sorted(lost) == expected_losses, lost
        assert evaluate(kernel, "namespaces.describe_all(globals(), [])") == expected
