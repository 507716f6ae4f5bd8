"""A crowd of clients on `sandkeep serve` with its defaults, then a modest and a greedy account."""

import argparse
import contextlib

from crowd import run_crowd
from greed import run_greed
from harness import Server
from serving import Site

# The harness turns these off.
DEFAULTS = "spares = true\nexact_hibernation = true"


@contextlib.contextmanager
def new_site():
    with contextlib.closing(Server(DEFAULTS)) as server, contextlib.closing(Site(server)) as site:
        try:
            yield site
        finally:
            server.configure("")  # So that nothing is checkpointed, only to be deleted.
            server.cli("stop", "--force")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandboxes", type=int, default=100)
    parser.add_argument("--clients", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=600, help="of the crowd; 0 leaves it out")
    parser.add_argument("--pause", type=float, default=3, help="mean seconds between calls")
    parser.add_argument("--greed-seconds", type=int, default=15, help="of each measurement")
    options = parser.parse_args()
    if options.seconds:
        with new_site() as site:
            run_crowd(site, options.sandboxes, options.clients, options.seconds, options.pause)
    if options.greed_seconds:
        with new_site() as site:
            run_greed(site, options.greed_seconds)


if __name__ == "__main__":
    main()
