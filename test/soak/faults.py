"""Mixed work on several sandboxes while faults strike, with every reply checked against a model.

The seed fixes each worker's choice of work, faults and moments, but not how the workers interleave.
"""

import argparse
import collections
import json
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from caller import Caller
from cut_machine import CutMachine
from harness import wait_until
from ledger import require
from this_host import ThisHost
from worker import Worker

# The share of each kind of work that a fault is aimed at. The rare and delicate kinds get most.
RISK = collections.defaultdict(lambda: 0.3, wake=0.7, hibernate=0.7, fork=0.7, replace=0.7)


class Schedule:
    """Hands out faults until enough have struck."""

    def __init__(self, wanted, kinds, caution):
        self.struck, self.sleeps = collections.Counter(), collections.Counter()
        self.failed = False
        self._wanted, self._kinds, self._caution = wanted, kinds, caution
        self._counting = threading.Lock()

    def wants_more(self):
        return not self.failed and self.struck.total() < self._wanted

    def draw(self, rng, moment):
        [kind] = rng.choices(list(self._kinds), list(self._kinds.values()))
        return kind if rng.random() < RISK[moment] / self._caution else None

    def count(self, kind, moment):
        with self._counting:
            self.struck[kind, moment] += 1
            if self.struck.total() % 50 == 0:
                print(f"{self.struck.total()} faults so far", file=sys.stderr)

    def count_sleep(self, way):
        with self._counting:
            self.sleeps[way] += 1

    def report(self):
        for kind in self._kinds:
            moments = {at: count for (its, at), count in sorted(self.struck.items()) if its == kind}
            during = ", ".join(f"{at} {count}" for at, count in moments.items())
            print(f"{kind:>7}: {sum(moments.values()):4} ({during})")
        print(f"hibernations by order: {dict(self.sleeps)}", flush=True)


def attend(worker, schedule, task):
    """Shows what led up to a worker's failure, and stops the others."""
    try:
        task(worker)
    except BaseException as error:
        schedule.failed = True
        print(f"--- {worker.id}", *worker.diary[-40:], repr(error), sep="\n", flush=True)
        raise


def clear_away(target):
    """Ends every sandbox, those whose making was cut short too, and returns what is left."""
    caller = Caller(target, lambda line: None)

    def listed(*options):
        return json.loads(caller.command("ls", "--json", *options))

    for sandbox in listed():
        caller.command("end", sandbox["sandbox_id"])
    wait_until(lambda: not any("restorable_until" in each for each in listed("--all")))
    known_ids = [sandbox["sandbox_id"] for sandbox in listed("--all")]
    require(caller.command("stop") is not None, "the daemon does not stop")
    deadline = time.monotonic() + 20
    while (leaks := target.find_leaks(known_ids)) and time.monotonic() < deadline:
        time.sleep(0.5)
    return leaks


def weather(target, seed, faults, workers, caution=1):
    """Raises `Breach` at the first promise that is broken."""
    schedule = Schedule(faults, target.kinds, caution)
    crew = [Worker(f"{seed}/{number}", target, schedule) for number in range(workers)]

    def scenario():
        try:
            with ThreadPoolExecutor(workers) as pool:
                for task in (Worker.run, Worker.verify):
                    list(pool.map(lambda each, task=task: attend(each, schedule, task), crew))
        finally:
            for worker in crew:
                worker.caller.close()
            schedule.report()
        leaks = clear_away(target)
        require(not leaks, "\n".join(["these have leaked:", *leaks]))

    target.host(scenario)
    return schedule.struck.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--faults", type=int, default=1000, help="kills and full disks")
    parser.add_argument("--workers", type=int, default=3, help="sandboxes at work at once")
    parser.add_argument("--power-cuts", type=int, default=3, help="of the test machine")
    options = parser.parse_args()
    print(f"seed {options.seed}", flush=True)
    struck = 0
    if options.faults:
        struck += weather(ThisHost(), options.seed, options.faults, options.workers)
    if options.power_cuts:  # A boot takes long, so more work is done between two cuts.
        struck += weather(CutMachine(), options.seed, options.power_cuts, workers=2, caution=5)
    print(f"seed {options.seed}: {struck} faults, nothing lost unnamed, repeated or leaked")


if __name__ == "__main__":
    main()
