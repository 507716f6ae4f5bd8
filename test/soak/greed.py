"""What a modest account's calls take, alone and beside a greedy account."""

import asyncio
import collections
import contextlib
import json
import multiprocessing
import re
import statistics
import time

from crowd import call, spread
from ledger import require

FLOOD_CONNECTIONS = 200
FLOODED_SANDBOXES = 4
SPINNING_SANDBOXES = 30
STEPS = {"a trivial step": "1", "a step that computes": "sum(range(10**7))"}
# A modest step may take this many times as long beside greed, and this many seconds more.
MOST_SLOWDOWN, ALLOWANCE = 4, 0.1


async def flood_one(box, stop, statuses):
    """Calls without pause on one connection, whatever the answer. It is raw, to be cheap."""
    arguments = {"sandbox_id": box.id, "code": "1"}
    message = box.client.message("tools/call", name="run_script", arguments=arguments)
    body = json.dumps(message)
    headers = box.client.headers(message, {"Accept": "application/json", "Mcp-Session-Id": None})
    headers |= {"Host": "localhost", "Content-Length": len(body)}
    lines = ["POST /mcp HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
    request = "\r\n".join([*lines, "", body]).encode()
    while not stop.is_set():
        reader, writer = await asyncio.open_connection("127.0.0.1", box.client.site.port)
        with contextlib.closing(writer):
            head = b""
            while not stop.is_set() and b"connection: close" not in head:
                writer.write(request)
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                statuses[int(head.split()[1])] += 1
                length = re.search(rb"content-length: (\d+)", head)
                await (
                    reader.readexactly(int(length[1])) if length else reader.readuntil(b"0\r\n\r\n")
                )


def flood(boxes, stop):
    statuses = collections.Counter()

    async def flood_all():
        each = (boxes[number % len(boxes)] for number in range(FLOOD_CONNECTIONS))
        await asyncio.gather(*(flood_one(box, stop, statuses) for box in each))

    asyncio.run(flood_all())
    print(f"  the flood's responses, by status: {dict(statuses)}", flush=True)
    require(statuses.keys() <= {200, 429, 503}, "the flood got more than answers and refusals")


@contextlib.contextmanager
def flooding(greedy):
    boxes = [greedy.sandbox() for _ in range(FLOODED_SANDBOXES)]
    for box in boxes:
        call(box, "run_script", code="1")
    stop = multiprocessing.Event()
    # In this process it would hold up the modest client.
    process = multiprocessing.Process(target=flood, args=(boxes, stop))
    process.start()
    try:
        yield
    finally:
        stop.set()
        process.join()
    require(process.exitcode == 0, "the flood failed")


@contextlib.contextmanager
def spinning(greedy):
    boxes = [greedy.sandbox() for _ in range(SPINNING_SANDBOXES)]
    for box in boxes:
        call(box, "bash", command="true")
    loops = "for n in 1 2; do timeout 600 sh -c 'while :; do :; done' & done"
    for starting in [box.start("bash", command=loops) for box in boxes]:
        require(starting.result().status == "ok", "the loops did not start")
    try:
        yield
    finally:
        for ending in [box.start("end_sandbox") for box in boxes]:
            ending.result()


def measure(box, duration):
    seconds = collections.defaultdict(list)
    until = time.monotonic() + duration
    while time.monotonic() < until:
        for name, code in STEPS.items():
            time.sleep(0.05)
            began = time.monotonic()
            call(box, "run_script", code=code)
            seconds[name].append(time.monotonic() - began)
    return seconds


def run_greed(site, duration):
    modest, greedy = site.client(site.token("modest")).sandbox(), site.client(site.token("greedy"))
    call(modest, "run_script", code="1")
    medians, starved = {}, []
    for situation, greed in {
        "alone": contextlib.nullcontext,
        f"beside a flood of calls on {FLOOD_CONNECTIONS} connections": flooding,
        f"beside {SPINNING_SANDBOXES} sandboxes with two busy loops each": spinning,
    }.items():
        print(f"a modest account, {situation}", flush=True)
        with greed(greedy):
            time.sleep(3)  # For the greed to take hold.
            timings = measure(modest, duration)
        for name, seconds in timings.items():
            print(f"  {name}: {spread(seconds)}", flush=True)
            median = statistics.median(seconds)
            if median > MOST_SLOWDOWN * medians.setdefault(name, median) + ALLOWANCE:
                starved.append(f"{name}, {situation}")
    require(not starved, f"the modest account was starved: {starved}")
