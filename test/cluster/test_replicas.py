"""One story: data is loaded on three replicas, and is all there after whatever befalls them."""

import threading
from dataclasses import dataclass

import pytest
import server_image
from harness import Result, gate, remove_tree
from serving import STATELESS, TASKS
from test_explorer import Browser
from test_http_mcp import ended_task

from cluster import PATIENCE, get, kubectl, poll

NOTE = "The plate's signal doubles with each well."
KILL_DAEMON = "kill -KILL $(cat /var/lib/sandkeep/state/daemon.pid)"
RETRYABLE = ("cannot be reached", "is stopping", "may or may not")
LOAD = """
import pandas as pd, pathlib, secrets
wells = pd.read_csv("/runs/plate/wells.csv")
mark = secrets.token_hex(8)
def total(): return int(wells.signal.sum())
for path in "/workspace/mark", "/outputs/mark.txt", "/usr/local/lib/mark":
    pathlib.Path(path).write_text(mark)
"""
REPORT = """
files = "/workspace/mark", "/outputs/mark.txt", "/usr/local/lib/mark"
rows = len(pd.read_csv("/runs/plate/wells.csv"))
print(total(), mark, *(open(path).read() for path in files), rows)
"""


@dataclass
class Analysis:
    id: str
    mark: str
    link: str

    def report(self, door):
        box = door.client().sandbox(self.id)
        return finished(box, box.python(REPORT))

    def is_whole_in(self, result):
        expected = f"999000 {' '.join([self.mark] * 4)} 1000"
        return expected in result.output and not result.meta.get("lost")


def finished(box, result):
    return box.wait_for_step(result.meta["step"]) if result.status == "running" else result


@pytest.fixture(scope="module")
def analyses(release):
    """One on each replica, by ordinal, all loaded through the first."""
    client = release.doors()[0].client()
    found = {}
    for _ in range(9):
        box = client.sandbox()
        home = release.home_of(box)
        if home in found:
            box.call("end_sandbox")
            continue
        assert not box.call("mount_run", run="plate").is_error
        assert not finished(box, box.python(LOAD)).is_error
        link = box.call("share_file", path="/outputs/mark.txt").meta["url"]
        found[home] = Analysis(box.id, box.python("print(mark)").output, link)
        if len(found) == 3:
            assert not client.call("remember", text=NOTE).is_error
            return found
    pytest.fail(f"new sandboxes went only to the replicas {list(found)}")


def assert_all_is_there(release, analyses):
    for door in release.service(), *release.doors().values():
        client = door.client()
        browser = Browser(door, door.first_token)
        listed = {sandbox["sandbox_id"] for sandbox in browser.get("sandboxes")["live"]}
        assert listed == {analysis.id for analysis in analyses.values()}
        assert NOTE in client.call("recall", query="signal").text
        for analysis in analyses.values():
            result = analysis.report(door)
            assert analysis.is_whole_in(result), result
            assert analysis.id in client.call("status").text
            assert door.request("GET", analysis.link).body.decode() == analysis.mark
            assert browser.output(analysis, "mark.txt").body.decode() == analysis.mark
            uri = f"sandkeep://outputs/{analysis.id}/mark.txt"
            assert client.request("resources/read", uri=uri)["contents"][0]["text"] == analysis.mark


def test_what_one_replica_loaded_every_replica_serves(release, analyses):
    assert_all_is_there(release, analyses)


def test_a_task_an_upload_and_a_session_pass_between_replicas(release, analyses):
    first, second, home = release.doors().values()
    box = first.client().sandbox(analyses[2].id)
    starter, follower = (d.client(revision=STATELESS, capabilities=TASKS) for d in (first, second))
    arguments = {"sandbox_id": box.id, "command": f"{gate('sent')}; cat sent"}
    task = starter.request("tools/call", name="bash", arguments=arguments)
    assert follower.request("tasks/get", taskId=task["taskId"])["status"] == "working"

    upload = box.call("share_file", path="sent", upload=True).meta["url"]
    assert second.request("PUT", upload, b"by another door").status == 201
    assert home.request("PUT", upload, b"again").status == 410
    assert Result(ended_task(follower, task["taskId"])["result"]).output == "by another door"

    browser = Browser(first, first.first_token)
    browser.site = second
    assert browser.output(box, "mark.txt").body.decode() == analyses[2].mark


def test_a_rolling_upgrade_loses_nothing(release, analyses):
    keys, (old_build,) = release.secrets(), release.image_builds(0)
    service, pods = release.service(), {pod["metadata"]["uid"] for pod in release.pods()}
    boxes = [service.client().sandbox(analysis.id) for analysis in analyses.values()]
    for box in boxes:
        # Only hibernation keeps what was set this late, and only the exact way keeps a generator.
        assert not box.python("counter = (n for n in range(9)); next(counter)").is_error
    server_image.load_later()

    answers, upgraded = [], threading.Event()

    def keep_asking():
        while not upgraded.wait(1):
            try:
                answers.extend(box.call("read_file", path="mark") for box in boxes)
            except Exception as error:
                answers.append(error)

    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        release.upgrade(image=release.values["image"] | {"tag": "later"})
    finally:
        upgraded.set()
        asker.join(PATIENCE)

    assert not pods & {pod["metadata"]["uid"] for pod in release.pods()}
    assert release.secrets() == keys
    marks = [analysis.mark for analysis in analyses.values()]
    for answer in answers:
        assert isinstance(answer, Result), answer
        assert any(part in answer.text for part in (*RETRYABLE, *marks)), answer
    assert {answer.is_error for answer in answers} == {True, False}
    assert [box.python("next(counter)").output.split()[-1] for box in boxes] == ["1"] * 3
    assert not any(box.python("del counter").is_error for box in boxes)
    assert_all_is_there(release, analyses)
    builds = release.image_builds(0)
    assert (builds[server_image.LATER_BUILD]["current"], old_build in builds) == (True, True)


@pytest.mark.parametrize("replica", [1, 0])  # The first also holds the memories.
def test_a_replica_that_lost_its_volume_restores_from_the_bucket(
    cluster, release, analyses, replica
):
    analysis, other = analyses[replica], release.doors()[2]
    box = other.client().sandbox(analysis.id)
    step = box.python("late = mark[::-1]").meta["step"]
    browser = Browser(other, other.first_token)
    assert browser.request("POST", f"sandboxes/{box.id}/hibernate").status == 200
    release.inside(replica, "sandkeep", "backup")

    volume = cluster.delete_claim(f"data-sandkeep-{replica}")
    kubectl("delete", "pod", f"sandkeep-{replica}")
    remove_tree(volume)
    refusal = box.python("late")
    assert (refusal.is_error, "cannot be reached" in refusal.text) == (True, True), refusal
    assert other.request("GET", analysis.link).status == 503
    assert analyses[2].is_whole_in(analyses[2].report(other))

    cluster.add_volume()
    release.wait_until_ready()
    # A call is told to come again while the files are on their way.
    restored = poll(lambda: not (reply := finished(box, box.python("late"))).is_error and reply)
    for part in analysis.mark[::-1], "restored from a backup", f"from step {step}":
        assert part in restored.output, restored
    assert_all_is_there(release, analyses)


def test_a_killed_container_comes_back_with_its_last_snapshot(release, analyses):
    box = release.doors()[0].client().sandbox(analyses[1].id)
    step = box.python("unannounced = 7").meta["step"]
    box.wait_for_status(f"Safe on disk: the variables as of step {step}")
    restarts = release.restarts()
    kubectl("exec", "sandkeep-1", "--", "sh", "-c", KILL_DAEMON, check=False)
    poll(lambda: release.restarts() > restarts)
    release.wait_until_ready()
    assert "7" in finished(box, box.python("unannounced")).output.splitlines()
    assert_all_is_there(release, analyses)


def test_a_closed_replica_gets_no_new_sandbox_and_can_be_removed(release, analyses):
    assert "replica 2 is open" in release.helm_upgrade(replicas=2, check=False).stderr
    pods = {pod["metadata"]["uid"] for pod in release.pods()}
    release.upgrade(closed=[2])
    for replica in range(3):
        poll(lambda each=replica: release.json(each, "replicas")[2]["state"] == "closed")
    assert {pod["metadata"]["uid"] for pod in release.pods()} == pods

    for door in release.doors().values():
        boxes = [door.client().sandbox() for _ in range(2)]
        assert 2 not in [release.home_of(box) for box in boxes]
        assert not any(box.call("end_sandbox").is_error for box in boxes)
    assert_all_is_there(release, analyses)

    assert not release.service().client().sandbox(analyses[2].id).call("end_sandbox").is_error
    release.upgrade(replicas=2)
    assert get("pvc", "data-sandkeep-2")
    assert_all_is_there(release, {replica: analyses[replica] for replica in range(2)})
