"""Links, pipes, sockets, holes and deep trees in a sandbox mislead no reader on the host."""

import pytest
from canary import CONTENT, canary_folder
from harness import ProtocolError, wait_until

CONFIG = '[profiles.narrow]\ndisk_limit = "8MiB"'
PLACES = ["/outputs", "/workspace", "/var/log/sandkeep", "/.sandkeep/drafts"]
PLANT = """
import os, stat
for place in {places}:
    os.makedirs(place, exist_ok=True)
    os.chdir(place)
    open("plain", "w").write("plain")
    os.symlink("{canary}/file", "link")
    os.symlink("{canary}", "folder")
    os.symlink("../" * 20 + "{canary}", "up")
    os.symlink("loop", "loop")
    os.mkfifo("pipe")
    os.mknod("socket", stat.S_IFSOCK | 0o777)
    os.mkdir("closed", 0)
    for _ in range({depth}):
        os.mkdir("deep"); os.chdir("deep")
    os.symlink("{canary}", "folder")
os.chdir("/workspace")
"""
SWAP = """
import ctypes, os, threading, time
os.mkdir("/outputs/real"); open("/outputs/real/file", "w").write("plain")
def swap(exchange=ctypes.CDLL(None).renameat2):
    while not os.path.exists("/tmp/enough"):
        exchange(0, b"/outputs/real", 0, b"/outputs/folder", 2)
        time.sleep(0.0002)
threading.Thread(target=swap).start()
"""
TRAPS = ["link", "folder/file", "up/file", "loop", "pipe", "socket"]


@pytest.fixture
def canary(tmp_path):
    with canary_folder(tmp_path / "canary") as folder:
        yield folder


def planted(client, canary, depth=3, places=PLACES):
    box = client.sandbox()
    assert box.python(PLANT.format(places=places, canary=canary, depth=depth)).status == "ok"
    return box


def explore(site, box, endpoint, path):
    target = f"/api/sandboxes/{box.id}/{endpoint}?path={path}"
    return site.request("GET", target, token=site.first_token)


def read_resource(box, path):
    try:
        reply = box.client.request("resources/read", uri=f"sandkeep://outputs/{box.id}/{path}")
    except ProtocolError as error:
        return error.message
    return reply["contents"][0]["text"]


def download(site, box, path):
    shared = box.call("share_file", path=f"/outputs/{path}")
    return shared.text if shared.is_error else site.request("GET", shared.meta["url"]).body.decode()


def test_no_reader_of_outputs_is_misled(server, site, client, canary, tmp_path):
    box = planted(client, canary)
    for trap in "link", "folder/file", "folder/new", "pipe":
        url = box.call("share_file", path=f"/outputs/{trap}", upload=True).meta["url"]
        assert site.request("PUT", url, b"spoilt").status >= 400
    for _ in "live", "ended":
        assert read_resource(box, "plain") == download(site, box, "plain") == "plain"
        listed = [each["uri"] for each in client.request("resources/list")["resources"]]
        assert f"sandkeep://outputs/{box.id}/plain" in listed
        for trap in TRAPS:
            assert f"sandkeep://outputs/{box.id}/{trap}" not in listed
            assert read_resource(box, trap) == "Resource not found"
            assert box.call("share_file", path=f"/outputs/{trap}").is_error
            assert explore(site, box, "file", trap).status in (400, 404)
            assert server.cli("cp", f"{box.id}:/outputs/{trap}", tmp_path, check=False).returncode
            assert client.call("new_sandbox", rebuild_from=f"{box.id}:/outputs/{trap}").is_error
        assert "entries" not in explore(site, box, "outputs", "folder").json()
        box.call("end_sandbox")
    assert "6 link" in server.cli("export", box.id, "--to", tmp_path / "copy").stderr
    assert not any(path.is_symlink() or path.is_fifo() for path in (tmp_path / "copy").rglob("*"))


def test_an_export_follows_no_link_to_what_it_copies_or_writes(site, client, canary):
    box = client.sandbox()
    log = box.bash("seq 5000").meta["output_path"]
    for path in "/outputs/large", "/workspace/large":
        box.call("write_file", path=path, content="x" * 2**21)
    files = f"{log} /outputs/large /workspace/large /outputs/HANDOFF.md /outputs/analysis.ipynb"
    box.bash(f"for name in {files}; do ln -sf {canary}/file $name; done")
    box.bash(f"ln -s {canary} /outputs/sandkeep-export; mkfifo /outputs/pip-freeze-full.txt")
    assert "A rebuild will lack" in box.call("export").output


def test_forks_mounts_and_sleep_keep_them_as_they_are(server, client, canary):
    box = planted(client, canary, depth=250, places=["/outputs", "/workspace"])
    box.bash("truncate -s 8T /outputs/sparse")
    survey = (
        "cd {} && stat -c '%F %s' link pipe socket sparse && ! cat link folder/file up/file 2>&-"
    )
    expected = box.bash(survey.format("/outputs")).output
    fork = client.sandbox(fork_of=box.id)
    assert expected in fork.bash(survey.format("/outputs")).output
    assert (server.state / "outputs" / fork.id / "sparse").stat().st_blocks == 0
    fork.call("mount_run", run=f"outputs-{box.id}")
    assert fork.bash(survey.format(f"/runs/outputs-{box.id}")).output == expected
    server.cli("hibernate", box.id)
    assert expected in box.bash(survey.format("/outputs")).output
    assert 0 < wait_until(lambda: server.json("show", box.id)["usage"]["disk"]) < 2**25


def test_a_huge_sparse_file_is_never_read_whole(server, site, box, tmp_path):
    box.bash("truncate -s 8T /outputs/sparse")
    assert "over the limit" in read_resource(box, "sparse")
    url = box.call("share_file", path="/outputs/sparse").meta["url"]
    assert site.request("GET", url, headers={"Range": "bytes=-4"}).body == bytes(4)
    assert "Exported" in box.call("export").output
    assert "no room" in server.cli("cp", f"{box.id}:/outputs", tmp_path, check=False).stderr


def test_a_folder_that_is_swapped_for_a_link_leads_nowhere(server, site, client, canary, tmp_path):
    box = planted(client, canary)
    box.python(SWAP)
    seen = set()

    def read_both_ways():
        seen.add(read_resource(box, "real/file"))
        seen.add(download(site, box, "real/file"))
        seen.add(explore(site, box, "file", "real/file").body.decode())
        client.request("resources/list")
        return {"plain", "Resource not found"} <= seen

    for attempt in range(3):
        for _ in range(10):
            wait_until(read_both_ways)
        server.cli("export", box.id, "--to", tmp_path / f"copy-{attempt}", check=False)
        client.sandbox(fork_of=box.id)
    box.bash("touch /tmp/enough")
    assert not any(CONTENT in text for text in seen)


def test_ending_and_expiry_delete_very_deep_trees_and_nothing_else(make_server, canary):
    server = make_server(brief := 'grace = "1ms"\noutputs_retention = "1ms"\n')
    client = server.client()
    # Deeper than a path can name.
    box = planted(client, canary, depth=900, places=["/outputs", "/workspace"])
    assert "nest deeper than the limit" in client.call("new_sandbox", fork_of=box.id).text
    assert client.request("resources/list")["resources"]
    box.call("end_sandbox")
    server.configure(brief + 'retention = "1s"')
    code = PLANT.format(places=PLACES, canary=canary, depth=3)
    assert client.call("run_script", sandbox_id="new", code=code).status == "ok"
    folders = [server.state / name for name in ("sandboxes", "outputs", "trash")]
    wait_until(lambda: not any(any(folder.iterdir()) for folder in folders))


def test_a_cached_setup_layer_keeps_them_as_they_are(make_server, canary):
    plant = PLANT.format(places=["/workspace"], canary=canary, depth=3)
    server = make_server(f"[environments.default]\nsetup = '''python3 - <<END{plant}END'''")
    client = server.client()
    for cached in False, True:
        box = client.sandbox()
        assert box.bash("test -p pipe && ! cat link 2>&- && rm -r folder pipe deep").status == "ok"
        assert server.json("show", box.id)["setup"]["cached"] == cached


def test_files_beside_the_snapshots_count_against_the_disk_limit(server, client):
    box = client.sandbox(profile="narrow")
    box.python("large = b'x' * 2**24")
    wait_until(lambda: server.json("show", box.id)["saved_step"] == 1)
    stopped = box.bash(
        "for i in {1..600}; do head -c 1M /dev/zero >> /.sandkeep/drafts/big; sleep 0.02; done"
    )
    assert stopped.is_error
    assert "disk limit is 8 MiB" in stopped.text
    box.bash("rm /.sandkeep/drafts/big")
    wait_until(lambda: server.json("show", box.id)["usage"]["disk"] < 2**22)
