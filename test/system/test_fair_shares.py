"""More sandboxes get an account no more of the processors. scripts/test-load times the effect."""

import pytest
from harness import wait_until
from keeping import ok
from test_limits import has_cgroup


def weight(box):
    return int(ok(box.bash("cd /sys/fs/cgroup; cat cpu.weight 2>/dev/null || cat cpu/cpu.shares")))


def test_an_accounts_sandboxes_at_work_split_the_weight_of_one(server, site, box):
    if not has_cgroup(server, box):
        pytest.skip("weights need a cgroup")
    whole = weight(box)
    greedy = site.client(site.token("greedy"))
    many = [greedy.sandbox() for _ in range(3)]
    for each in (box, *many):
        ok(each.bash("sleep 600 &"))
    wait_until(lambda: [weight(each) for each in many] == [round(whole / 3)] * 3)
    assert weight(box) == whole

    server.cli("end", box.id)
    wait_until(lambda: [weight(each) for each in many] == [whole] * 3)
