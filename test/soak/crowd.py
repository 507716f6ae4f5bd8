"""Many clients at a steady pace, whose every answer is checked, and what they cost the daemon."""

import collections
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import ProtocolError
from keeping import MIB, status_of
from ledger import require
from serving import HttpError

ACCOUNTS = 10  # The first is the local one, over stdio.
PARTS = 5


class BusyError(Exception):
    """A clean refusal: nothing was done, and the call may be made again."""


def call(box, tool, **arguments):
    """The output of a call that must go well, unless the server says that it is busy."""
    try:
        result = box.call(tool, **arguments)
    except HttpError as error:
        raise BusyError if error.status in (429, 503) else error from None
    except ProtocolError as error:
        raise BusyError if "at work" in error.message else error from None
    if result.is_error and "already queued" in result.text:
        raise BusyError
    return result.output


class Member:
    """One client, with a counter and a file of its own in a sandbox that it shares."""

    def __init__(self, number, box):
        self.name, self.box, self.count = f"client_{number}", box, 0
        self.rng = random.Random(number)

    def python(self):
        code = f"{self.name} = globals().get('{self.name}', 0) + 1; print({self.name})"
        require(call(self.box, "run_script", code=code) == str(self.count + 1), "a wrong count")
        self.count += 1

    def bash(self):
        require(call(self.box, "bash", command=f"echo {self.name}") == self.name, "a wrong echo")

    def files(self):
        content = str(self.rng.random()) * 100
        call(self.box, "write_file", path=self.name, content=content)
        require(content in call(self.box, "read_file", path=self.name), "a wrong file")

    def status(self):
        require("hibernated" not in call(self.box, "status"), "a sandbox fell asleep")

    def work(self, until, pause, done):
        seconds = collections.defaultdict(list)
        while not done.wait(self.rng.uniform(0, 2 * pause)) and time.monotonic() < until:
            [kind] = self.rng.choices(["python", "bash", "files", "status"], [5, 2, 1, 2])
            began = time.monotonic()
            try:
                getattr(self, kind)()
            except BusyError:
                kind = "busy"
            except BaseException:
                done.set()
                raise
            seconds[kind].append(time.monotonic() - began)
        return seconds


def gather(site, sandboxes, clients):
    """The members, each with a client of its own, and every sandbox with its Python started."""
    tokens = [None, *(site.token(f"account{number}") for number in range(1, ACCOUNTS))]

    def connect(sandbox):
        token = tokens[sandbox % ACCOUNTS]
        return site.client(token) if token else site.server.client()

    def wake(number):
        box = connect(number).sandbox()
        call(box, "run_script", code="pass")
        return box

    with ThreadPoolExecutor(2) as pool:
        boxes = list(pool.map(wake, range(sandboxes)))
    boxes += [
        connect(n % sandboxes).sandbox(boxes[n % sandboxes].id) for n in range(sandboxes, clients)
    ]
    return [Member(number, box) for number, box in enumerate(boxes)]


def sample(daemon):
    memory = int(status_of(daemon)["RssAnon"].split()[0]) * 1024
    return memory, len(os.listdir(f"/proc/{daemon}/fd"))


def spread(seconds):
    ordered = sorted(seconds)
    median, tail = (1000 * ordered[int(len(ordered) * share)] for share in (0.5, 0.99))
    return f"median {median:.1f} ms, 99th percentile {tail:.0f} ms"


def run_crowd(site, sandboxes, clients, duration, pause):
    members = gather(site, sandboxes, clients)
    daemon, done, samples = site.server.daemon_pid(), threading.Event(), []
    until = time.monotonic() + duration
    with ThreadPoolExecutor(len(members)) as pool:
        working = [pool.submit(member.work, until, pause, done) for member in members]
        while not done.wait(0.5) and time.monotonic() < until:
            samples.append(sample(daemon))
    timings = [each.result() for each in working]

    print(
        f"{sandboxes} awake sandboxes and {len(members)} clients for {duration} s: no call failed"
    )
    for kind in ("python", "bash", "files", "status", "busy"):
        seconds = [each for timing in timings for each in timing[kind]]
        print(f"  {kind}: {len(seconds)}" + (f", {spread(seconds)}" if seconds else ""))
    check_flat(samples)


def check_flat(samples):
    """Compares the last part of the run with the second, since caches fill in the first."""
    size = len(samples) // PARTS
    parts = [samples[number * size : (number + 1) * size] for number in range(PARTS)]
    memory = [statistics.median(each[0] for each in part) / MIB for part in parts]
    descriptors = [statistics.median_low(each[1] for each in part) for part in parts]
    print("  the daemon's memory in each fifth, MiB:", *(f"{each:.1f}" for each in memory))
    print("  its descriptors:", *descriptors, flush=True)
    require(memory[-1] <= memory[1] + 4, "the daemon's memory grows")
    require(descriptors[-1] <= descriptors[1] + 20, "the daemon's descriptors grow")
