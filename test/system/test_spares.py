"""Sandboxes that are started ahead of need."""

import os
import signal

import pytest
from harness import wait_until
from test_packages import put_wheel

RANDOM = "import random, pandas, numpy; print(random.random(), numpy.random.rand(), hash('a'))"


@pytest.fixture
def server(make_server):
    return make_server("spares = true")


def wait_for_spare(server):
    """The ID of a container that runs and is no sandbox's."""

    def spares():
        running = {path.parent.name for path in server.state.glob("containers/*/identity")}
        return running - {each["sandbox_id"] for each in server.json("ls", "--all")}

    (spare,) = wait_until(spares)
    return spare


def take_spare(server, client, **options):
    spare = wait_for_spare(server)
    box = client.sandbox(**options)
    assert box.id == spare
    return box


def test_a_spare_is_nobodys_until_it_is_taken(server, client):
    assert "Unknown sandbox" in client.sandbox(wait_for_spare(server)).bash("true").text
    first, second = take_spare(server, client, name="first"), take_spare(server, client)
    draws = [box.python(RANDOM).output.split() for box in (first, second)]
    assert all(one != other for one, other in zip(*draws, strict=True))

    first.python("kept = 11")
    assert first.python("import ctypes; ctypes.string_at(0)").status == "crashed"
    server.cli("stop")
    assert not any((server.state / "containers").iterdir())
    assert {path.name for path in server.state.glob("sandboxes/*")} == {first.id, second.id}
    assert first.python("print(kept, hash('a'))").output.startswith(f"11 {draws[0][2]}")


def test_a_step_finds_no_trace_of_the_head_start(server, client):
    fresh = "import sys; print('pandas' in sys.modules)"
    assert take_spare(server, client).python(fresh).output == "False"

    box = take_spare(server, client)
    box.bash(f"pip install -q {put_wheel(box, '1.0', 'pandas', 'pandas')} --ignore-installed")
    assert box.python("import pandas; print(pandas.release)").output == "1.0"


def test_python_starts_afresh_after_an_install(server, client):
    box = take_spare(server, client)
    wait_until(lambda: box.bash("pgrep kernel-standby").status == "ok")
    box.bash(
        "folder=$(python3 -m site --user-site); mkdir -p $folder;"
        "echo 'import sys; sys.early = 1' > $folder/usercustomize.py"
    )
    assert box.python("import sys; print(sys.early)").output == "1"


def test_a_spare_is_used_only_if_it_is_what_was_asked_for(server, client, tmp_path):
    (tmp_path / "key").write_text("first key")
    server.configure(f"spares = true\n[environments.default]\nsecrets.KEY.file = '{tmp_path}/key'")
    client.sandbox()
    closed = take_spare(server, client, network="none")
    assert "policy" in closed.bash("curl -s http://refused.example.test").text

    outdated = wait_for_spare(server)
    (tmp_path / "key").write_text("a longer key")
    box = client.sandbox()
    assert box.id != outdated
    assert box.bash("echo ${#KEY}").output == "12"
    wait_until(lambda: not (server.state / "sandboxes" / outdated).exists())


def test_the_spare_of_a_killed_daemon_is_cleared_away(server, client):
    stray = wait_for_spare(server)
    server.kill_daemon()
    assert client.sandbox().bash("echo works").output == "works"
    wait_until(lambda: not list(server.state.glob(f"*/{stray}")))


def test_a_daemon_that_is_told_to_end_leaves_no_spare(server):
    spare = wait_for_spare(server)
    os.kill(server.daemon_pid(), signal.SIGTERM)
    wait_until(lambda: "stopped" in (server.state / "daemon.log").read_text())
    assert not list(server.state.glob(f"*/{spare}"))
