"""A sandbox's outputs as a run, for its own account and for those that it was granted to."""

import os
import pwd

import pytest
from harness import wait_until


@pytest.fixture(scope="module")
def ana(site):
    return site.client(site.token("ana"))


@pytest.fixture(scope="module")
def ben(site):
    return site.client(site.token("ben"))


def produce(client, **options):
    maker = client.sandbox(**options)
    assert not maker.bash("umask 077; echo 42 > /outputs/answer.txt").is_error
    return maker, f"outputs-{maker.id}"


def is_unknown(box, run):
    refused = box.call("mount_run", run=run)
    return refused.is_error and "There is no run" in refused.text


def test_outputs_are_listed_and_mounted_even_after_a_purge(server, ana, ben):
    server.configure('grace = "1ms"')
    maker, run = produce(ana, name="first look")
    server.configure("")
    maker.call("end_sandbox")
    wait_until(lambda: not (server.state / "sandboxes" / maker.id).exists())

    later = ana.sandbox()
    listed = later.call("mount_run").output
    assert f'{run}  ("first look", 20' in listed
    assert later.id not in listed
    assert "answer.txt" in later.call("mount_run", run=run).output
    assert later.bash(f"cat /runs/{run}/answer.txt").output == "42"
    assert "Read-only" in later.bash(f"rm /runs/{run}/answer.txt").text

    stranger = ben.sandbox()
    assert run not in stranger.call("mount_run").output
    assert is_unknown(stranger, run)


def test_a_grant_is_given_and_taken_back_from_a_live_sandbox(server, client, ana, ben):
    maker, run = produce(client)
    server.cli("runs", "grant", maker.id, "ben")
    [grant] = server.json("runs", "grants")
    assert (grant["run"], grant["account"]) == (run, "ben")
    reader = ben.sandbox()
    assert f", from {grant['owner']})" in reader.call("mount_run").output
    reader.call("mount_run", run=run)
    assert reader.bash(f"cat /runs/{run}/answer.txt").output == "42"
    assert is_unknown(ana.sandbox(), run)
    assert server.cli("runs", "grant", maker.id, "ana", "--owner", "ben", check=False).returncode

    server.cli("runs", "revoke", maker.id, "ben")
    after = reader.bash(f"cat /runs/{run}/answer.txt")
    assert "No such file" in after.text
    assert "no longer granted" in after.text
    assert is_unknown(reader, run)
    assert server.json("runs", "grants") == []


@pytest.mark.parametrize("way", ["snapshot", "exact"])
def test_a_revoked_grant_does_not_come_back_on_waking(server, client, ana, way):
    if way == "exact" and os.geteuid() != 0:
        pytest.skip("exact hibernation needs root")
    server.configure(f"exact_hibernation = {str(way == 'exact').lower()}")
    maker, run = produce(ana)
    me = pwd.getpwuid(os.geteuid()).pw_name
    server.cli("runs", "grant", maker.id, me, "--owner", "ana")
    reader = client.sandbox()
    reader.call("mount_run", run=run)
    reader.python("kept = 11")
    assert server.json("hibernate", reader.id)["way"] == way
    assert reader.bash(f"cat /runs/{run}/answer.txt").output.startswith("42")
    assert server.json("hibernate", reader.id)["way"] == way

    server.cli("runs", "revoke", maker.id, me, "--owner", "ana")
    woken = reader.python("import os; print(kept, os.listdir('/runs'))")
    assert woken.output.startswith("11 []")
    assert "no longer granted" in woken.text
    assert "could not be resumed" not in woken.text
    server.configure("")


def test_a_grant_needs_a_known_account_and_passes_to_no_namesake(server, site, client):
    maker = client.sandbox()
    assert "no account" in server.cli("runs", "grant", maker.id, "cy", check=False).stderr
    assert "not granted" in server.cli("runs", "revoke", maker.id, "cy", check=False).stderr
    site.token("cy")
    server.cli("runs", "grant", maker.id, "cy")
    server.cli("account", "remove", "cy")
    server.cli("account", "renew", "cy")
    assert is_unknown(site.client(site.token("cy")).sandbox(), f"outputs-{maker.id}")
