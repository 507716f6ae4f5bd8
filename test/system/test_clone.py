"""clone_repo, from a git server on loopback. test_git_helper.py has the finer points of git."""

import random
import subprocess
import urllib.parse

import pytest
from git_server import GitServer
from harness import wait_until

TOKEN = "t@st/1:x"
TOKEN_FORMS = [TOKEN, urllib.parse.quote(TOKEN, safe="")]


@pytest.fixture
def forge(server, tmp_path):
    with GitServer(tmp_path) as listed:
        server.configure(f'[git]\nhosts = ["{listed.host}"]')
        yield listed


def test_a_long_history_comes_shallow_and_deepens_and_updates(box, forge):
    repository = forge.create("long", commits=2000)
    text = box.call("clone_repo", url=repository.url).output
    assert repository.git("rev-parse", "main") in text
    assert "shallow" in text
    count = "git -C /workspace/long rev-list --count HEAD"
    assert box.bash(f"{count}; cat long/counter.txt").output == "1\n2000"

    assert "shallow" not in box.call("clone_repo", url=repository.url, depth=0).output
    assert box.bash(count).output == "2000"

    box.bash("echo mine > long/local.txt")
    newest = repository.commit()
    assert newest in box.call("clone_repo", url=repository.url, depth=0).output
    assert box.bash("cd long; cat counter.txt local.txt; git fsck").output == "2001\nmine"


def test_a_ref_and_a_path(box, forge):
    repository = forge.create("demo", commits=2)
    topic = repository.commit(branch="topic")
    assert topic in box.call("clone_repo", url=repository.url, ref="topic", path="a b/c").output
    status = box.bash("cd 'a b/c'; git branch --show-current; git status --short; touch new")
    assert status.output == "topic"
    missing = box.call("clone_repo", url=repository.url, ref="absent")
    assert missing.is_error
    assert "absent" in missing.text


def test_a_server_that_closes_midway_leaves_nothing_and_a_retry_works(server, box, forge):
    noise = {"noise.bin": random.Random(0).randbytes(200_000)}
    repository = forge.create("cut", commits=2000, files=noise)
    forge.close_midway = True
    result = box.call("clone_repo", url=repository.url)
    assert result.is_error
    assert any(word in result.text.lower() for word in ("eof", "closed", "ended", "connection"))
    assert box.bash("ls -A /workspace").output == ""
    assert list(server.state.glob(f"sandboxes/{box.id}/inbox/*")) == []

    forge.close_midway = False
    assert repository.git("rev-parse", "main") in box.call("clone_repo", url=repository.url).output


def test_a_folder_that_is_in_the_way_is_kept(box, forge):
    box.bash("mkdir demo; echo mine > demo/counter.txt")
    assert box.call("clone_repo", url=forge.create("demo").url).is_error
    assert box.bash("ls -A demo; cat demo/counter.txt").output == "counter.txt\nmine"


def test_a_stalled_clone_answers_running_and_holds_up_nothing(server, box, forge):
    server.configure(f'inline_wait = "1s"\n[git]\nhosts = ["{forge.host}"]')
    forge.stall = True
    assert box.call("clone_repo", url=forge.create("slow").url).status == "running"
    wait_until(lambda: forge.requests)
    assert box.wait_for_step(box.bash("true").meta["step"]).status == "ok"


@pytest.mark.parametrize("tls", [False, True], ids=["http", "https"])
def test_a_token_that_is_right_wrong_or_missing(server, box, tmp_path, tls):
    with GitServer(tmp_path, tls=tls) as forge:
        forge.token = TOKEN
        url = forge.create("private").url
        listed = f'[git]\nhosts = ["{forge.host}"]\n'
        listed += f'ca_file = "{forge.ca_file}"\n' if tls else ""
        login = f'[git.credentials."{forge.host}"]\ntoken = {{ file = "{tmp_path}/token" }}\n'

        def clone(config, token):
            server.configure(listed + config)
            (tmp_path / "token").write_text(f"{token}\n")
            forge.requests.clear()
            return box.call("clone_repo", url=url)

        replies = []
        for config, token in (("", TOKEN), (login, "wrong"), (f'{login}accounts = ["ana"]', TOKEN)):
            replies.append(clone(config, token))
            assert replies[-1].is_error
            assert "credential" in replies[-1].text
            assert 1 <= len(forge.requests) <= 3
            assert TOKEN not in [request.password for request in forge.requests]
        replies.append(clone(login, TOKEN))
        assert replies[-1].status == "ok", replies[-1]

    replies.append(box.bash("cat private/.git/config; env"))
    assert url in replies[-1].output
    assert not any(form in reply.text for reply in replies for form in TOKEN_FORMS)
    # The state folder has the log, the records, and every file of the sandbox.
    patterns = "\n".join(TOKEN_FORMS)
    search = ["grep", "-rlsF", "--devices=skip", patterns, server.state]
    assert subprocess.run(search, capture_output=True, text=True, check=False).stdout == ""


def test_a_token_from_the_daemons_environment(make_server, tmp_path):
    with GitServer(tmp_path) as forge:
        forge.token = TOKEN
        config = f'[git]\nhosts = ["{forge.host}"]\n'
        config += f'[git.credentials."{forge.host}"]\ntoken = {{ env = "FORGE_TOKEN" }}'
        box = make_server(config, env={"FORGE_TOKEN": TOKEN}).client().sandbox()
        assert box.call("clone_repo", url=forge.create("private").url).status == "ok"


def test_a_token_in_the_url_is_refused_and_not_repeated(shared_box, forge):
    result = shared_box.call("clone_repo", url=f"http://me:hunter2@{forge.host}/demo.git")
    assert result.is_error
    assert "hunter2" not in result.text
    assert forge.requests == []


def test_a_path_on_the_host_is_refused(shared_box, forge):
    path = forge.create("local").path
    for url in (str(path), f"file://{path}", f"../../../../..{path}"):
        result = shared_box.call("clone_repo", url=url)
        assert result.is_error
        assert "paths on the host" in result.text
    assert not shared_box.exists("local")


def test_an_unlisted_address_is_never_contacted(shared_box, forge, tmp_path):
    with GitServer(tmp_path) as unlisted:
        url = unlisted.create("inner").url
        forge.redirect_to = unlisted.url
        for way in (url, url.replace("127.0.0.1", "localhost"), f"{forge.url}/inner.git"):
            result = shared_box.call("clone_repo", url=way)
            assert result.is_error
            assert "[git] hosts" in result.text
        assert unlisted.requests == []
