"""Usage: tidy.py BUILD_DIR CACHE_DIR [FOLDER...]

Runs clang-tidy on the build's sources, or on those under the given folders.

The sources of one folder and target are checked as one translation unit, as they are compiled. A
unit that has passed is not checked again until something that it includes changes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
CONFIG = REPO / ".clang-tidy"
CLANG = "clang++-19"
CLANG_TIDY = "clang-tidy-19"


@dataclass
class Unit:
    """Sources that are checked together."""

    name: str
    flags: list[str]
    sources: list[Path] = field(default_factory=list)

    def text(self) -> str:
        return "".join(
            f'#include "{source}" // NOLINT(bugprone-suspicious-include)\n'
            for source in sorted(self.sources)
        )


def parsing_flags(command: str) -> list[str]:
    """Keeps the flags that decide how a source parses.

    Precompiled headers are among those dropped, since they suit only the compiler that made them.
    """
    flags: list[str] = []
    words = iter(shlex.split(command))
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-D", "-U", "-I", "-std=", "-pthread")):
            flags.append(word)
    return flags


def sources_of(compiled: Path) -> list[Path]:
    if compiled.parent.name != "Unity":
        return [compiled.resolve()]
    return [Path(path).resolve() for path in re.findall(r'#include "(.*)"', compiled.read_text())]


def find_units(build_dir: Path, folders: list[Path]) -> list[Unit]:
    units: dict[str, Unit] = {}
    seen: set[Path] = set()
    entries = json.loads((build_dir / "compile_commands.json").read_text())
    for entry, source in (
        (each, path) for each in entries for path in sources_of(Path(each["file"]))
    ):
        wanted = any(map(source.is_relative_to, folders)) and not source.is_relative_to(build_dir)
        if not wanted or source in seen:
            continue
        seen.add(source)
        target = re.search(r"-o \S*CMakeFiles/([^/]+)\.dir/", entry["command"])
        name = f"{source.parent.relative_to(REPO)} ({target[1] if target else 'no target'})"
        unit = units.setdefault(name, Unit(name, parsing_flags(entry["command"])))
        unit.sources.append(source)
    # The largest first, so that no core is left working alone at the end.
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def fingerprint(unit: Unit, source: Path) -> str:
    """Digests all that the verdict depends on, and is the same in any checkout."""
    expand = [CLANG, "-E", "-frewrite-includes", *unit.flags, str(source)]
    parts = [
        subprocess.run(expand, capture_output=True, check=False).stdout,
        subprocess.check_output([CLANG_TIDY, "--version"]),
        shlex.join(unit.flags).encode(),
        CONFIG.read_bytes(),
    ]
    return hashlib.sha256(b"\0".join(parts).replace(bytes(REPO), b"")).hexdigest()


def check(unit: Unit, build_dir: Path, cache_dir: Path) -> bool:
    source = build_dir / "tidy" / (re.sub(r"\W+", "_", unit.name) + ".cpp")
    source.parent.mkdir(exist_ok=True)
    source.write_text(unit.text())
    passed = cache_dir / fingerprint(unit, source)
    if passed.exists():
        print(f"{unit.name}: unchanged", flush=True)
        return True

    start = time.monotonic()
    command = [CLANG_TIDY, "--quiet", f"--config-file={CONFIG}", str(source), "--", *unit.flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - start
    if result.returncode != 0:
        print(f"{result.stdout}{result.stderr}{unit.name}: FAILED in {seconds:.0f} s", flush=True)
        return False
    passed.touch()
    print(f"{unit.name}: passed in {seconds:.0f} s", flush=True)
    return True


def main() -> int:
    build_dir, cache_dir, *folders = (Path(argument).resolve() for argument in sys.argv[1:])
    cache_dir.mkdir(parents=True, exist_ok=True)
    units = find_units(build_dir, folders or [REPO])
    if not units:
        sys.exit("no sources to check")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: check(unit, build_dir, cache_dir), units))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
