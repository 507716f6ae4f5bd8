"""`share_file`: links over HTTP, and files on the host without it."""

import contextlib
import hashlib
import json
import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE, REPOSITORY, peak_memory, wait_until
from serving import Site

MIB = 2**20
CONFIG = '[profiles.small]\ndisk_limit = "8MiB"'
# Over two of the pieces in which files travel.
DATA = random.Random(1).randbytes(9 * MIB + 5)
MAKE_DATA = f"import random; data = random.Random(1).randbytes({len(DATA)})"


@pytest.fixture(scope="module")
def box(site):
    sandbox = site.client(site.token("ana")).sandbox()
    write = "for folder in '/outputs', '/workspace': open(f'{folder}/data', 'wb').write(data)"
    assert not sandbox.python(f"{MAKE_DATA}\n{write}").is_error
    return sandbox


def share(box, path, **options):
    result = box.call("share_file", path=path, **options)
    assert result.meta["url"] in result.output
    assert "anyone who has it can use it" in result.text
    return result.meta["url"]


def digest_in(box, path):
    return box.bash(f"sha256sum < {path}").output.split()[0]


@pytest.mark.parametrize("path", ["/outputs/data", "data"])
def test_a_download_is_whole_or_the_range_asked_for(site, box, path):
    url = share(box, path)
    whole = site.request("GET", url)
    assert (whole.status, whole.body == DATA) == (200, True)
    assert site.request("HEAD", url).headers["Content-Length"] == str(len(DATA))
    edge = 4 * MIB
    for asked, expected in [
        (f"{edge - 3}-{edge + 2}", DATA[edge - 3 : edge + 3]),
        ("-7", DATA[-7:]),
        (f"{2 * edge}-", DATA[2 * edge :]),
    ]:
        headers = {"Range": f"bytes={asked}", "If-Range": whole.headers["ETag"]}
        part = site.request("GET", url, headers=headers)
        assert (part.status, part.body == expected) == (206, True)
    assert site.request("GET", url, headers={"Range": f"bytes={len(DATA)}-"}).status == 416


def test_a_file_that_changes_is_never_spliced(site, box):
    box.bash("truncate -s 200M changing")
    url = share(box, "changing")
    with contextlib.closing(site.connection()) as connection:
        connection.request("GET", url.removeprefix(site.url))
        response = connection.getresponse()
        box.bash("truncate -s 200M other; mv other changing")
        assert sum(map(len, iter(lambda: response.read(MIB), b""))) < 200 * MIB
    headers = {"Range": "bytes=5-", "If-Range": response.headers["ETag"]}
    assert site.request("HEAD", url, headers=headers).status == 200


@pytest.mark.parametrize("name", ["a.html", "a.svg", "a.js", 'é "x";\r\nA: b %41?#.csv'])
def test_a_download_is_inert_whatever_its_name(site, box, name):
    box.call("write_file", path=f"/outputs/{name}", content="<script>alert(1)</script>")
    reply = site.request("GET", share(box, f"/outputs/{name}"))
    assert (reply.body, reply.headers["A"]) == (b"<script>alert(1)</script>", None)
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in reply.headers["Content-Security-Policy"]
    disposition = r'attachment; filename="[\w.]+"; filename\*=UTF-8\'\'[\w.%]+'
    assert re.fullmatch(disposition, reply.headers["Content-Disposition"])


def test_a_symbolic_link_leads_only_within_the_sandbox(server, site, box):
    box.bash("echo inside > /etc/note; echo plain > /outputs/swapped")
    url = share(box, "/outputs/swapped")
    box.bash(f"ln -sf {server.config} /outputs/swapped")
    assert site.request("GET", url).status == 404
    box.bash("ln -sf /etc/note /outputs/swapped")
    assert site.request("GET", url).body == b"inside\n"


def test_what_cannot_be_shared_is_named(site, box):
    box.bash("mkfifo /outputs/pipe; touch empty")
    for path, reason in [
        ("absent", "No such file"),
        ("/outputs/absent", "no file /outputs/absent"),
        ("/outputs", "is a folder"),
        ("/outputs/pipe", "only files"),
        ("a\0b", "no NUL"),
    ]:
        result = box.call("share_file", path=path)
        assert (result.is_error, reason in result.text) == (True, True), result
    empty = site.request("GET", share(box, "empty"))
    assert (empty.status, empty.body) == (200, b"")


def test_a_link_is_good_for_nothing_else(site, box):
    url, upload = share(box, "/outputs/data"), share(box, "/outputs/data", upload=True)
    sandbox_id, expiry, signature = url.split("/")[4].split(".")
    for altered in [
        url.replace("/outputs/", "/workspace/"),
        url.replace(sandbox_id, box.client.sandbox().id),
        url.replace(expiry, str(int(expiry) + 1)),
        url.replace(signature, signature[::-1]),
        url.replace(signature, ""),
        upload.replace("/uploads/", "/files/"),
    ]:
        assert site.request("GET", altered).status == 404, altered
    assert site.request("PUT", url, b"x").status == 405
    assert site.request("PUT", url.replace("/files/", "/uploads/"), b"x").status == 404


def test_a_link_expires(server, site, box):
    server.configure(f'link_lifetime = "300ms"\n{CONFIG}')
    download, upload = share(box, "data"), share(box, "late", upload=True)
    server.configure(CONFIG)
    for url in download, upload:
        wait_until(lambda url=url: site.request("HEAD", url).status == 410)
    assert site.request("PUT", upload, b"x").status == 410
    assert not box.exists("late")


def test_links_outlive_the_daemon_and_the_sandbox_but_not_the_account(make_server):
    server = make_server('public_url = "https://lab.example"')
    with contextlib.closing(Site(server)) as site:
        box = site.client(site.token("ana")).sandbox()
        box.bash("echo out > /outputs/a; echo work > b")
        output, work = share(box, "/outputs/a"), share(box, "b")
        spent, unspent = share(box, "c", upload=True), share(box, "d", upload=True)
        assert output.startswith("https://lab.example/files/")
        assert site.request("PUT", spent, b"x").status == 201
        server.cli("stop")
    with contextlib.closing(Site(server)) as site:
        box = site.client(site.token("ana")).sandbox(box.id)
        assert site.request("GET", output).body == b"out\n"
        assert box.call("status").meta["state"] == "hibernated"
        assert site.request("GET", work).body == b"work\n"
        assert [site.request("PUT", url, b"y").status for url in (spent, unspent)] == [410, 201]
        box.call("end_sandbox")
        assert site.request("GET", work).status == 404
        for url in output, share(box, "/outputs/a"):
            assert site.request("GET", url).body == b"out\n"
        for verb in "remove", "restore":
            server.cli("account", verb, "ana")
            assert site.request("GET", output).status == 404


def test_curl_uploads_once(site, box, tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    url = share(box, "new folder/in.bin", upload=True)
    curl = ["curl", "-s", "--noproxy", "*", "-T", tmp_path / "data", url]
    assert site.request("POST", url, b"x", headers={"Content-Type": "multipart/x"}).status == 400
    first, second = (json.loads(subprocess.check_output(curl)) for _ in range(2))
    assert first == {"path": "/workspace/new folder/in.bin", "bytes": len(DATA)}
    assert "been used" in second["error"]
    assert digest_in(box, "'new folder/in.bin'") == hashlib.sha256(DATA).hexdigest()


def test_a_browser_uploads(box, tmp_path):
    (tmp_path / "chosen.csv").write_text("a,b\n")
    url = share(box, "<b>é.csv", upload=True)
    program = REPOSITORY / "test/typescript/upload.mjs"
    shown = subprocess.check_output(["node", program, url, tmp_path / "chosen.csv"], text=True)
    assert "/workspace/<b>é.csv" in shown
    assert "Uploaded." in shown
    assert box.bash("cat '<b>é.csv'").output == "a,b"


def test_a_broken_upload_leaves_nothing_and_can_be_repeated(site, box):
    def drafts():
        return box.bash("find /.sandkeep -maxdepth 1 -name '.sandkeep-*'").output

    box.bash("mkdir broken; echo old > broken/file")
    url = share(box, "broken/file", upload=True)
    with contextlib.closing(site.connection()) as connection:
        length = {"Content-Length": str(len(DATA))}
        connection.request("PUT", url.removeprefix(site.url), DATA[: 3 * MIB], length)
        wait_until(drafts)
        assert site.request("PUT", url, b"meanwhile").status == 410
    wait_until(lambda: site.request("HEAD", url).status == 200)
    assert box.bash("ls -A broken; cat broken/file").output == "file\nold"
    assert not drafts()
    assert site.request("PUT", url, iter([b"in ", b"chunks"])).status == 201
    assert box.bash("cat broken/file").output == "in chunks"


@pytest.mark.parametrize(
    "fields",
    ["Content-Range: bytes 4-7/8\r\nContent-Length: 4\r\n", ""],
    ids=["resumed", "no length"],
)
def test_what_may_not_be_the_whole_file_is_not_stored(site, box, fields):
    box.bash("echo old > kept")
    url = share(box, "kept", upload=True)
    with site.socket() as connection:
        head = f"PUT {url.removeprefix(site.url)} HTTP/1.1\r\nHost: localhost\r\n{fields}\r\n"
        connection.sendall(f"{head}tail".encode())
        assert connection.recv(1024).startswith(b"HTTP/1.1 400")
    assert box.bash("cat kept").output == "old"
    assert site.request("PUT", url, b"").json()["bytes"] == 0


def test_an_upload_stays_within_the_disk_limit(site, tmp_path):
    box = site.client().sandbox(profile="small")
    url = share(box, "big", upload=True)
    (tmp_path / "data").write_bytes(DATA)
    for framing in "Expect: 100-continue", "Transfer-Encoding: chunked":
        curl = ["curl", "-s", "--noproxy", "*", "-H", framing, "-T", tmp_path / "data", url]
        assert re.search(b"over the limit|no room", subprocess.check_output(curl))
    assert box.bash("ls -A").output == ""
    assert site.request("PUT", url, DATA[: 5 * MIB]).status == 201


@pytest.mark.parametrize("size", [256 * MIB, pytest.param(5120 * MIB, marks=pytest.mark.slow)])
@pytest.mark.parametrize("path", ["/outputs/sparse", "sparse"])
def test_a_large_download_leaves_memory_flat(server, site, box, path, size):
    box.bash(f"rm -f {path}; truncate -s {size - 3} {path}; printf end >> {path}")
    url = share(box, path)
    Path(f"/proc/{server.daemon_pid()}/clear_refs").write_text("5")  # Resets the peak.
    before, count, last = peak_memory(server.daemon_pid()), 0, b""
    with contextlib.closing(site.connection()) as connection:
        connection.request("GET", url.removeprefix(site.url))
        response = connection.getresponse()
        while piece := response.read(MIB):
            count, last = count + len(piece), piece
    growth = peak_memory(server.daemon_pid()) - before
    print(f"the daemon's peak grew by {growth / MIB:.1f} MiB")
    assert (count, last[-3:]) == (size, b"end")
    assert growth < 48 * MIB


def test_without_http_the_commands_work(make_server, tmp_path):
    server = make_server()
    box = server.client().sandbox()
    # An ssh that stays on this machine, where its server would run SFTP or the command.
    laptop, home = tmp_path / "laptop", tmp_path / "home"
    laptop.mkdir()
    home.mkdir()
    (tmp_path / "ssh").write_text(f'#!/bin/bash\ncd {home} && exec sh -c "${{@: -1}}"\n')
    (tmp_path / "ssh").chmod(0o755)

    def run_from_laptop(result):
        line = re.search("^scp .*", result.output, re.MULTILINE)[0]
        line = line.replace("scp ", f"scp -O -S {tmp_path}/ssh ", 1)
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        subprocess.run(["sh", "-c", line], cwd=laptop, env=env, check=True, timeout=PATIENCE)

    box.bash("echo out > /outputs/a.csv; echo work > '$(b) é.csv'")
    results = [box.call("share_file", path=path) for path in ("/outputs/a.csv", "$(b) é.csv")]
    box.bash(f"ln -sf {server.config} /outputs/a.csv")
    for result in results:
        assert "url" not in result.meta
        run_from_laptop(result)
    assert sorted(file.read_text() for file in laptop.iterdir()) == ["out\n", "work\n"]
    assert box.call("share_file", path="/outputs/a.csv").is_error

    (laptop / "FILE").write_text("sent")
    run_from_laptop(box.call("share_file", path="it's $here", upload=True))
    assert box.call("read_file", path="it's $here").output == "sent"
    assert not list(home.iterdir())

    server.configure('link_lifetime = "2s"')
    place = Path(re.search("at:\n(.*)", box.call("share_file", path="$(b) é.csv").output)[1])
    server.kill_daemon()
    server.cli("ls")
    wait_until(lambda: not place.parent.exists())
