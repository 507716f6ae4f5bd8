"""Installs pinned packages, and confirms each. One that fails does not keep the others out."""

import importlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from .requirements import Line, Requirements

_SYSTEM_PIN = re.compile(r"([a-zA-Z0-9_][\w.+-]*)=([\w.+:~!=-]+)")
_COMPLAINT = re.compile(r"ERROR:|error|E:|critical")


@dataclass
class Pin:
    label: str
    argument: str = ""  # Empty if it cannot be tried.
    installed: Callable[[], str | None] = lambda: None
    accepts: Callable[[str], bool] | None = None  # Without it, only the installer can tell.
    problem: str = ""

    def confirmed(self) -> bool:
        version = self.installed()
        return version is not None and self.accepts is not None and self.accepts(version)

    def failure(self) -> str:
        if self.confirmed():
            return ""
        if self.accepts and (version := self.installed()):
            return f"{version} is installed instead. {self.problem}".strip()
        return self.problem or ("it is not installed" if self.accepts else "")


def install(path: Path) -> bool:
    """Install from an export or a requirements file, and print how each package fared."""
    if (path / "sandkeep-export").is_dir():
        path /= "sandkeep-export"
    python_file = path / "requirements-added.txt" if path.is_dir() else path
    requirements = Requirements().read(python_file)
    os.chdir(python_file.parent)
    pins = []
    if path.is_dir():
        pins += _install_each(_system_pins("apt", _apt_version), _run_apt)
        pins += _install_each(_system_pins("conda", _conda_version), _run_conda)
    wanted = [pin for line in requirements.lines if (pin := _python_pin(line))]
    pins += _install_each(wanted, partial(_run_pip, requirements.options))

    failures = [pin.failure() for pin in pins]
    print(f"Confirmed {failures.count('')} of {len(pins)} packages.")
    for pin, failure in sorted(zip(pins, failures, strict=True), key=lambda pair: not pair[1]):
        print(f"FAILED {pin.label}: {failure}" if failure else f"ok {_with_version(pin)}")
    return not any(failures)


def _with_version(pin: Pin) -> str:
    version = pin.installed()
    return pin.label if not version or version in pin.label else f"{pin.label} ({version})"


def _install_each(pins: list[Pin], run: Callable[[list[str]], str]) -> list[Pin]:
    """All at once if that works, and otherwise by halves, down to the ones at fault."""
    missing = [pin for pin in pins if pin.argument and not pin.confirmed()]
    if missing and (problem := run([pin.argument for pin in missing])):
        if len(missing) == 1:
            missing[0].problem = problem
        else:
            _install_each(missing[: len(missing) // 2], run)
            _install_each(missing[len(missing) // 2 :], run)
    return pins


def _complaint_of(*command: str) -> str:
    """Run a command. Empty if it went well."""
    try:
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    except OSError:
        return f"this image has no {command[0]}"
    lines = done.stderr.strip().splitlines() or [f"exit code {done.returncode}"]
    complaints = [line for line in lines if _COMPLAINT.match(line)] or lines
    return complaints[-1][:300] if done.returncode else ""


def _python_pin(line: Line) -> Pin | None:
    """Nothing for a requirement that is meant for other systems."""
    # pip's own copy, since this is the syntax that pip will accept.
    syntax = importlib.import_module("pip._vendor.packaging.requirements")
    label = line.text.partition(" --")[0].strip()[:200]
    try:
        wanted = syntax.Requirement(line.text.partition(" --")[0])
    except syntax.InvalidRequirement:
        if re.match(r"-e|--editable|\.{0,2}/|\.$|[\w+]+://|\S+\.whl$", line.text):
            return Pin(label, line.text)
        return Pin(label, problem=f"{line.place} is not a requirement such as name==version")
    if wanted.marker and not wanted.marker.evaluate():
        return None
    if wanted.url or wanted.name.endswith((".whl", ".tar.gz", ".zip")):
        return Pin(label, line.text)
    accepts = partial(wanted.specifier.contains, prereleases=True)
    pin = Pin(label, line.text, partial(_python_version, wanted.name), accepts)
    # An index may have something else under the name of a package that came from elsewhere.
    if line.source.startswith("file://"):
        original = Path(unquote(line.source.removeprefix("file://")))
        found = [path for path in (Path(original.name), original) if path.exists()]
        pin.argument = found[0].resolve().as_uri() if found else ""
        pin.problem = "" if found else f"it came from {original}, which is not in this sandbox"
    elif line.source:
        pin.argument = f"{wanted.name} @ {line.source}"
    return pin


@cache
def _python_version(name: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=name)), None)


def _run_pip(options: list[str], lines: list[str]) -> str:
    # In a file, where no line can pass for an argument.
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
        file.write("\n".join(options + lines))
        file.flush()
        pip = (sys.executable, "-P", "-m", "pip", "install", "--no-input", "--retries=1")
        complaint = _complaint_of(*pip, "--requirement", file.name)
    importlib.invalidate_caches()
    metadata.MetadataPathFinder().invalidate_caches()
    _python_version.cache_clear()
    return complaint


def _system_pins(manager: str, version_of: Callable[[str], str | None]) -> list[Pin]:
    manifest = Path(f"{manager}-added.txt")
    pins = []
    for line in Requirements().read(manifest).lines if manifest.exists() else []:
        label = f"{line.text[:200]} ({manager})"
        if pin := _SYSTEM_PIN.fullmatch(line.text):
            pins.append(Pin(label, line.text, partial(version_of, pin[1]), pin[2].__eq__))
        else:
            pins.append(Pin(label, problem=f"{line.place} is not name=version"))
    return pins


def _apt_version(name: str) -> str | None:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}", name]
    try:
        state = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
    except OSError:
        return None
    return state[1] if state[:1] == ["installed"] else None


def _run_apt(pins: list[str]) -> str:
    # The image's apt-get fetches the package lists when it has none.
    command = ("apt-get", "install", "--yes", "--no-install-recommends", "--allow-downgrades")
    problem = _complaint_of(*command, *pins)
    if problem and len(pins) == 1:
        # Debian drops a version when it mends it, and the next is better than none.
        _complaint_of(*command, pins[0].partition("=")[0])
    return problem


def _conda_version(name: str) -> str | None:
    for record in Path(sys.base_prefix, "conda-meta").glob(f"{name}-*.json"):
        found, *pin = record.stem.rsplit("-", 2)
        if found == name:
            return "=".join(pin)
    return None


def _run_conda(pins: list[str]) -> str:
    return _complaint_of("conda", "install", "--yes", "--prefix", sys.base_prefix, *pins)
