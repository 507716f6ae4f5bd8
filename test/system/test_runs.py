"""mount_run, and the folders that it may and may not mount."""

import os
import tempfile
from pathlib import Path

import pytest
from keeping import needs_runc


@pytest.fixture(scope="module")
def runs(server):
    folder = server.folder / "runs"
    for name in ("runs/first", "runs/run é 2", "runs/.hidden", "beside", "theirs/private"):
        (server.folder / name).mkdir(parents=True)
        (server.folder / name / "data.txt").write_text(name)
    (folder / "link-out").symlink_to(server.folder / "beside")
    (folder / "link-in").symlink_to("first")
    (folder / "first/link-out").symlink_to(server.folder / "beside/data.txt")
    (folder / "file").touch()
    server.configure('[[runs]]\npath = "runs"\n[[runs]]\npath = "theirs"\naccounts = ["ana"]')
    return folder


pytestmark = pytest.mark.usefixtures("runs")


def test_the_list_has_only_this_accounts_runs(client):
    names = set(client.call("mount_run", sandbox_id="new").text.splitlines())
    assert names >= {"first", "run é 2", "link-in"}
    assert not names & {".hidden", "link-out", "file", "private"}


def test_a_run_appears_in_place_in_the_live_sandbox(box, runs):
    box.python("import os; kept = 11; pid = os.getpid()")
    text = box.call("mount_run", run="run é 2").output
    assert "/runs/run é 2" in text
    assert "data.txt" in text
    (runs / "run é 2/later.txt").write_text("written later")
    code = "print(kept, pid == os.getpid(), open('/runs/run é 2/later.txt').read())"
    assert box.python(code).output == "11 True written later"
    assert "/runs/run é 2" in box.call("status").text


def test_a_withdrawn_run_does_not_come_back_on_waking(make_server, runs):
    server = make_server(f'[[runs]]\npath = "{runs}"')
    box = server.client().sandbox()
    assert not box.call("mount_run", run="first").is_error
    server.cli("hibernate", box.id)
    server.configure(f'[[runs]]\npath = "{runs}"\naccounts = ["ana"]')
    woken = box.bash("cat /runs/first/data.txt")
    assert woken.is_error
    assert "no longer offers" in woken.text


@needs_runc("a run is not listed in /proc/mounts")
def test_mounting_again_is_harmless(shared_box):
    for name in ("first", "first", "/runs/first/"):
        assert "data.txt" in shared_box.call("mount_run", run=name).output
    assert shared_box.bash("grep -c ' /runs/first ' /proc/mounts").output == "1"


def test_a_run_is_read_only(shared_box, runs):
    shared_box.call("mount_run", run="first")
    assert shared_box.call("write_file", path="/runs/first/data.txt", content="x").is_error
    for change in ("echo x > data.txt", "touch new", "rm data.txt", "chmod 777 ."):
        assert "Read-only" in shared_box.bash(f"cd /runs/first; {change}").text
    assert shared_box.bash("mount -o remount,rw,bind /runs/first").is_error
    assert sorted(os.listdir(runs / "first")) == ["data.txt", "link-out"]
    assert (runs / "first/data.txt").read_text() == "runs/first"


def test_a_mount_shows_nothing_else_and_to_no_other_sandbox(shared_box, box):
    shared_box.call("mount_run", run="first")
    assert not shared_box.exists("/runs/first/link-out")
    assert not shared_box.exists("/runs/first/../.hidden")
    assert box.bash("ls -A /runs").output == ""


@pytest.mark.parametrize(
    "name",
    [
        *("..", ".", "../beside", "first/../../beside", "/runs/../beside", "/", "{beside}"),
        *("first\0", ".hidden", "link-out", "file", "private", "absent", "x" * 300),
    ],
    ids=lambda name: repr(name[:20]),
)
def test_what_is_not_a_run_is_refused(server, shared_box, name):
    before = shared_box.bash("ls -A /runs").output
    result = shared_box.call("mount_run", run=name.format(beside=server.folder / "beside"))
    assert result.is_error
    assert "mount_run without `run`" in result.text
    assert shared_box.bash("ls -A /runs").output == before


@pytest.mark.parametrize("owner", [os.geteuid(), 4321], ids=["the daemon's", "another user's"])
def test_a_run_that_only_its_owner_may_read(shared_box, runs, owner):
    if os.geteuid() not in (0, owner):
        pytest.skip("only root can make another user's files")
    run = runs / f"closed-{owner}"
    run.mkdir(mode=0o700)
    (run / "data.txt").touch(mode=0o600)
    (run / "data.txt").write_text("for the owner")
    for path in (run, run / "data.txt"):
        os.chown(path, owner, -1)
    shared_box.call("mount_run", run=run.name)
    assert shared_box.bash(f"cat /runs/{run.name}/data.txt").output == "for the owner"


INSTRUMENT = "Cytoprofiling/Instrument"


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            "RunParameters.json RunManifest.csv AvitiRunStats.json BaseCalls/a RunUploaded.json",
            ["sequencing run (base calls, not yet FASTQ).\n", "- AvitiRunStats.json:"],
        ),
        ("RunParameters.json BaseCalls/a", ["sequencing run", "may be incomplete"]),
        ("RunStats.json Metrics.csv Samples/a/a_R1.fastq.gz", ["Bases2Fastq", "- Metrics.csv:"]),
        (
            f"RunParameters.json RunManifest.csv Panel.json {INSTRUMENT}/RawCellStats.parquet "
            f"{INSTRUMENT}/SpatialData/R7.zarr.zip",
            [
                "a cytoprofiling run",
                f"- {INSTRUMENT}/RawCellStats.parquet: a row per cell",
                f"- {INSTRUMENT}/SpatialData/R7.zarr.zip:",
            ],
        ),
        ("RawCellStats.parquet RunStats.json", ["Cells2Stats output", "- RunStats.json:"]),
        ("RunStats.json", ["statistics, without its data"]),
        ("HANDOFF.md analysis.ipynb", ["an exported analysis"]),
        ("Metrics.csv Panel.json deep/RunStats.json", []),
    ],
)
def test_the_reply_says_what_kind_of_run_it_is(shared_box, runs, files, said):
    run = Path(tempfile.mkdtemp(prefix="it's $(a) ", dir=runs))
    for name in files.split():
        (run / name).parent.mkdir(parents=True, exist_ok=True)
        (run / name).touch()
    text = shared_box.call("mount_run", run=run.name).output
    assert ("This is" in text) == bool(said)
    assert [part for part in said if part not in text] == []
