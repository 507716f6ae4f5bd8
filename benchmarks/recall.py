"""`recall` among 100,000 memories, beside the same among 1,000."""

import contextlib
import functools
import random
import sqlite3

from report import Report, require
from subjects import Bench, Sandkeep

FINDING = "The payment-api timeouts came from an expired zookeeper certificate."
QUERIES = {
    "a rare word": "zookeeper",
    "a question with common words too": "Why did the payment-api certificate cause timeouts?",
}
SERVICES = ["payment-api", "search-api", "cart", "checkout", "login"]
TROUBLES = ["timeouts", "errors", "restarts", "slow queries"]


def fill(server: Sandkeep, count: int) -> None:
    """Store the finding, and made-up ones straight into the file: a call waits for the disk."""
    server.stdio.call("remember", text=FINDING)
    generator = random.Random(1)
    texts = (
        f"The {generator.choice(SERVICES)} had {generator.choice(TROUBLES)} on "
        f"host{generator.randrange(5000)} after release {number}, until it was rolled back."
        for number in range(count - 1)
    )
    with contextlib.closing(sqlite3.connect(server.state / "records/memories.db")) as notes:
        notes.executemany(
            "INSERT INTO notes SELECT NULL, ?, scope, kind, author, sandbox, created_at, "
            "expires_at, randomblob(32), ? FROM notes WHERE number = 1",
            ((f"m-{number}", text) for number, text in enumerate(texts)),
        )
        notes.commit()


def recall(server: Sandkeep, query: str) -> None:
    text = server.stdio.call("recall", query=query)["content"][0]["text"]
    require(FINDING in text.splitlines()[1], f"the finding is not first in {text}")


def measure(bench: Bench, report: Report) -> None:
    with bench.sandkeep("spares = false") as few, bench.sandkeep("spares = false") as many:
        fill(few, 1000)
        fill(many, 100_000)
        for title, query in QUERIES.items():
            among_few, among_many = f"Among 1,000: {title}", f"Among 100,000: {title}"
            sides = {
                among_few: functools.partial(recall, few, query),
                among_many: functools.partial(recall, many, query),
            }
            report.race(sides, 300, burst=10)
            report.at_most(f"`recall`, {title}: 100,000 over 1,000", among_many, among_few, 2)
        for number in range(100):
            with report.timing("Among 100,000: `remember`"):
                many.stdio.call("remember", text=f"Note {number}")
        for _ in range(10):
            with report.timing("Among 100,000: common words only"):
                many.stdio.call("recall", query="payment-api timeouts")
