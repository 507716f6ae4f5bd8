"""A fork is an independent copy of a sandbox's files, packages, mounts and variables."""

import pytest
from harness import wait_until
from keeping import (
    INSTALL_PACKAGE,
    MIB,
    MIXED_STATE,
    hold,
    lost,
    needs_criu,
    offer_run,
    ok,
    state,
)

CONFIG = """
grace = "1ms"
[profiles.small]
memory_limit = "256MiB"
"""


def test_a_fork_has_everything_and_shares_nothing(server, client, box):
    offer_run(server, "run-1")
    ok(box.call("mount_run", run="run-1"))
    ok(box.bash(INSTALL_PACKAGE))
    ok(box.bash("export COLOUR=green; echo old | tee note /outputs/table; rm /etc/debian_version"))
    ok(box.python("import numpy as np; big = np.zeros(2**21); a = [1]; b = {'same': a}"))

    fork = client.sandbox(fork_of=box.id, name="second try")
    assert fork.id != box.id
    assert ok(fork.python("import tiny; tiny.ANSWER, b['same'] is a")) == "(42, True)"
    files = "echo $COLOUR $(cat note /outputs/table /runs/run-1/data.txt)"
    assert ok(fork.bash(files)) == "green old old first second"
    assert not fork.exists("/etc/debian_version")
    assert "Read-only" in fork.bash("touch /runs/run-1/new").text
    assert all(word in fork.call("status").text for word in (box.id, "second try"))

    for each, number in ((box, 2), (fork, 3)):
        ok(each.python(f"big += {number}; a.append({number})"))
        ok(each.bash(f"echo {number} | tee -a note /outputs/table"))
    for each, number in ((box, 2), (fork, 3)):
        assert ok(each.python("int(big.max()), a")) == f"({number}, [1, {number}])"
        assert ok(each.bash(files)) == f"green old {number} old {number} first second"


def test_what_cannot_be_copied_is_named_and_stays_in_the_parent(client, box):
    ok(box.python(MIXED_STATE))
    made = client.call("new_sandbox", fork_of=box.id)
    assert lost(made) == {"numbers", "database"}
    assert ok(client.sandbox(made.meta["sandbox_id"]).python("b['same'] is a")) == "True"
    assert box.python("next(numbers)").output == "1"


def test_a_fork_of_a_busy_sandbox_dates_from_before_its_step(client, box):
    ok(box.python("kept = 11"))
    release = hold(box, "kept = 12")
    fork = client.sandbox(fork_of=box.id)
    assert ok(fork.python("kept")) == "11"
    release()
    assert box.python("kept").output == "12"


@pytest.mark.parametrize("exact", ["false", pytest.param("true", marks=needs_criu)])
def test_a_hibernated_sandbox_can_be_forked(make_server, exact):
    server = make_server(f"exact_hibernation = {exact}")
    client = server.client()
    parent = client.sandbox()
    ok(parent.python("kept = 11"))
    server.cli("hibernate", parent.id)
    fork = client.sandbox(fork_of=parent.id)
    assert state(parent) == "hibernated"
    assert ok(fork.python("kept += 1; kept")) == "12"
    assert ok(parent.python("kept")) == "11"


def test_a_fork_outlives_its_parent_and_can_be_forked(server, client, box):
    ok(box.python("import numpy as np; big = np.ones(2**21); open('note', 'w').write('old')"))
    fork = client.sandbox(fork_of=box.id)
    server.cli("end", box.id)
    wait_until(lambda: "are gone" in box.call("status").text)

    for each in (fork, client.sandbox(fork_of=fork.id)):
        assert ok(each.python("int(big.sum()), open('note').read()")) == f"({2**21}, 'old')"
    refused = client.call("new_sandbox", fork_of=box.id)
    assert refused.is_error
    assert "ended" in refused.text


def test_a_fork_has_its_parents_profile_unless_it_picks_one(server, client):
    parent = client.sandbox(profile="small")
    same = server.json("show", client.sandbox(fork_of=parent.id).id)
    other = server.json("show", client.sandbox(fork_of=parent.id, profile="default").id)
    assert same["limits"]["memory_limit"] == 256 * MIB < other["limits"]["memory_limit"]


def test_a_fork_of_an_unknown_id_makes_nothing(server, client):
    before = len(server.json("ls"))
    refused = client.call("new_sandbox", fork_of="sb-nothing")
    assert refused.is_error
    assert "sb-nothing" in refused.text
    assert len(server.json("ls")) == before
