"""What `cmake --install` puts under a prefix: the program, its manual page and its completions."""

import contextlib
import functools
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import jsonschema
import pytest
from harness import BINARY, PATIENCE, REPOSITORY, Server
from shells import completed_line

BUILD = Path(BINARY).parent
SHELLS = ["bash", "zsh", "fish"]


def output(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, check=False, **options
    )
    assert (done.returncode, done.stderr) == (0, ""), done
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    # Not the top script, which writes into a build folder that this user may not own.
    for part in [*BUILD.glob("src/*"), BUILD / "skills", BUILD / "scripts", BUILD / "packaging"]:
        output("cmake", "--install", part, "--prefix", folder / "a prefix")
    return folder / "a prefix"


@pytest.fixture(scope="module")
def installed(prefix):
    """A server whose program is the installed one."""
    path = f"{prefix}/bin:{os.environ['PATH']}"
    with contextlib.closing(Server(binary=prefix / "bin/sandkeep", env={"PATH": path})) as server:
        yield server


@pytest.fixture(scope="module")
def sandboxes(installed):
    """The IDs of a live sandbox and an ended one."""
    client = installed.client()
    live, ended = client.sandbox(name="run: 7"), client.sandbox()
    installed.cli("end", ended.id)
    return {"live": live.id, "ended": ended.id}


def test_the_installed_program_runs_a_sandbox_that_a_second_connection_resumes(
    installed, sandboxes, prefix
):
    first = installed.client().sandbox(sandboxes["live"])
    first.python("import sandkeep; answer = 6 * 7")
    first.client.kill()
    second = installed.client().sandbox(first.id)
    assert second.python("answer").output == "42"
    assert second.exists("/skills/sandbox-practices/SKILL.md")
    assert Path(f"/proc/{installed.daemon_pid()}/exe").readlink() == prefix / "bin/sandkeep"


def test_every_helper_program_that_is_built_is_installed(prefix):
    def programs(folder):
        files = {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
        return {
            path
            for path in files
            if path.parts[0] != "criu" and (folder / path).read_bytes().startswith(b"\x7fELF")
        }

    assert programs(prefix / "lib/sandkeep") == programs(BUILD / "lib/sandkeep") != set()


def test_the_script_that_fetches_criu_needs_no_checkout(prefix):
    done = subprocess.run(
        [prefix / "lib/sandkeep/scripts/fetch-criu", "--help"], capture_output=True, check=False
    )
    assert done.stderr == b"error: usage: fetch-criu [FOLDER]\n"


def test_the_units_name_the_installed_program_and_are_valid(prefix):
    for manager in ("system", "user"):
        units = sorted((prefix / "lib/systemd" / manager).iterdir())
        assert [f'"{prefix}/bin/sandkeep"' in unit.read_text() for unit in units] == [True, True]
    output("systemd-analyze", "verify", "--man=no", *(prefix / "lib/systemd/system").iterdir())


def test_the_units_daemon_takes_the_place_of_one_that_a_command_started(installed, sandboxes):
    installed.cli("run", sandboxes["live"], "-c", "kept = 7")
    earlier = installed.daemon_pid()
    installed.cli("daemon", "--take-over", "--detach")
    assert installed.daemon_pid() != earlier
    assert installed.cli("run", sandboxes["live"], "-c", "kept").stdout == "7\n"


def help_entries(*command):
    """The commands and long options that --help lists, each after the words that lead to it."""
    text = output(BINARY, *command, "--help")
    options, _, commands = text.lower().partition("\nsubcommands:\n")
    for option in re.findall(r"^ +(?:-\w, ?)? *(--[\w-]+)", options, re.MULTILINE):
        yield command, option
    for name in re.findall(r"^  (\w[\w-]*)", commands, re.MULTILINE):
        yield command, name
        yield from help_entries(*command, name)


@functools.cache
def offers(*words):
    return output(BINARY, "__complete", *words)


def test_the_manual_page_and_the_completions_have_all_that_help_has(prefix):
    page = output(
        *("man", "--warnings", "--local-file", prefix / "share/man/man1/sandkeep.1"),
        env=os.environ | {"LC_ALL": "C.UTF-8", "MANWIDTH": "200"},
    )
    entries = list(help_entries())
    assert (("image", "build"), "--if-missing") in entries
    for command, word in entries:
        assert (word if word.startswith("-") else " ".join([*command, word])) in page
        assert f"\n{word}\t" in offers(*command, "-" if word.startswith("-") else "")


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_in_a_real_shell(shell, prefix, installed, sandboxes, tmp_path):
    (tmp_path / "script.py").touch()
    (tmp_path / "screens").mkdir()
    live, ended = sandboxes["live"], sandboxes["ended"]
    config = shlex.quote(str(installed.config))
    expected = {
        "hib": "hibernate",
        "image im": "image import",
        "ls --j": "ls --json",
        "connect claude-c": "connect claude-code",
        "run new --language b": "run new --language bash",
        "run new --language=b": "run new --language=bash",
        "run --timeout 5 n": "run --timeout 5 new",
        "run new scri": "run new script.py",
        "runs add scr": "runs add screens/",
        "show scri": "show scri",
        f"--config {config} show ": f"--config {config} show {live}",
        f"--config={config} restore sb": f"--config={config} restore {ended}",
        f"--config {config} cp sb": f"--config {config} cp {live}:",
        "--config /missing show sb": "--config /missing show sb",
    }
    env = {"PATH": installed.env["PATH"], "HOME": str(tmp_path)}
    with completed_line(shell, prefix, tmp_path, env) as complete:
        assert {typed: complete(typed) for typed in expected} == expected


def test_completing_starts_nothing_for_a_user_who_has_no_sandboxes(tmp_path):
    (tmp_path / "config.toml").write_text('state_dir = "state"')
    assert offers("--config", tmp_path / "config.toml", "end", "") == "none\n"
    assert not (tmp_path / "state").exists()


@pytest.fixture(scope="module")
def registry_entry():
    return json.loads((REPOSITORY / "server.json").read_text())


def test_the_registry_entry_has_the_programs_version(registry_entry):
    assert output(BINARY, "--version") == f"sandkeep {registry_entry['version']}\n"


def test_the_registry_entry_is_valid(registry_entry):
    default = REPOSITORY.parent / "shared/mcp/schemas/server.schema.json"
    path = Path(os.environ.get("SANDKEEP_REGISTRY_SCHEMA", default))
    if not path.exists():
        pytest.skip(f"no {path}: save {registry_entry['$schema']} there")
    schema = json.loads(path.read_text())
    assert schema["$id"] == registry_entry["$schema"]
    jsonschema.validate(registry_entry, schema)
