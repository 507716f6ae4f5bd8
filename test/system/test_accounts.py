"""Tokens, removal, permissions and the audit log."""

import contextlib
import getpass
import json
import sqlite3

import pytest
from harness import gate, wait_until
from serving import STATELESS, HttpError

OPERATOR = getpass.getuser()


@pytest.fixture(autouse=True)
def plain_configuration(server):
    server.configure("")


def admits(site, token):
    try:
        site.client(token, revision=STATELESS).request("tools/list")
    except HttpError as refusal:
        assert refusal.status == 401
        return False
    return True


def refusal_of(server, *arguments):
    done = server.cli(*arguments, check=False)
    assert (done.returncode, done.stdout) == (1, ""), done
    return done.stderr


def use_of(server, account):
    return next(each for each in server.json("account", "ls") if each["account"] == account)


def test_a_token_is_shown_once_and_ends_at_once(server, site):
    made = server.cli("token", "create", "ana", "--label", "her laptop")
    token, other = made.stdout.removesuffix("\n"), site.token("ana")
    assert (token.split(), made.stderr) == ([token], "")
    assert admits(site, token)
    assert not admits(site, token[:-1] + ("a" if token[-1] != "a" else "b"))

    (listed,) = (each for each in server.json("token", "ls") if each["label"] == "her laptop")
    assert (listed["account"], listed["last_used_at"] is None) == ("ana", False)
    assert not admits(site, listed["id"])
    assert "her laptop" in server.cli("token", "ls").stdout
    session = site.client(token)
    server.cli("token", "revoke", listed["id"])
    with pytest.raises(HttpError, match="401"):
        session.call("status")
    assert admits(site, other)
    assert "no token in force" in refusal_of(server, "token", "revoke", listed["id"])
    server.cli("token", "revoke", other)
    assert not admits(site, other)

    for file in server.state.glob("records/*"), [server.state / "daemon.log"]:
        assert not any(t[-32:].encode() in f.read_bytes() for f in file for t in (token, other))


def test_a_token_can_expire(server, site):
    brief, long = (server.json("token", "create", "ana", "--expires", t) for t in ("200ms", "1d"))
    wait_until(lambda: not admits(site, brief["token"]))
    assert admits(site, long["token"])
    assert brief["id"] not in server.cli("token", "ls").stdout


@pytest.mark.parametrize("name", ["", "*", "a b", "a\nb", "é", "a" * 301])
def test_a_bad_name_is_refused(server, name):
    assert "cannot name an account" in refusal_of(server, "token", "create", name)


def test_the_operator_sees_the_same_sandboxes_over_stdio_and_http(server, site):
    box = server.client().sandbox()
    box.python("x = 42")
    assert site.client().sandbox(box.id).python("x").output == "42"
    assert "operator's own" in refusal_of(server, "account", "remove", OPERATOR, "--yes")


def test_a_removal_needs_a_word_and_can_be_undone(server, site):
    token = site.token("ben")
    box, ended = site.client(token).sandbox(), site.client(token).sandbox()
    box.python("x = 42")
    ended.call("end_sandbox")
    use = use_of(server, "ben")
    assert [use[key] for key in ("sandboxes", "awake", "closed", "tokens")] == [1, 1, 1, 1]
    assert "ben" in server.cli("account", "ls").stdout

    assert "no account" in refusal_of(server, "account", "remove", "bne", "--yes")
    assert "--yes" in refusal_of(server, "account", "remove", "ben")
    running = box.start("bash", command=gate("never"))
    box.wait_at_gate("never")
    assert box.id in server.cli("account", "remove", "ben", "--yes").stdout
    assert running.result().status == "interrupted"
    assert not admits(site, token)
    use = use_of(server, "ben")
    assert [use[key] for key in ("sandboxes", "awake", "closed", "tokens")] == [0, 0, 2, 0]
    assert "has been removed" in refusal_of(server, "token", "create", "ben")

    assert server.json("account", "restore", "ben") == {"restored": [box.id]}
    assert not admits(site, token)
    assert site.client(site.token("ben")).sandbox(box.id).python("x").output.startswith("42")


def test_a_namesake_inherits_nothing(server, site, tmp_path):
    box = site.client(site.token("cy")).sandbox()
    box.call("write_file", path="/outputs/result", content="private")
    url = box.call("share_file", path="/outputs/result").meta["url"]
    assert "not been removed" in refusal_of(server, "account", "renew", "cy")
    server.cli("account", "remove", "cy", "--yes")
    server.configure(f'[[runs]]\npath = "{tmp_path}"\naccounts = ["cy"]')
    assert f"would inherit the runs in {tmp_path}" in refusal_of(server, "account", "renew", "cy")
    server.configure("")
    former = server.json("account", "renew", "cy")["former"]

    namesake = site.client(site.token("cy"))
    assert "Unknown sandbox ID" in namesake.sandbox(box.id).call("status").text
    assert "sandkeep://" not in str(namesake.request("resources/list"))
    assert site.request("GET", url).status == 404
    assert server.json("account", "restore", former) == {"restored": [box.id]}
    assert site.client(site.token(former)).sandbox(box.id).exists("/outputs/result")


def test_an_account_can_be_limited_to_some_tools(server, site):
    token = site.token("dee")
    box = site.client(token).sandbox()
    box.call("write_file", path="/outputs/a", content="a")
    url = box.call("share_file", path="/outputs/a").meta["url"]
    server.configure('[accounts."*"]\ntools = ["status"]\n[accounts.eve]\ntools = ["*"]')

    def offered(client):
        return [tool["name"] for tool in client.request("tools/list")["tools"]]

    assert offered(box.client) == offered(server.client()) == ["status"]
    assert "bash" in offered(site.client(site.token("eve")))
    refused = box.bash("touch made")
    assert (refused.is_error, "may not use the tool `bash`" in refused.text) == (True, True)
    assert not box.call("status").is_error
    assert site.request("GET", url).status == 403
    for method, page in ("GET", "file?path=a"), ("POST", "end"):
        assert site.request(method, f"/api/sandboxes/{box.id}/{page}", token=token).status == 403
    server.configure("")
    assert not box.exists("made")


@pytest.mark.parametrize("limit", [f"accounts.{OPERATOR}", "environments.default"])
def test_the_command_line_is_limited_alike(server, limit):
    server.configure(f'[{limit}]\ntools = ["status", "new_sandbox"]')
    box = server.client().sandbox()
    server.cli("show", box.id)
    for tool, command in [
        ("run_script", ["run", box.id, "-c", "1"]),
        ("bash", ["shell", box.id]),
        ("read_file", ["cp", f"{box.id}:/etc/hostname", server.folder / "copy"]),
        ("write_file", ["cp", server.config, f"{box.id}:folder/"]),
    ]:
        assert tool in refusal_of(server, *command)


def test_an_account_can_be_limited_to_some_environments(server, site):
    environments = "[environments.clinic]\n[environments.teaching]\n"
    server.configure(environments)
    client = site.client(site.token("fay"))
    parent = client.sandbox(environment="clinic")
    server.configure(f'{environments}[accounts.fay]\nenvironments = ["teaching"]')
    assert not client.call("new_sandbox", environment="teaching").is_error
    for refused in [
        client.call("new_sandbox", environment="clinic"),
        client.call("new_sandbox", fork_of=parent.id),
        client.sandbox("new").bash("true"),
    ]:
        assert (refused.is_error, "may not use the environment" in refused.text) == (True, True)


def test_a_setups_result_is_not_shared_between_accounts(server, site):
    server.configure('[environments.default]\nsetup = "cat /proc/sys/kernel/random/uuid > /id"')
    gus, hal = (site.client(site.token(name)) for name in ("gus", "hal"))
    first, again, other = (each.sandbox().bash("cat /id").output for each in (gus, gus, hal))
    assert first == again != other


def test_a_misspelt_tool_is_refused(server):
    server.configure('[accounts.ana]\ntools = ["bsah"]')
    assert "tools: there is no tool `bsah`" in refusal_of(server, "account", "ls")


def test_the_audit_log_has_who_what_where_and_how_but_no_content(server, site):
    made = server.json("token", "create", OPERATOR)
    box = site.client(made["token"]).sandbox()
    box.python("print('private' + 'output')")
    server.client().sandbox(box.id).bash("exit 3 # privatecode")
    server.cli("run", box.id, "-c", "1 / 0", check=False)
    server.cli("cp", server.config, f"{box.id}:folder/")
    site.request("GET", box.call("share_file", path="folder/config.toml").meta["url"])
    server.cli("end", box.id)
    box.python("1")
    entries = server.json("audit", "--sandbox", box.id)
    assert {entry["account"] for entry in entries} == {OPERATOR}
    assert [(e["via"], e["action"], e["subject"], e["outcome"]) for e in entries] == [
        (made["id"], "new_sandbox", "", "ok"),
        (made["id"], "run_script", "step 1", "ok"),
        ("socket", "bash", "step 2", "error"),
        ("socket", "run", "step 3", "error"),
        ("socket", "write", "/workspace/folder/config.toml", "ok"),
        (made["id"], "share_file", "/workspace/folder/config.toml", "ok"),
        ("link", "download", "/workspace/folder/config.toml", "ok"),
        ("socket", "end_sandbox", "", "ok"),
        (made["id"], "run_script", "", "not_found"),
    ]
    assert "private" not in (server.state / "records/audit.log").read_text()


def test_a_caller_cannot_forge_an_entry(server, site):
    forgery = '"}\n{"account":"victim","sandbox":"","outcome":"ok"}\n\x1b[2J\u2028'
    box = site.client(site.token("forger")).sandbox()
    box.client.sandbox(forgery).call("status")
    box.call("share_file", path=forgery, upload=True)
    assert server.json("audit", "--account", "victim") == []
    shown = server.cli("audit", "--account", "forger").stdout
    assert (len(shown.splitlines()), "\x1b" in shown) == (4, False)
    log = (server.state / "records/audit.log").read_text()
    assert "victim" not in {json.loads(line)["account"] for line in log.splitlines()}


def test_the_audit_log_is_bounded(make_server):
    server = make_server('audit_limit = "64KiB"')
    client = server.client()
    for _ in range(7):
        for call in [client.start("status") for _ in range(100)]:
            call.reply()
    client.call("status", sandbox_id="sb-last")
    assert sum(f.stat().st_size for f in server.state.glob("records/audit*")) > 48 * 1024 - 600
    assert sum(f.stat().st_size for f in server.state.glob("records/audit*")) <= 64 * 1024
    entries = server.json("audit", "-n", 300)
    assert (len(entries), entries[-1]["outcome"]) == (300, "not_found")


def test_accounts_of_a_later_release_are_refused(make_server):
    server = make_server()
    server.cli("token", "create", "ana")
    server.cli("stop")
    with contextlib.closing(sqlite3.connect(server.state / "records/accounts.db")) as database:
        database.execute("PRAGMA user_version = 99")
    assert "has format 99" in refusal_of(server, "token", "ls")
