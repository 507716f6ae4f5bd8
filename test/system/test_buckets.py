"""Runs in an S3 bucket, against a real server."""

import contextlib
import hashlib
import os
import random
import signal
import socket
from pathlib import Path

import pytest
from harness import wait_until
from s3_server import KEY_ID, SECRET, S3Server, free_ports

TABLE = random.Random(7).randbytes(3 * 2**20)
FUSE = os.access("/dev/fuse", os.R_OK | os.W_OK)
needs_fuse = pytest.mark.skipif(not FUSE, reason="this user cannot open /dev/fuse")
pytestmark = pytest.mark.skipif(
    "SANDKEEP_S3_TOOLS" not in os.environ, reason="SANDKEEP_S3_TOOLS names no S3 server"
)


@pytest.fixture(scope="module")
def s3(server):
    files = server.folder / "uploads"
    for run in ("first", "run é 2", "fleeting", "fleeting-too", "twin", ".hidden"):
        (files / run / "deep").mkdir(parents=True)
        (files / run / "deep/name.txt").write_text(run)
    (files / "first/RawCellStats.parquet").write_bytes(TABLE)
    (server.folder / "local/twin").mkdir(parents=True)
    with contextlib.closing(S3Server(server.folder / "s3")) as running:
        running.rclone("copy", files, ":s3:lab/runs")
        yield running


@pytest.fixture(autouse=True)
def configure(server, s3):
    def with_settings(settings=""):
        server.configure(f'{settings}\n{s3.entry("s3://lab/runs")}\n[[runs]]\npath = "local"')

    with_settings()
    return with_settings


def mounters(s3):
    """The processes that serve a mount from this server."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            mounts = b"\0mount\0" in (process / "cmdline").read_bytes()
            if mounts and f"={s3.endpoint}\0".encode() in (process / "environ").read_bytes():
                found.append(int(process.name))
    return found


def mount(box, run):
    assert "deep/" in box.call("mount_run", run=run).output


def read_name(box, run):
    return box.bash(f"cat '/runs/{run}/deep/name.txt'; echo").output.partition("\n")[0]


def test_the_list_has_this_accounts_folders_and_buckets(server, s3, box, configure):
    configure(s3.entry("s3://lab/runs/first") + 'accounts = ["ana"]')
    names = box.call("mount_run").output.splitlines()[1:]
    assert {"first", "run é 2", "twin", "twin@2"} <= set(names)
    assert not {".hidden", "deep"} & set(names)
    assert box.call("mount_run", run="deep").is_error
    source = f"s3://lab/runs/twin at {s3.endpoint}"
    assert {"name": "twin@2", "path": source} in server.json("runs", "ls")


@needs_fuse
def test_a_run_is_read_in_place_and_its_keys_stay_outside(server, s3, box):
    assert "This is Cells2Stats output" in box.call("mount_run", run="first").output
    code = """
import hashlib
table = open('/runs/first/RawCellStats.parquet', 'rb')
table.seek(2_500_000)
print(table.read(8).hex(), table.seek(0), hashlib.sha256(table.read()).hexdigest())"""
    expected = f"{TABLE[2_500_000:2_500_008].hex()} 0 {hashlib.sha256(TABLE).hexdigest()}"
    assert box.python(code).output == expected
    assert "Read-only" in box.bash("touch /runs/first/new").text

    [mounter] = mounters(s3)
    assert Path(f"/proc/{mounter}").stat().st_uid != 0
    assert " fuse bucket " not in Path(f"/proc/{server.daemon_pid()}/mountinfo").read_text()
    inside = box.bash("env; cat /proc/mounts /proc/*/cmdline | tr '\\0' ' '").text
    assert "/runs/first fuse ro," in inside
    assert KEY_ID not in inside
    assert SECRET not in inside
    server.cli("end", box.id)
    assert mounters(s3) == []
    stored = b"".join(file.read_bytes() for file in server.state.iterdir() if file.is_file())
    assert KEY_ID.encode() not in stored
    assert SECRET.encode() not in stored


@needs_fuse
def test_a_sandbox_mounts_at_most_16_runs_from_buckets(server, s3, box):
    for number in range(17):
        (server.folder / f"many/{number}/deep").mkdir(parents=True)
        (server.folder / f"many/{number}/deep/name.txt").write_text("x")
    s3.rclone("copy", server.folder / "many", ":s3:lab/many")
    server.configure(s3.entry("s3://lab/many"))
    for number in range(16):
        mount(box, str(number))
    assert "at most 16" in box.call("mount_run", run="16").text
    assert len(mounters(s3)) == 16


@needs_fuse
def test_a_mount_outlives_its_mounter_and_the_daemon(server, s3, box):
    mount(box, "run é 2")
    [first] = mounters(s3)
    assert SECRET.encode() not in Path(f"/proc/{first}/cmdline").read_bytes()
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{first}").exists())
    after = box.bash("cat '/runs/run é 2/deep/name.txt'")
    assert after.output.startswith("run é 2")
    assert "mounted again" in after.text

    [second] = mounters(s3)
    server.kill_daemon()
    box = server.client().sandbox(box.id)
    assert read_name(box, "run é 2") == "run é 2"
    assert mounters(s3) == [second]

    server.kill_daemon()
    os.kill(second, signal.SIGKILL)
    wait_until(lambda: not mounters(s3))
    assert read_name(server.client().sandbox(box.id), "run é 2") == "run é 2"


@needs_fuse
@pytest.mark.parametrize(
    ("way", "vanishing"), [("snapshot", "fleeting"), ("exact", "fleeting-too")]
)
def test_mounts_come_back_after_sleep_and_one_that_vanished_is_named(
    server, s3, box, configure, way, vanishing
):
    if way == "exact":
        if os.geteuid() != 0:
            pytest.skip("exact hibernation needs root")
        configure("exact_hibernation = true")
    mount(box, "first")
    mount(box, vanishing)
    path = "'/runs/first/RawCellStats.parquet'"
    opener = f"open({path}, 'rb')" if way == "exact" else f"numpy.memmap({path}, mode='r')"
    reader = "table.read(4)" if way == "exact" else "bytes(table[:4])"
    assert box.python(f"import numpy; table = {opener}").output == ""
    assert server.json("hibernate", box.id)["way"] == way
    assert mounters(s3) == []
    s3.remove(f"lab/runs/{vanishing}")

    woken = box.python(f"print({reader}.hex())")
    assert woken.output.startswith(TABLE[:4].hex())
    assert f"/runs/{vanishing} is no longer mounted (s3://lab/runs/{vanishing} at" in woken.text
    assert not box.exists(f"/runs/{vanishing}")

    assert server.json("hibernate", box.id)["way"] == way
    assert read_name(box, "first") == "first"
    os.kill(*mounters(s3), signal.SIGKILL)
    wait_until(lambda: "mounted again" in box.bash("true").text)
    assert read_name(box, "first") == "first"


def test_each_failing_bucket_is_named_and_the_rest_work(server, s3, box, configure):
    wrong = server.folder / "wrong"
    wrong.write_text("not-the-secret")
    closed = f"http://127.0.0.1:{free_ports(1)[0]}"
    configure(
        s3.entry("s3://absent")
        + s3.entry("s3://lab/locked", secret=wrong)
        + s3.entry("s3://lab/keyless", secret=server.folder / "no-file")
        + s3.entry("s3://lab/closed", endpoint=closed)
    )
    text = box.call("mount_run").output
    assert "first" in text.splitlines()
    assert f"s3://absent at {s3.endpoint} cannot be read: there is no such bucket" in text
    assert f"s3://lab/locked at {s3.endpoint} cannot be read: the server refuses its keys" in text
    assert "no-file" in text
    assert f"s3://lab/closed at {closed} cannot be read: the server cannot be reached" in text
    assert "not-the-secret" not in text
    unknown = box.call("mount_run", run="unknown")
    assert unknown.is_error
    assert "s3://absent" in unknown.text
    assert not box.call("mount_run", run="twin").is_error


@pytest.mark.skipif(FUSE, reason="this user can open /dev/fuse")
def test_without_fuse_the_reply_and_doctor_say_so(server, box):
    refused = box.call("mount_run", run="first")
    assert refused.is_error
    assert "cannot open /dev/fuse" in refused.text
    assert "chmod 666 /dev/fuse" in server.cli("doctor", check=False).stdout


@pytest.mark.parametrize(
    ("entry", "blamed"),
    [
        ('url = "https://lab/runs"', "s3://BUCKET"),
        ('url = "s3://lab/../other"', "s3://BUCKET"),
        ('url = "s3://lab"\npath = "local"', "cannot be given with url"),
        ('url = "s3://lab"\nendpoint = "127.0.0.1:9"', "https://HOST"),
        ('url = "s3://lab"\naccess_key_id = "AKID"', "env ="),
        ('url = "s3://lab"\naccess_key_id = { env = "ID" }', "secret_access_key"),
    ],
)
def test_a_bad_entry_is_refused(server, entry, blamed):
    # Offered to another account, so that nothing is contacted even if it were accepted.
    server.configure(f'[[runs]]\naccounts = ["nobody-here"]\n{entry}')
    assert blamed in server.cli("runs", "ls", check=False).stderr


@pytest.mark.slow
def test_a_server_that_never_answers_is_named(s3, box, configure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(s3.entry("s3://lab/mute", endpoint=f"http://127.0.0.1:{silent.getsockname()[1]}"))
        text = box.call("mount_run").output
    assert "cannot be reached (timeout)" in text
    assert "first" in text.splitlines()


@needs_fuse
@pytest.mark.slow
@pytest.mark.parametrize("stopped", ["mounter", "server"])
def test_a_read_never_hangs_for_ever(s3, box, stopped):
    mount(box, "first")
    [victim] = mounters(s3) if stopped == "mounter" else [s3.process.pid]
    os.kill(victim, signal.SIGSTOP)
    try:
        step = box.bash("cat /runs/first/RawCellStats.parquet >/dev/null").meta["step"]
        assert box.wait_for_step(step).status == "error"
    finally:
        s3.process.send_signal(signal.SIGCONT)
    assert read_name(box, "first") == "first"
