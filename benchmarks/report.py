"""Collects samples and verdicts, and prints them as Markdown."""

import contextlib
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

Work = Callable[[], object]


class Report:
    """Times are in milliseconds. The name of any other measurement ends with its unit."""

    def __init__(self) -> None:
        self._samples: dict[str, list[float]] = defaultdict(list)
        self._verdicts: list[str] = []

    def add(self, name: str, value: float) -> None:
        self._samples[name].append(value)

    @contextlib.contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.add(name, 1000 * (time.perf_counter() - start))

    def race(self, sides: Mapping[str, Work], count: int, pause: float = 0, burst: int = 1) -> None:
        """Time each side `count` times, in turns of `burst` calls, after one that is not timed."""
        for work in sides.values():
            work()
        for turn in range(count // burst):
            for name, work in reversed(list(sides.items())) if turn % 2 else sides.items():
                for _ in range(burst):
                    time.sleep(pause)
                    with self.timing(name):
                        work()

    def median(self, name: str) -> float:
        return statistics.median(self._samples[name])

    def greatest(self, name: str) -> float:
        return max(self._samples[name])

    def at_least(self, title: str, numerator: str, denominator: str, target: float) -> None:
        self._judge(title, self.median(numerator) / self.median(denominator), "≥", target)

    def at_most(self, title: str, numerator: str, denominator: str, target: float) -> None:
        self.limit(title, self.median(numerator) / self.median(denominator), target)

    def limit(self, title: str, value: float, target: float) -> None:
        self._judge(title, value, "≤", target)

    def _judge(self, title: str, value: float, relation: str, target: float) -> None:
        met = value >= target if relation == "≥" else value <= target
        row = _row(title, f"{value:.2f}", f"{relation} {target:g}", "yes" if met else "**no**")
        self._verdicts.append(row)
        print(row, file=sys.stderr)

    def verdicts(self) -> list[str]:
        return self._verdicts

    def measurements(self) -> str:
        rows = [_row("Measurement", "Median", "99th percentile", "Samples"), "|---|---|---|---|"]
        for name, values in self._samples.items():
            high = sorted(values)[len(values) * 99 // 100]
            rows.append(_row(name, _figure(self.median(name)), _figure(high), str(len(values))))
        return "\n".join(rows)


def require(condition: bool, complaint: str) -> None:
    """A time counts only if the answer was right."""
    if not condition:
        raise RuntimeError(complaint)


def require_same(found: object, expected: object) -> None:
    require(found == expected, f"expected {expected!r}, but got {found!r}")


def _figure(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
