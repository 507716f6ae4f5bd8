"""Measures sandkeep end to end beside its peers, and prints Markdown. scripts/benchmark runs it."""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from report import Report
from subjects import Bench

SUITES = (
    "starts",
    "steps",
    "files",
    "mounts",
    "listing",
    "compute",
    "scale",
    "proxy",
    "hop",
    "sizing",
    "hibernation",
    "recall",
    "tools",
    "runtimes",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--folder", type=Path, default="/var/tmp", help="on the disk to measure")
    parser.add_argument("suites", nargs="*", choices=SUITES, help="default: all")
    options = parser.parse_args()

    reports: dict[str, Report] = {}
    print(f"Load average at the start: {os.getloadavg()[0]:.1f}\n")
    for name in options.suites or SUITES:
        print(f"Measuring {name}", file=sys.stderr)
        folder = tempfile.mkdtemp(prefix="sandkeep-benchmark-", dir=options.folder)
        reports[name] = Report()
        try:
            bench = Bench(options.binary.resolve(), Path(folder))
            importlib.import_module(name).measure(bench, reports[name])
        finally:
            subprocess.run(["rm", "-rf", "--one-file-system", folder], check=True)
            os.sync()

    print("## Against the targets\n")
    print("| Ratio of medians | Measured | Target | Met |\n|---|---|---|---|")
    for report in reports.values():
        print(*report.verdicts(), sep="\n", end="\n" if report.verdicts() else "")
    for name, report in reports.items():
        print(f"\n## `{name}`\n\n{report.measurements()}")


if __name__ == "__main__":
    main()
