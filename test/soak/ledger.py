"""The model of one sandbox: what it must hold, given all that its caller was told.

Each piece of work has a number of its own, its mark, which it leaves wherever it takes effect.
"""

import json
import re

PYTHON_STEP = """# mark {mark}
print(__import__("json").dumps({{
    "trail": globals().get("trail", []),
    "values": {{k: v[0] for k, v in globals().items() if k.startswith("list_")}},
    "generators": {{k: next(v) for k, v in globals().items() if k.startswith("generator_")}},
}}))
trail = [*globals().get("trail", []), {mark}]
{change}
with open("/workspace/tally", "a") as _tally: _tally.write("{mark} ")
del _tally
"""
ROLLBACK = re.compile(
    r"variables (?:date from|are kept as of|are back as they were after) step (\d+)"
)
NOTHING_SAVED = "No variables had been saved yet"


class Breach(AssertionError):  # noqa: N818
    """A promise was broken."""


def require(condition, complaint):
    if not condition:
        raise Breach(complaint)


class Marks:
    """A file to which marks are appended. No mark may be there twice."""

    def __init__(self):
        self.certain = {}  # With the step that wrote each, if one did.
        self.possible = set()

    def check(self, name, text):
        found = [int(word) for word in text.split()]
        twice = {mark for mark in found if found.count(mark) > 1}
        require(not twice, f"{name}: {twice} ran twice")
        require(not (gone := self.certain.keys() - found), f"{name} has lost {gone}")
        unasked = set(found) - self.possible - self.certain.keys()
        require(not unasked, f"{name} has {unasked}, which were refused")

    def doubt_after(self, step):
        self.possible |= {mark for mark, its in self.certain.items() if its > step}
        self.certain = {mark: its for mark, its in self.certain.items() if its <= step}


class Variables:
    """Each Python step prints the variables as it finds them, and then changes one.

    `trail` lists the steps whose changes they hold, and so determines every other value. A snapshot
    holds the lists, and only a living process the generators.
    """

    def __init__(self):
        self.changes = {}  # For each mark, the name, and whether it is set or deleted.
        self.steps = {}  # The step that each mark became.
        self.trails = {0: []}  # The trail after each mark's step.
        self.trail = []
        self.names = set()
        self.unsure = []
        self.safe_step = 0
        self.harmed = False
        self.may_drop_generators = False
        self._forget_notices()

    def _forget_notices(self):
        self.told_lost, self.told_steps = set(), set()

    def code(self, mark, rng):
        name = rng.choice(["list_a", "list_b", "list_c", "list_d", "generator_a"])
        sets = rng.random() < (0.5 if name.startswith("generator") else 0.85)
        if not sets:
            change = f"_ = globals().pop({name!r}, None); del _"
        elif name.startswith("generator"):
            change = f"{name} = ({mark} for _ in iter(int, 1))"
        else:  # In place where it can, which only a true copy survives.
            change = f"{name} = globals().get({name!r}, []); {name}[:] = [{mark}] * 1000"
        self.changes[mark] = name, sets
        self.unsure.append(mark)
        return PYTHON_STEP.format(mark=mark, change=change)

    def hear(self, result):
        self.told_lost |= set(result.meta.get("lost", []))
        self.told_steps |= set(map(int, ROLLBACK.findall(result.text)))
        if NOTHING_SAVED in result.text or "trail" in self.told_lost:
            self.told_steps.add(0)

    def check(self, mark, text, power_was_cut):
        """Judges what the step with this mark printed, and takes its change as made."""
        seen = json.loads(re.search(r'^\{"trail.*', text, re.MULTILINE)[0])
        self.unsure.remove(mark)
        self._check_trail(seen["trail"])
        expected = self._after(seen["trail"])
        lists = {name: value for name, value in expected.items() if name.startswith("list")}
        require(seen["values"] == lists, f"the variables are {seen}, not {expected}")
        require(seen["generators"].items() <= expected.items(), f"{seen} is not {expected}")

        present = {*seen["values"], *seen["generators"]}
        deleted = {self.changes[each][0] for each in self.unsure if each in seen["trail"]}
        gone = self.names - present - deleted
        # The records of the last seconds go with the power, so a step's number must do for names.
        unnamed = (gone & expected.keys() if power_was_cut else gone) - self.told_lost
        require(not unnamed, f"{unnamed} were lost and not named")
        excused = self.harmed or self.may_drop_generators
        require(excused or not gone, f"{gone} were lost, though the sandbox was not harmed")

        self.trail = self.trails[mark] = [*seen["trail"], mark]
        name, sets = self.changes[mark]
        self.names = present | {name} if sets else present - {name}
        self.unsure = []
        self.harmed = self.may_drop_generators = False
        self._forget_notices()

    def _check_trail(self, trail):
        require(len(set(trail)) == len(trail), f"a step ran twice: {trail}")
        base = [mark for mark in trail if mark not in self.unsure]
        if base == self.trail:
            return
        last = base[-1] if base else 0
        step = self.steps.get(last, 0)
        story = f"the variables went from {self.trail[-3:]} back to {base[-3:]}, step {step}"
        require(self.trails.get(last, base) == base, f"{story}, as they never were")
        require(self.harmed, f"{story}, though the sandbox was not harmed")
        require(step in self.told_steps, f"{story}, but the replies named {self.told_steps}")
        require(step >= self.safe_step, f"{story}, but step {self.safe_step} was safe on disk")

    def _after(self, trail):
        values = {}
        for mark in trail:
            name, sets = self.changes[mark]
            values[name] = mark if sets else None
        return {name: value for name, value in values.items() if value}


class Ledger:
    """A fork starts with a copy of its parent's."""

    def __init__(self):
        self.variables = Variables()
        self.tally = Marks()
        self.appended = Marks()
        self.digests = {}  # For each path, those that it may have. None stands for no file.
        self.last_step = 0
        self.power_was_cut = False

    def note_write(self, path, digest, *, acknowledged):
        self.digests[path] = {digest} | (set() if acknowledged else self.digests.get(path, {None}))

    def note_power_cut(self):
        self.variables.harmed = self.power_was_cut = True
        self.tally.doubt_after(self.variables.safe_step)
        self.last_step = min(self.last_step, self.variables.safe_step)

    def check_files(self, tally, appended, digests):
        self.tally.check("the tally", tally)
        self.appended.check("the appended file", appended)
        for path in digests.keys() | self.digests.keys():
            require(path in self.digests, f"{path} was left behind")
            found, allowed = digests.get(path), self.digests[path]
            require(found in allowed, f"{path} has the digest {found}, not one of {allowed}")
