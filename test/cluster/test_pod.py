"""What one replica's pod holds in, and keeps out."""

from pathlib import Path

import pytest

from cluster import NODE_ADDRESS, get, kubectl, poll

GIB = 2**30


@pytest.fixture(scope="module")
def box(release):
    sandbox = release.service().client().sandbox(environment="open")
    sandbox.wait_for_step(sandbox.python("kept = 42").meta["step"])
    yield sandbox
    sandbox.call("end_sandbox")


@pytest.fixture(scope="module")
def home(release, box):
    return release.home_of(box)


def test_doctor_finds_all_that_sandboxes_need(release):
    report = release.inside(0, "sandkeep", "doctor")
    assert "held by cgroup v1" in report
    assert "exact: a trial was dumped and restored" in report


def test_sandboxes_are_within_the_pods_cgroup_and_limit(release, box, home):
    status = get("pod", f"sandkeep-{home}")["status"]["containerStatuses"][0]
    container = status["containerID"].removeprefix("containerd://")
    groups = {path.parts[4]: path for path in Path("/sys/fs/cgroup").glob(f"**/{box.id}")}
    assert {"memory", "cpu", "pids"} <= groups.keys()
    assert all(container in group.parts for group in groups.values())
    total = int((groups["memory"].parent / "memory.limit_in_bytes").read_text())
    assert total == pytest.approx(3 * GIB * 19 / 20, rel=0.001)

    greedy = box.bash("head -c 4G /dev/zero | tail -n 1")
    assert "reached its memory limit of 2.3 GiB" in box.wait_for_step(greedy.meta["step"]).text
    assert box.python("kept").output == "42"
    assert release.restarts() == 0


def test_a_sandbox_cannot_reach_the_pod_network(release, s3, box, home):
    peer = (home + 1) % 3
    doors = [release.service(), *release.doors().values()]
    urls = [
        *(f"http://{door.address}:8420/healthz" for door in doors),
        f"http://sandkeep-{peer}.sandkeep-peers:8421/",
        f"http://{NODE_ADDRESS}:6443/",
        s3.endpoint,
    ]
    connect = """import socket, sys, urllib.parse
for url in map(urllib.parse.urlsplit, sys.argv[1:]):
    socket.create_connection((url.hostname, url.port), 30)"""
    release.inside(home, "python3", "-c", connect, *urls)  # The pod itself reaches each.

    for url in urls:
        assert box.bash(f"curl --silent --noproxy '*' {url}").meta["exit_code"] in (6, 7), url
        assert "The network policy `full` refused" in box.bash(f"curl --silent {url}").text, url


def test_the_pod_has_no_way_to_the_api_and_keeps_its_keys(release, box, home):
    assert release.inside(home, "ls", "/run/secrets").split() == ["bucket", "sandkeep"]

    def rights(account):
        user = f"--as=system:serviceaccount:default:{account}"
        return sorted(kubectl("auth", "can-i", "--list", user).stdout.splitlines())

    assert rights("sandkeep") == rights("one-that-nothing-names")
    assert not box.exists("/run/secrets/sandkeep/cluster-key")
    log = kubectl("logs", f"sandkeep-{home}").stdout
    assert "started" in log
    assert not any(secret in log for secret in ("skt-", *release.secrets().values()))


def test_the_first_process_reaps_a_sandbox_that_has_ended(release, box, home):
    def processes():
        return release.inside(home, "sh", "-c", "cat /proc/[0-9]*/stat || true")

    assert "(agent)" in processes()
    assert not box.call("end_sandbox").is_error
    poll(lambda: "(agent)" not in processes())
