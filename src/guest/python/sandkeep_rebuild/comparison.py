"""Judges a replayed analysis against the export that it was replayed from."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from .chatter import without_chatter
from .contents import file_difference
from .likeness import Likeness, Period, printed_lines
from .timings import Cue, Timings

_FOLDER = "sandkeep-export"
_MAX_NAMED = 50
Step = dict[str, Any]


class Export:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.record = json.loads((folder / _FOLDER / "record.json").read_bytes())
        self.steps: dict[int, Step] = {step["number"]: step for step in self.record["steps"]}
        self.period = Period.between(self.record["began_at_ms"], self.record["exported_at_ms"])

    def printed(self, step: Step, whole: bool) -> list[str]:
        log = self.folder / _FOLDER / Path(step["log"]).name
        text = log.read_text(errors="replace") if whole and log.is_file() else step["output"]
        return printed_lines(text)

    def writers(self) -> dict[str, int]:
        """The last step that wrote each file."""
        return {
            name: number
            for number, step in self.steps.items()
            for name in step["files"] + step["figures"]
        }

    def files_present(self) -> set[str]:
        paths = (
            path for path in self.folder.rglob("*") if path.is_file() and not path.is_symlink()
        )
        names = (path.relative_to(self.folder) for path in paths)
        others = {str(name) for name in names if name.parts[0] != _FOLDER}
        return others - set(self.record["own_files"])

    def versions(self, which: str) -> dict[str, str]:
        packages = self.record[which]
        return {f"{each['name']} ({each['manager']})": each["version"] for each in packages}


class Comparison:
    def __init__(self, old: Export, new: Export) -> None:
        self._old, self._new = old, new
        self._likeness = Likeness(old.period, new.period)
        timings = Timings()
        self._cues: dict[int, set[Cue]] = {
            number: timings.cues_in(step["code"]) for number, step in old.steps.items()
        }
        self.same_steps: list[str] = []
        self.same_files: list[str] = []
        self.unchecked: list[str] = []

    def step_differences(self) -> Iterator[tuple[int, str]]:
        for number, old in self._old.steps.items():
            if old["replay"] != "whole":
                self.unchecked.append(f"step {number} ({old['status']})")
            elif difference := self._step_difference(old, self._new.steps[number]):
                yield number, difference
            else:
                self.same_steps.append(str(number))

    def file_differences(self) -> Iterator[tuple[int, str]]:
        """Under the step that wrote each, or 0 if that is not known."""
        listed, made = set(self._old.record["files"]), self._new.files_present()
        present = self._old.files_present()
        writers = self._new.writers() | self._old.writers()
        extra = made - listed - present
        for name in sorted(listed | (made & present)):
            number = writers.get(name, 0)
            likeness = self._likeness_for(number)
            twin = name
            if name not in made:  # Its name may have the time in it.
                twin = next((other for other in extra if likeness.lines_alike(name, other)), "")
                extra.discard(twin)
            if number and self._old.steps.get(number, {}).get("replay") != "whole" and not twin:
                self.unchecked.append(name)
            elif name not in present:
                yield number, f"{name} is missing from the export"
            elif not twin:
                yield number, f"{name} was not written"
            elif found := file_difference(
                self._old.folder / name, self._new.folder / twin, likeness
            ):
                yield number, f"{name}: {found}"
            else:
                self.same_files.append(name)
        for name in sorted(extra):
            yield writers.get(name, 0), f"{name} is new"

    def _likeness_for(self, number: int) -> Likeness:
        # A function that prints a timing may be from any earlier step.
        earlier = (cue for step, cues in self._cues.items() if step < number for cue in cues)
        worded = {cue for cue in earlier if cue[0]}
        return replace(self._likeness, cues=worded | self._cues.get(number, set()))

    def _step_difference(self, old: Step, new: Step) -> str:
        if (old["status"], old["exit_code"]) != (new["status"], new["exit_code"]):
            last = "".join(new["output"].strip().splitlines()[-1:])[:300]
            return f"it ended as {_ending(old)}, and now as {_ending(new)}: {last}"
        # Where one side's whole output was not kept, both were cut in the same way.
        whole = all(step["log"] or "[… cut: " not in step["output"] for step in (old, new))
        was, now = self._old.printed(old, whole), self._new.printed(new, whole)
        found = self._likeness_for(old["number"]).first_difference(
            *without_chatter(old["code"], was, now)
        )
        return found and f"its output {found}"


def _ending(step: Step) -> str:
    code = step["exit_code"]
    return f"{step['status']} (exit code {code})" if code > 0 else str(step["status"])


def _section(title: str, items: list[str], separator: str = ", ") -> list[str]:
    more = [f"and {len(items) - _MAX_NAMED} more"] if len(items) > _MAX_NAMED else []
    return [title + separator.lstrip(",") + separator.join(items[:_MAX_NAMED] + more)] * bool(items)


def compare(original: Path, rebuilt: Path) -> dict[str, str]:
    """A report, and the first cause for which the analysis did not reproduce, if there is one."""
    old, new = Export(original), Export(rebuilt)
    comparison = Comparison(old, new)
    found = [*comparison.step_differences(), *comparison.file_differences()]
    found.sort(key=lambda difference: difference[0] or float("inf"))
    differences = [f"step {step}: {text}" if step else text for step, text in found]

    was, now = old.versions("installed"), new.versions("installed")
    changed = sorted(name for name in was | now if was.get(name) != now.get(name))
    # Debian withdraws old versions, so only the results can say whether another one matters.
    pins = [name for name in old.versions("added") if name in changed and "(apt)" not in name]
    versions = [
        f"{name}: was {was.get(name, 'absent')}, is now {now.get(name, 'absent')}"
        for name in sorted(changed, key=lambda name: name not in pins)
    ]
    report = [
        *_section("Steps with the same output:", comparison.same_steps),
        *_section("Files that are the same:", comparison.same_files),
        *_section("Not checked, since the original was stopped or undone:", comparison.unchecked),
        *(
            _section("Package versions that differ:", versions, "\n  ")
            or ["Packages are the same."]
        ),
        *_section("Differences:", differences, "\n  "),
    ]
    causes = [f"it first differs at step {step}" if step else text for step, text in found]
    causes += [f"{name} could not be had at {was.get(name)}" for name in pins]
    unfinished = [number for number, step in old.steps.items() if step["status"] == "running"]
    causes += [f"step {number} had not finished when it was exported" for number in unfinished]
    if old.steps and not comparison.same_steps:
        causes.append("no step could be compared")
    return {"report": "\n".join(report), "cause": next(iter(causes), "")}
