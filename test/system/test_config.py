"""The configuration file: where it is found, and how mistakes in it are reported."""

import os

import pytest


@pytest.mark.parametrize(
    ("text", "line", "named"),
    [
        ('retension = "7d"', 1, "retension"),
        ('# A comment.\n\nretention = "7 weeks"', 3, "retention"),
        ("retention = 7", 1, "retention"),
        ('retention = "-1s"', 1, "retention"),
        ('retention = "99999999999999999999d"', 1, "retention"),
        ('grace = "1d"\ninline_wait = "0s"', 2, "inline_wait"),
        ('grace = "1d"\ngrace = "2d"', 2, "grace"),
        ('grace = "1d"\nstate_dir = "unclosed', 2, ""),
        ('state_dir = ""', 1, "state_dir"),
        ('\n[runs]\npath = "/data"', 2, "[[runs]]"),
        ('[[runs]]\npath = "/data"\n[[runs]]\naccounts = ["*"]', 3, "path"),
        ('[[runs]]\npath = "/data"\naccounts = "ana"', 3, "accounts"),
        ('[[runs]]\npath = "/data"\nacounts = ["ana"]', 3, "acounts"),
        ('[git]\nhosts = ["https://example.org/"]', 2, "hosts"),
        ('[git.credentials."example.org"]\ntoken = "hunter2"', 2, "token"),
        ('[profiles.default]\nmemory_limit = "lots"', 2, "memory_limit"),
        ("\n\n[mystery]", 3, "mystery"),
        ("\n# caf\xe9", 2, "UTF-8"),
    ],
)
def test_a_mistake_is_refused_with_its_line(server, tmp_path, text, line, named):
    config = tmp_path / "mistaken.toml"
    config.write_text(text + "\n", encoding="latin-1")
    done = server.cli("--config", config, "stdio", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{config}, line {line}: " in done.stderr
    assert named in done.stderr
    assert "hunter2" not in done.stderr


def test_a_named_file_must_exist(server, tmp_path):
    done = server.cli("--config", tmp_path / "absent.toml", "runs", "ls", check=False)
    assert done.returncode == 1
    assert "absent.toml" in done.stderr


def offer_run(folder, name):
    """Write a configuration that offers one run, by a path relative to itself."""
    (folder / "runs" / name).mkdir(parents=True)
    (folder / "config.toml").write_text('[[runs]]\npath = "runs"\n')
    return folder / "config.toml"


def test_the_option_comes_before_the_variable(make_server, tmp_path):
    server = make_server()
    server.configure(f'[[runs]]\npath = "{offer_run(tmp_path / "a", "variable").parent}/runs"')
    assert server.json("runs", "ls")[0]["name"] == "variable"
    option = offer_run(tmp_path / "b", "option")
    assert server.json("runs", "ls", "--config", option)[0]["name"] == "option"


@pytest.mark.skipif(os.geteuid() == 0, reason="root's file is in /etc")
def test_the_xdg_place_is_the_default(make_server, tmp_path, monkeypatch):
    server = make_server(env={"XDG_CONFIG_HOME": str(tmp_path)})
    with monkeypatch.context() as patch:
        patch.delitem(server.env, "SANDKEEP_CONFIG")
        assert server.json("runs", "ls") == []
        offer_run(tmp_path / "sandkeep", "xdg")
        assert server.json("runs", "ls")[0]["name"] == "xdg"


def test_an_edit_applies_without_a_restart_and_a_broken_one_harms_no_sandbox(make_server):
    server = make_server()
    client = server.client()
    box = client.sandbox()
    box.python("kept = 11")
    daemon = server.daemon_pid()

    server.configure("retention = soon")
    assert box.python("kept").output == "11"
    refused = client.call("new_sandbox")
    assert refused.is_error
    assert f"config.toml, line {len(server.config.read_text().splitlines())}" in refused.text

    server.configure('[profiles.default]\nmemory_limit = "300MiB"')
    assert "300 MiB" in client.call("new_sandbox").output
    assert "300 MiB" not in box.call("status").output
    assert server.daemon_pid() == daemon
