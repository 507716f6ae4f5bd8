"""Runs the code in a skill's SKILL.md as a model would: a block a step, in a real sandbox."""

import json
import re
from pathlib import Path

from harness import REPOSITORY

SKILLS = REPOSITORY / "skills"


def finish(box, code, language="python"):
    """The result of a step, however long it takes. It must go well."""
    result = box.python(code, language=language)
    while result.status == "running":
        result = box.call("status", step=result.meta["step"], wait=40)
    assert result.status == "ok", result.text
    return result


def follow(box, skill, blocks=slice(None), instead=None):
    """Run a skill's blocks, with each key of `instead` replaced, and return their results."""
    text = (SKILLS / skill / "SKILL.md").read_text()
    for example, actual in (instead or {}).items():
        assert example in text
        text = text.replace(example, actual)
    found = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)[blocks]
    assert found
    results = [finish(box, code, language) for language, code in found]
    assert not any("Warning" in result.text for result in results), results
    return results


def value(box, expression):
    """What an expression comes to in the sandbox, by way of JSON."""
    dump = f"__import__('json').dumps(({expression}), default=lambda each: each.tolist())"
    return json.loads(re.search(r"^=(.*)", finish(box, f"print('=' + {dump})").text, re.M)[1])


def bring_simulations(box):
    """Import simulated.py in the sandbox."""
    source = (Path(__file__).parent / "simulated.py").read_text()
    assert not box.call("write_file", path="simulated.py", content=source).is_error
    finish(box, "import simulated")
