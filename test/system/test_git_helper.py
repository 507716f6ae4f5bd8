"""The two halves of clone_repo, run directly: git-helper fetches, and adopt-clone checks out."""

import json
import os
import random
import subprocess
import tempfile
from pathlib import Path

import pytest
from git_server import GIT_ENVIRONMENT, GitServer, git

ADOPT_CLONE = Path(__file__).parents[2] / "src/guest/adopt-clone"
TOKEN = "t@st/1:x"
NOBODY = 65534
NOISE = {"noise.bin": random.Random(0).randbytes(200_000)}


class RefusedError(Exception):
    """A program failed, and said why on one line."""


def run(command, *, stdin="", environment=None):
    done = subprocess.run(
        command,
        input=stdin,
        env=GIT_ENVIRONMENT | (environment or {}),
        capture_output=True,
        text=True,
        timeout=20,
        check=False,
    )
    assert TOKEN not in done.stdout + done.stderr
    if done.returncode != 0:
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
        raise RefusedError(done.stderr)
    assert done.stderr == ""
    return done.stdout


def run_helper(stdin, environment=None):
    helper = Path(os.environ["SANDKEEP_BINARY"]).parent / "lib/sandkeep/git-helper"
    return json.loads(run([helper], stdin=stdin, environment=environment))


class Client:
    """Does what the daemon and the agent do, with `server` as the listed host."""

    def __init__(self, folder, server):
        self.folder = folder
        self.server = server
        self.checkout = folder / "workspace/demo"
        self.staging = None

    def fetch(self, url, *, environment=None, **fields):
        self.staging = Path(tempfile.mkdtemp(dir=self.folder))
        request = {"url": url, "directory": str(self.staging), "hosts": [self.server.host]}
        return run_helper(json.dumps(request | fields), environment)

    def adopt(self, url, result, depth=1):
        arguments = [self.staging, self.checkout, url, result["commit"], result["branch"]]
        return run([ADOPT_CLONE, *arguments, str(depth)]).strip()

    def clone(self, url, *, depth=1, **fields):
        report = self.adopt(url, self.fetch(url, depth=depth, **fields), depth)
        self.git("fsck", "--no-dangling", "--no-progress")
        return report

    def git(self, *arguments):
        return git(self.checkout, *arguments)

    def commit_locally(self):
        (self.checkout / "mine.txt").write_text("mine")
        self.git("add", "mine.txt")
        self.git("commit", "--quiet", "--message=Mine")
        return self.git("rev-parse", "HEAD")


def credential_for(server, token=TOKEN):
    return [{"host": server.host, "token": token}]


@pytest.fixture
def server(tmp_path):
    with GitServer(tmp_path) as started:
        yield started


@pytest.fixture
def tls_server(tmp_path):
    with GitServer(tmp_path, tls=True) as started:
        yield started


@pytest.fixture
def demo(server):
    return server.create("demo", commits=5)


@pytest.fixture
def client(tmp_path, server):
    return Client(tmp_path, server)


class TestFetch:
    def test_takes_one_commit_of_two_thousand(self, server, client):
        big = server.create("big", commits=2000)
        assert client.fetch(big.url) == {
            "commit": big.git("rev-parse", "main"),
            "branch": "main",
            "subject": "Commit 2000",
            "shallow": True,
            "commits": 1,
        }
        assert "in-pack: 3" in git(client.staging, "count-objects", "-v")

    @pytest.mark.parametrize(
        ("depth", "commits", "shallow"), [(4, 4, True), (5, 5, False), (0, 5, False)]
    )
    def test_depth(self, demo, client, depth, commits, shallow):
        result = client.fetch(demo.url, depth=depth)
        assert (result["commits"], result["shallow"]) == (commits, shallow)

    def test_branches_tags_and_other_refs(self, demo, client):
        tip = demo.commit(branch="topic/one")
        demo.git("tag", "--annotate", "--message=Release", "v1", "main~2")
        demo.git("update-ref", "refs/pull/7/head", "main~1")
        for ref, commit, branch in [
            ("topic/one", tip, "topic/one"),
            ("v1", demo.git("rev-parse", "main~2"), ""),
            ("pull/7/head", demo.git("rev-parse", "main~1"), ""),
        ]:
            result = client.fetch(demo.url, ref=ref)
            assert (result["commit"], result["branch"], result["commits"]) == (commit, branch, 1)

    @pytest.mark.parametrize(
        ("length", "served", "commits"), [(40, "true", 1), (40, "false", 3), (8, "true", 3)]
    )
    def test_commit_hash(self, demo, client, length, served, commits):
        demo.git("config", "uploadpack.allowAnySHA1InWant", served)
        commit = demo.git("rev-parse", "main~2")
        result = client.fetch(demo.url, ref=commit[:length])
        assert (result["commit"], result["branch"], result["commits"]) == (commit, "", commits)

    def test_names_what_is_missing(self, server, demo, client):
        for ref in ["master", "abcdef12"]:
            with pytest.raises(RefusedError, match=f"'{ref}'. Its branches: main"):
                client.fetch(demo.url, ref=ref)
        with pytest.raises(RefusedError, match="no repository at that URL"):
            client.fetch(f"{server.url}/absent.git")
        with pytest.raises(RefusedError, match="is empty"):
            client.fetch(server.create("empty", commits=0).url)
        demo.git("config", "uploadpack.allowAnySHA1InWant", "true")
        with pytest.raises(RefusedError, match="a" * 40):
            client.fetch(demo.url, ref="a" * 40)

    def test_server_closing_midway_then_retry(self, server, client):
        big = server.create("big", commits=2000, files=NOISE)
        server.close_midway = True
        with pytest.raises(RefusedError, match=r"Cannot fetch .*big\.git: .*closed the connection"):
            client.clone(big.url)
        assert not client.checkout.parent.exists()
        server.close_midway = False
        assert client.clone(big.url) == "cloned 1 true"

    def test_stall_times_out(self, server, demo, client):
        server.stall = True
        with pytest.raises(RefusedError, match="timed out"):
            client.fetch(demo.url, stall_timeout_ms=100)

    def test_size_limit(self, server, client):
        noisy = server.create("noisy", files=NOISE)
        with pytest.raises(RefusedError, match="limit of 200000 bytes"):
            client.fetch(noisy.url, max_bytes=200_000)
        client.fetch(noisy.url, max_bytes=205_000)

    def test_ignores_the_hosts_git_configuration(self, tmp_path, server, demo, client):
        (tmp_path / ".gitconfig").write_text(f'[url "{server.url}/x/"]\ninsteadOf = {server.url}/')
        client.fetch(demo.url, environment={"HOME": str(tmp_path)})

    def test_broken_request_is_not_repeated(self):
        with pytest.raises(RefusedError, match="not a valid clone request"):
            run_helper('{"token": "' + TOKEN)

    @pytest.mark.skipif(os.geteuid() != 0, reason="only root can change user")
    def test_runs_as_another_user_whose_result_can_be_adopted(self, server, demo):
        with tempfile.TemporaryDirectory() as name:
            Path(name).chmod(0o711)
            client = Client(Path(name), server)
            client.clone(demo.url, run_as=NOBODY)
            demo.commit()
            assert client.clone(demo.url, run_as=NOBODY) == "updated 2 true"
            for path in [client.staging, *client.staging.rglob("*")]:
                status = path.stat()
                assert (status.st_uid, status.st_gid, status.st_mode & 0o6) == (NOBODY, NOBODY, 0o4)


class TestAccess:
    def test_unlisted_host_is_never_contacted(self, server, demo, client):
        with pytest.raises(RefusedError, match=rf"{server.host} .*\[git\] hosts"):
            client.fetch(demo.url, hosts=[])
        assert server.requests == []

    def test_host_path_is_refused(self, demo, client):
        for url in [str(demo.path), demo.path.as_uri()]:
            with pytest.raises(RefusedError, match="paths on the host"):
                client.fetch(url)

    def test_redirect_is_checked(self, tmp_path, server, client):
        with GitServer(tmp_path) as other:
            other.create("moved")
            server.redirect_to = other.url
            with pytest.raises(RefusedError, match=rf"{other.host} .*\[git\] hosts"):
                client.fetch(f"{server.url}/moved.git")
            assert other.requests == []
            client.fetch(f"{server.url}/moved.git", hosts=[server.host, other.host])

    def test_certificate_is_verified(self, tmp_path, tls_server):
        client = Client(tmp_path, tls_server)
        url, ca_file = tls_server.create("demo").url, str(tls_server.ca_file)
        with pytest.raises(RefusedError, match="not trusted"):
            client.fetch(url)
        other_name = f"localhost:{tls_server.port}"
        with pytest.raises(RefusedError, match="hostname mismatch"):
            client.fetch(f"https://{other_name}/demo.git", hosts=[other_name], ca_file=ca_file)
        assert tls_server.requests == []
        client.fetch(url, ca_file=ca_file)
        client.fetch(url, environment={"SSL_CERT_FILE": ca_file})

    def test_right_token_works_and_is_stored_nowhere(self, tmp_path, tls_server):
        client = Client(tmp_path, tls_server)
        tls_server.token = TOKEN
        url, ca_file = tls_server.create("demo").url, str(tls_server.ca_file)
        client.clone(url, credentials=credential_for(tls_server), ca_file=ca_file)
        files = [path for path in tmp_path.rglob("*") if path.is_file()]
        assert not [path for path in files if TOKEN.encode() in path.read_bytes()]

    def test_wrong_token_is_tried_once(self, server, demo, client):
        server.token = "another"
        with pytest.raises(RefusedError, match="rejected the configured credential"):
            client.fetch(demo.url, credentials=credential_for(server))
        assert [request.password for request in server.requests] == [None, TOKEN]

    def test_missing_token_fails_at_once(self, server, demo, client):
        server.token = TOKEN
        with pytest.raises(RefusedError, match="requires authentication"):
            client.fetch(demo.url)
        assert len(server.requests) == 1

    @pytest.mark.parametrize("first_token", [None, TOKEN], ids=["before login", "after login"])
    def test_token_does_not_follow_a_redirect(self, tmp_path, server, client, first_token):
        with GitServer(tmp_path) as other:
            other.token = TOKEN
            server.token, server.redirect_to = first_token, other.url
            with pytest.raises(RefusedError, match=other.host):
                client.fetch(
                    f"{server.url}/moved.git",
                    hosts=[server.host, other.host],
                    credentials=credential_for(server),
                )
            assert not any(request.password for request in other.requests)


class TestNewCheckout:
    def test_is_an_ordinary_clone(self, demo, client):
        demo.git("tag", "--annotate", "--message=Release", "v1")
        assert client.clone(demo.url) == "cloned 1 true"
        assert (client.checkout / "counter.txt").read_text() == "5\n"
        assert client.git("status", "--short", "--branch") == "## main...origin/main"
        assert client.git("remote", "get-url", "origin") == demo.url
        assert client.git("describe") == "v1"
        assert list(client.folder.rglob(".adopt-clone*")) == []

    def test_keeps_an_empty_folder_in_place(self, demo, client):
        client.checkout.mkdir(parents=True)
        inode = client.checkout.stat().st_ino
        assert client.clone(demo.url, depth=0) == "cloned 5 false"
        assert client.checkout.stat().st_ino == inode
        assert client.git("status", "--short") == ""

    def test_arguments_stay_text(self, demo, client):
        client.checkout = client.folder / "-a b/é $(c) *"
        for branch in ["--force", "$(d);'e'"]:
            demo.commit(branch=branch)
            client.clone(demo.url, ref=branch)
            assert client.git("symbolic-ref", "HEAD") == f"refs/heads/{branch}"

    def test_failure_leaves_nothing(self, server, client):
        unusable = server.create("unusable", files={"n" * 300: b""})
        with pytest.raises(RefusedError, match="File name too long"):
            client.clone(unusable.url)
        assert not client.checkout.parent.exists()
        assert list(client.folder.rglob(".adopt-clone*")) == []

    def test_refuses_a_path_in_use(self, server, demo, client):
        client.clone(demo.url)
        clone = client.checkout
        for path, cause in [
            (clone, "is a clone of .*demo"),
            (clone.parent, "not a git clone"),
            (clone / "counter.txt", "is a file"),
            (clone / "counter.txt/below", "not a folder"),
        ]:
            client.checkout = path
            with pytest.raises(RefusedError, match=cause):
                client.adopt(f"{server.url}/other.git", client.fetch(demo.url))

    def test_mentions_submodules_and_lfs(self, server, client):
        files = {".gitmodules": b"", "data/.gitattributes": b"*.bin filter=lfs\n"}
        summary, notes = client.clone(server.create("partial", files=files).url).splitlines()
        assert summary == "cloned 1 false"
        assert "Submodules" in notes
        assert "LFS" in notes


class TestUpdate:
    def test_deepens_and_never_cuts_history(self, demo, client):
        reports = [client.clone(demo.url, depth=depth) for depth in [1, 1, 3, 1, 0, 1]]
        assert reports == [
            "cloned 1 true",
            "unchanged 1 true",
            "updated 3 true",
            "unchanged 3 true",
            "updated 5 false",
            "unchanged 5 false",
        ]
        assert client.git("rev-parse", "--is-shallow-repository") == "false"

    def test_follows_upstream_past_a_gap_and_back(self, demo, client):
        client.clone(demo.url)
        demo.commit(3)
        assert client.clone(demo.url) == "updated 1 true"
        assert (client.checkout / "counter.txt").read_text() == "8\n"
        demo.git("update-ref", "refs/heads/main", "main~6")
        assert client.clone(demo.url, depth=0) == "updated 2 false"
        assert client.git("status", "--short", "--branch") == "## main...origin/main"

    def test_switches_refs_and_keeps_other_branches(self, demo, client):
        demo.git("tag", "v1", "main~3")
        demo.commit(branch="topic")
        client.clone(demo.url)
        mine = client.commit_locally()
        for ref, counter in [(demo.git("rev-parse", "main~2"), "3"), ("v1", "2"), ("topic", "6")]:
            assert client.clone(demo.url, ref=ref).startswith("updated")
            assert (client.checkout / "counter.txt").read_text().strip() == counter
        assert f"kept, so HEAD is {mine}" in client.clone(demo.url)

    def test_carries_uncommitted_changes_along(self, server, client):
        demo = server.create("demo", files={"notes.txt": b"theirs"})
        client.clone(demo.url)
        (client.checkout / "notes.txt").write_text("mine")
        demo.commit()
        assert client.clone(demo.url) == "updated 2 false"
        assert (client.checkout / "notes.txt").read_text() == "mine"

    @pytest.mark.parametrize("name", ["counter.txt", "untracked.txt", "ignored.txt"])
    def test_stops_for_uncommitted_changes_in_the_way(self, server, client, name):
        demo = server.create("demo", files={".gitignore": b"ignored.txt\n"})
        client.clone(demo.url)
        (client.checkout / name).write_text("mine")
        demo.commit(2, files={"untracked.txt": b"theirs", "ignored.txt": b"theirs"})
        with pytest.raises(RefusedError, match=f"uncommitted changes.*{name}"):
            client.clone(demo.url)
        assert (client.checkout / name).read_text() == "mine"
        client.git("stash", "--quiet", "--all")
        assert client.clone(demo.url) == "updated 1 true"

    def test_stops_for_local_commits_with_advice_that_works(self, demo, client):
        client.clone(demo.url)
        mine = client.commit_locally()
        demo.commit(3)
        with pytest.raises(RefusedError, match="Local commits on main") as refusal:
            client.clone(demo.url)
        assert client.git("rev-parse", "HEAD") == mine
        client.git(*str(refusal.value).split("'")[1].split()[1:])
        assert "Local commits were kept" in client.clone(demo.url)
        assert client.git("status", "--short", "--branch") == "## main...origin/main [ahead 1]"

    def test_stops_for_commits_on_no_branch(self, demo, client):
        demo.git("tag", "v1", "main~1")
        client.clone(demo.url, ref="v1")
        mine = client.commit_locally()
        assert client.clone(demo.url, ref="v1", depth=0).startswith("updated 5 false")
        with pytest.raises(RefusedError, match="local commits on no branch"):
            client.clone(demo.url)
        assert client.git("rev-parse", "HEAD") == mine
