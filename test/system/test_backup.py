"""Copies in a real S3 server, and what comes back from them on an empty state folder."""

import contextlib
import os
import shutil
import subprocess
from types import SimpleNamespace

import pytest
from backing_up import Place, backup_of, once_started, put_away
from harness import wait_until
from keeping import MIXED_STATE, lost, needs_criu, ok, wait_until_asleep
from s3_server import S3Server, free_ports
from serving import Site

pytestmark = pytest.mark.skipif(
    "SANDKEEP_S3_TOOLS" not in os.environ, reason="SANDKEEP_S3_TOOLS names no S3 server"
)

PREPARED = '[environments.prepared]\nsetup = "cat /proc/sys/kernel/random/uuid > /prepared"'
ODD_FILES = r"""
rm /etc/issue; rm -r /usr/share/doc; mkdir /usr/share/doc; echo new > /usr/share/doc/only
mkdir -p odd/closed odd/empty; cd odd
echo a > owned; chown 1234:4321 owned; chmod 4750 owned; ln owned twin; touch -d @981173106.5 owned
echo b > closed/inner; chmod 0 closed/inner closed
echo c > 'é ü'; echo d > $'bad\xff\nname'; echo e > ./--checkpoint=1; mkfifo pipe
truncate -s 5G sparse; echo end >> sparse
python3 -c 'import os; os.setxattr("twin", "user.note", b"x=\0y")'
ln -s {outside} out; ln -s ../../../../../../../../..{outside} up; ln -s {outside} /outputs/out
echo result > /outputs/result.txt
"""
DESCRIBE_FILES = r"""
ls /etc/issue /usr/share/doc 2>&1; cat /prepared /outputs/result.txt; tail -c 4 odd/sparse
find odd /outputs/out ! -type d -printf '%p %y %m %U:%G %s %n %T@ %l\n' | sort | cat -v
find odd -type d -printf '%p %m %U:%G\n' | sort; [ "$(du -k odd/sparse | cut -f1)" -lt 99 ]
python3 -c 'import os; print(os.getxattr("odd/owned", "user.note"))'
"""


@pytest.fixture(scope="module")
def s3(server):
    with contextlib.closing(S3Server(server.folder / "s3")) as running:
        yield running


@pytest.fixture
def place(s3):
    with contextlib.closing(Place(s3)) as own:
        yield own


@pytest.fixture(scope="module")
def loss(s3):
    """A server with sandboxes of all kinds dies, and `new` starts on an empty state folder."""
    with contextlib.closing(Place(s3)) as place:
        outside = place.folder / "outside"
        outside.mkdir()
        (outside / "secret").write_text("the host's own")
        old = place.server(PREPARED, lease="4s")
        client = old.client()
        whole = client.sandbox(environment="prepared")
        ok(whole.python("import numpy; data = numpy.arange(10**5); print('loaded')"))
        ok(whole.bash(f"set -e; ({ODD_FILES.format(outside=outside)})"))
        files = whole.bash(DESCRIBE_FILES).output
        behind, ended, uncopied = (client.sandbox() for _ in range(3))
        ok(ended.bash("echo kept > /outputs/last.txt"))
        ok(ended.call("end_sandbox"))
        ok(behind.call("mount_run", run=f"outputs-{ended.id}"))
        ok(behind.python("x = 1"))
        ok(uncopied.python("x = 1"))
        token = old.cli("token", "create", "ana").stdout.strip()
        old.cli("runs", "grant", ended.id, "ana")
        ok(client.call("remember", text="The plates are in the blue freezer."))
        put_away(old, whole, behind)
        ok(behind.python("x = 2"))
        ok(behind.python("x = 3"))
        old.cli("backup")
        states = [backup_of(old, box)["state"] for box in (whole, behind, uncopied)]
        old.kill_daemon()

        new = place.server(PREPARED)
        with contextlib.closing(Site(new)) as site:
            fresh = new.client()
            boxes = {"whole": whole, "behind": behind, "ended": ended, "uncopied": uncopied}
            yield SimpleNamespace(
                **{name: fresh.sandbox(box.id) for name, box in boxes.items()},
                place=place,
                old=old,
                new=new,
                site=site,
                token=token,
                files=files,
                outside=outside,
                states=states,
            )


def test_show_says_how_far_each_copy_has_come(loss):
    assert loss.states == ["current", "behind", "none"]


def test_a_sandbox_comes_back_whole(loss):
    assert "Backup: " in loss.whole.call("status").text
    first = loss.whole.python("int(data.sum())")
    assert ok(first) == "4999950000"
    assert "restored from a backup" in first.text
    assert "from step 3" in first.text
    assert "No later step" in first.text
    assert loss.whole.bash(DESCRIBE_FILES).output == loss.files
    assert "cannot access '/etc/issue'" in loss.files
    assert "loaded" in loss.whole.call("status", step=1).text


def test_planted_links_are_copied_as_links(loss):
    for name in loss.place.archives(loss.whole.id).values():
        archive = loss.place.folder / name
        loss.place.s3.rclone("copyto", loss.place.remote(f"archives/{name}"), archive)
        assert b"the host's own" not in subprocess.check_output(["zstd", "-dc", archive])
    assert [path.name for path in loss.outside.iterdir()] == ["secret"]


def test_later_steps_are_named_as_lost_and_keep_their_numbers(loss):
    first = loss.behind.python(f"x, open('/runs/outputs-{loss.ended.id}/last.txt').read()")
    assert ok(first) == r"(1, 'kept\n')"
    assert "from step 1" in first.text
    assert "Steps 2 to 3 are lost" in first.text
    assert first.meta["step"] == 4
    assert "lost with the server's volume" in loss.behind.call("status", step=3).text
    assert "HANDOFF.md" in loss.behind.call("export").output


def test_a_sandbox_without_a_copy_is_lost_and_not_unknown(loss):
    refused = loss.uncopied.python("x")
    assert refused.is_error
    assert "was lost with the server's volume before it had a backup" in refused.text
    assert "If it was made at about 20" in loss.new.cli("show", "sb-typo", check=False).stderr


def test_an_ended_sandbox_keeps_its_outputs_and_its_grace(loss):
    assert "was ended" in loss.ended.python("1").text
    loss.new.cli("cp", f"{loss.ended.id}:/outputs", loss.new.folder / "fetched")
    assert (loss.new.folder / "fetched/last.txt").read_text() == "kept\n"
    assert (loss.new.folder / "fetched/HANDOFF.md").exists()
    assert loss.new.json("restore", loss.ended.id)["state"] == "hibernated"


def test_tokens_grants_and_memories_come_back(loss):
    assert [grant["account"] for grant in loss.new.json("runs", "grants")] == ["ana"]
    assert not loss.site.client(loss.token).call("status").is_error
    assert "blue freezer" in loss.new.client().call("recall", query="plates").text


def test_the_daemon_that_was_replaced_runs_nothing_and_leaves_the_bucket_alone(loss):
    with contextlib.closing(Site(loss.old)) as site:
        wait_until(lambda: site.request("GET", "/readyz").status == 503)
        refused = loss.old.client().sandbox(loss.behind.id).python("x")
        assert "Another server has taken over" in refused.text
        assert "taken over" in loss.old.cli("backup", check=False).stdout
        wait_until(lambda: not any((loss.old.state / "containers").iterdir()))
    with loss.place.refusing():
        assert "has taken over" in loss.old.cli("show", loss.behind.id, check=False).stderr
    loss.new.cli("backup")
    assert "000001-" not in loss.place.s3.rclone(
        "lsf", "--include=*.zst", loss.place.remote("catalog/")
    )


def test_a_place_that_is_held_is_not_taken(loss):
    loss.new.cli("backup")
    second = loss.place.server()
    assert "another daemon holds" in second.cli("ls", check=False).stderr
    second.configure("")
    second.cli("stop")
    assert not (second.state / "records/records.db").exists()

    second.cli("ls")
    second.cli("stop")
    second.configure(loss.place.table())
    assert "copies of another state folder" in second.cli("backup", check=False).stdout


def test_a_bucket_that_is_down_is_reported_and_blocks_nothing(loss):
    box = loss.new.client().sandbox()

    def metrics():
        return loss.site.request("GET", "/metrics", token=loss.token).body.decode()

    with loss.place.refusing():
        ok(box.python("x = 1"))
        loss.new.cli("hibernate", box.id)
        failed = loss.new.cli("backup", check=False)
        assert (failed.returncode, "refuses its keys" in failed.stdout) == (1, True)
        assert "sandkeep_backup_up 0" in metrics()
        assert "sandkeep_backup_due 1" in metrics()
        assert "refuses its keys" in loss.new.cli("doctor", check=False).stdout
        assert "no backup: " in (loss.new.state / "daemon.log").read_text()
        assert loss.site.request("GET", "/readyz").status == 200
    wait_until(lambda: backup_of(loss.new, box)["state"] == "current")
    assert "sandkeep_backup_up 1" in metrics()


def test_an_unreachable_bucket_at_the_first_start_is_no_empty_one(place):
    server = place.server(endpoint=f"http://127.0.0.1:{free_ports(1)[0]}")
    refused = server.client().call("status", sandbox_id="sb-abcdefgh")
    assert "cannot be restored yet" in refused.text
    assert "connection refused" in refused.text
    assert not (server.state / "records/records.db").exists()


def test_only_changes_are_copied_and_what_is_deleted_goes(place):
    server = place.server('grace = "1ms"\noutputs_retention = "1ms"')
    box = server.client().sandbox()
    ok(box.python("x = 1; open('/outputs/a', 'w').close()"))
    put_away(server, box)
    first = place.archives(box.id)
    assert set(first) == {"files", "history", "outputs", "snapshot"}
    everything = place.s3.rclone("lsf", "-R", place.remote())
    server.cli("backup")
    assert place.s3.rclone("lsf", "-R", place.remote()) == everything

    ok(box.call("write_file", path="/outputs/b", content="b"))
    put_away(server, box)
    second = place.archives(box.id)
    assert second["snapshot"] == first["snapshot"]
    assert second["outputs"] != first["outputs"]

    place.s3.rclone("deletefile", place.remote(f"archives/{second['snapshot']}"))
    server.kill_daemon()
    server.cli("backup")
    third = place.archives(box.id)
    assert {part for part in second if third[part] != second[part]} == {"snapshot"}

    server.cli("end", box.id)
    wait_until(lambda: not (server.state / "outputs" / box.id).exists())
    server.cli("backup")
    assert place.archives(box.id) == {}


@pytest.mark.slow
def test_a_copy_that_is_cut_short_leaves_the_one_before(place):
    old = place.server(lease="2s")
    box = old.client().sandbox()
    ok(box.bash("echo 1 | tee n /outputs/n"))
    put_away(old, box)
    with place.holding_uploads() as wait_for_upload:
        ok(box.bash("echo 2 | tee n /outputs/n"))
        old.cli("hibernate", box.id)
        wait_for_upload()
        ok(box.bash("echo 3 | tee n /outputs/n"))
    old.cli("backup")
    assert backup_of(old, box)["step"] == 1

    (place.folder / "held").unlink()
    with place.holding_uploads() as wait_for_upload:
        old.cli("hibernate", box.id)
        wait_for_upload()
        old.kill_daemon()
    new = once_started(place.server())
    assert ok(new.client().sandbox(box.id).bash("cat n /outputs/n | xargs")) == "1 1"


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    ['hibernate_after = "1s"', pytest.param("exact_hibernation = true", marks=needs_criu)],
    ids=["frozen", "checkpointed"],
)
def test_processes_are_not_copied_and_their_loss_is_named(place, config):
    old = place.server(config, lease="2s")
    box = old.client().sandbox()
    ok(box.python(MIXED_STATE))
    if "exact" in config:
        assert old.json("hibernate", box.id)["way"] == "exact"
    else:
        assert wait_until_asleep(box) == "frozen"
    old.cli("backup")
    old.kill_daemon()
    first = once_started(place.server()).client().sandbox(box.id).python('b["same"] is a')
    assert ok(first) == "True"
    assert "numbers" in lost(first)


def test_a_stopping_server_hibernates_and_copies_everything(place):
    old = place.server()
    site = Site(old, options=["--on-stop", "hibernate", "--drain", "5s"])
    quick, endless = (site.client().sandbox() for _ in range(2))
    wait = "import os, time\nx = 1; open('/outputs/at', 'w').close()\n"
    wait += "while not os.path.exists('/outputs/go'): time.sleep(0.02)\nx = 2"
    calls = [box.start("run_script", code=wait) for box in (quick, endless)]
    for box in (quick, endless):
        box.wait_for_file("/outputs/at")
    site.process.terminate()
    wait_until(lambda: site.request("GET", "/readyz").status == 503)
    (old.state / "outputs" / quick.id / "go").touch()
    assert [call.result().status for call in calls] == ["ok", "interrupted"]
    assert site.close() == 0
    assert not any((old.state / "containers").iterdir())

    client = place.server().client()  # At once, though the lease is an hour.
    assert [ok(client.sandbox(box.id).python("x")) for box in (quick, endless)] == ["2", "1"]


@pytest.mark.slow
def test_a_sandbox_whose_archive_is_missing_is_never_empty(place):
    old = place.server()
    box = old.client().sandbox()
    ok(box.bash("echo 1 > n"))
    old.cli("stop")
    archives = place.archives(box.id)
    moved = place.remote(f"archives/{archives['files']}"), place.folder / "aside"
    place.s3.rclone("moveto", *moved)

    new = place.server()
    box = new.client().sandbox(box.id)
    assert "missing or damaged" in box.bash("cat n").text
    assert new.json("ls")[0]["steps"] == 1
    new.cli("stop")
    new.configure("")
    assert "without [backup]" in box.bash("cat n").text
    new.cli("stop")
    new.configure(place.table())
    place.s3.rclone("moveto", *reversed(moved))
    wait_until(lambda: new.json("backup")["to_fetch"] == 0)
    assert place.archives(box.id) == archives
    assert ok(box.bash("cat n")) == "1"


@pytest.mark.slow
@pytest.mark.parametrize("images", [True, False])
def test_a_sandbox_runs_on_its_own_image_or_not_at_all(place, images):
    old = place.server(images=images)
    box = old.client().sandbox()
    ok(box.python("import pandas; frame = pandas.DataFrame({'a': [1, 2]})"))
    build = old.json("show", box.id)["image"]
    old.cli("stop")
    first = place.server('images_dir = "images"').client().sandbox(box.id).python("len(frame)")
    if images:
        assert ok(first) == "2"
    else:
        assert first.is_error
        assert build in first.text


@pytest.mark.slow
def test_a_clone_of_the_state_folder_gives_way(place):
    original, clone = place.server(), place.server()
    original.cli("ls")
    original.cli("stop")
    shutil.copytree(original.state / "records", clone.state / "records")
    original.cli("backup")
    assert "taken over" in clone.cli("backup", check=False).stdout
    original.cli("backup")


@pytest.mark.slow
def test_a_tree_that_could_not_be_unpacked_is_reported_and_holds_up_no_other(place):
    server = place.server()
    deep, plain = (server.client().sandbox() for _ in range(2))
    ok(deep.bash("for i in $(seq 30); do d=$(printf %0200d 0); mkdir $d; cd $d; done"))
    ok(plain.bash("true"))
    for box in (deep, plain):
        server.cli("hibernate", box.id)
    failed = server.cli("backup", check=False)
    assert f"{deep.id} cannot be copied: it has a path of over 4000 bytes" in failed.stdout
    assert backup_of(server, plain)["state"] == "current"


@pytest.mark.parametrize(
    ("changes", "problem"),
    [({"url": "lab"}, "must be s3://"), ({"lease": "1s"}, "at least twice the interval")],
)
def test_bad_settings_are_refused(place, changes, problem):
    assert problem in place.server(**changes).cli("ls", check=False).stderr
