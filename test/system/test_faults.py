"""A short run of the fault test in test/soak, and proof that its model notices a loss."""

import sys

import pytest
from harness import REPOSITORY

sys.path += [str(REPOSITORY / "test/soak"), str(REPOSITORY / "test/machine")]

from faults import Schedule, weather
from ledger import Breach
from this_host import ThisHost
from worker import Worker


def test_nothing_is_lost_repeated_or_leaked():
    assert weather(ThisHost(), seed=1, faults=30, workers=2) >= 30


class Unharmed:
    """The module's server, as a target that no fault strikes."""

    patience, longest_aim, power_cuts = ThisHost.patience, 0, 0
    argv = staticmethod(ThisHost.argv)

    def __init__(self, server):
        self.env = server.env


@pytest.mark.parametrize(
    ("language", "planted", "complaint"),
    [
        ("bash", "find . -type f ! -name tally ! -name appended -delete", "has the digest None"),
        ("bash", ": > appended", "the appended file has lost"),
        ("bash", "echo -n $(cat tally) '' >> tally", "ran twice"),
        ("bash", "touch stray", "was left behind"),
        ("python", "del trail[-1]", "though the sandbox was not harmed"),
        ("python", "list_z = [1]", "the variables are"),
    ],
)
def test_the_model_catches_a_planted_loss(server, client, language, planted, complaint):
    worker = Worker("planted", Unharmed(server), Schedule(0, {None: 1}, caution=1))
    try:
        worker.run()
        for work in ("write", "append", "python", "python"):
            worker.perform(work)
        worker.verify()
        assert client.sandbox(worker.id).python(planted, language=language).status == "ok"
        with pytest.raises(Breach, match=complaint):
            worker.verify()
    finally:
        worker.caller.close()
