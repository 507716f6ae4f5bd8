"""Setup scripts, and the reuse of what they wrote."""

import json

import pytest
from harness import wait_until

CONFIG = """
[environments.default]
variables = { FORMAT = "mark down; $(touch injected)", PRIVATE = "setup only" }
setup = '''
echo "preparing $FORMAT"
printf 'export FORMAT=%q\\n' "$FORMAT" >> "$SANDKEEP_ENV"
echo 'PLAIN=yes' >> "$SANDKEEP_ENV"
echo 'export PATH=/opt/tools:$PATH LEAK=$PRIVATE' >> "$SANDKEEP_ENV"
mkdir /opt/tools && printf '#!/bin/sh\\necho tool ran\\n' > /opt/tools/tool
chmod +x /opt/tools/tool
rm /usr/bin/jq
cat /proc/sys/kernel/random/uuid > /run-id
'''

[environments.failing]
setup = "echo kept > partial; echo export EARLY=1 >> $SANDKEEP_ENV; echo no luck >&2; exit 3"

[environments.unquoted]
setup = '''echo "NOTE=it's" >> $SANDKEEP_ENV'''

[environments.stuck]
setup = "echo waiting for ever; sleep 600"
setup_timeout = "1s"

[environments.serving]
setup = "cat /proc/sys/kernel/random/uuid > /run-id; sleep 600 &"

[environments.writing]
setup = "echo made > /outputs/readme"

[environments.virtual]
setup = '''
python3 -m venv --without-pip --system-site-packages /opt/venv
echo "source /opt/venv/bin/activate" >> "$SANDKEEP_ENV"
'''

[environments.bare]
setup = "python3 -m venv --without-pip /opt/venv; echo . /opt/venv/bin/activate >> $SANDKEEP_ENV"
"""
MARKING = "cat /proc/sys/kernel/random/uuid > /run-id"


def setup_of(server, box):
    return server.json("show", box.id)["setup"]


def run_id(box):
    return box.bash("cat /run-id").output


def gated_server(make_server):
    """Its setup waits until the test writes /outputs/go, which it takes away again."""
    script = (
        "echo begun >> /tally; touch /outputs/waiting;"
        "until [ -e /outputs/go ]; do sleep 0.05; done; rm /outputs/*"
    )
    return make_server(f'inline_wait = "300ms"\n[environments.default]\nsetup = "{script}"')


def wait_at_gate(server, sandbox_id):
    outputs = server.state / "outputs" / sandbox_id
    wait_until((outputs / "waiting").exists)
    return outputs


def test_only_appended_lines_reach_the_steps(server, client):
    first = client.call("bash", sandbox_id="new", command='echo "$FORMAT|$PLAIN|$PRIVATE|$LEAK"')
    assert first.output == "mark down; $(touch injected)|yes||"
    box = client.sandbox(first.meta["sandbox_id"])
    assert first.meta["step"] == 1
    assert not box.exists("injected")
    probe = "import os; print(os.environ['PLAIN'], os.environ.get('PRIVATE')); os.system('tool');"
    assert box.python(probe).output == "yes None\ntool ran"
    server.cli("hibernate", box.id)
    assert box.python(probe).output == "yes None\ntool ran"
    assert box.bash("tool").output == "tool ran"


def test_a_result_is_reused_and_each_sandbox_keeps_to_itself(server, client):
    first, second = client.sandbox(), client.sandbox()
    assert run_id(first) == run_id(second)
    assert second.bash("tool; command -v jq || echo $PLAIN").output == "tool ran\nyes"
    assert second.bash("echo mine > /run-id; rm -r /opt/tools").output == ""
    assert run_id(first) == run_id(client.sandbox()) != "mine"
    assert first.bash("tool").output == "tool ran"
    fork = client.sandbox(fork_of=second.id)
    assert fork.bash("cat /run-id; ls /opt; command -v jq || true").output == "mine"

    setup = setup_of(server, second)
    assert (setup["cached"], setup["exit_code"]) == (True, 0)
    for text in (second.call("status").text, server.cli("show", second.id).stdout):
        assert "exit code 0, cached" in text
        assert "rm /usr/bin/jq" in text
        assert "preparing mark down" in text


def test_each_input_has_a_result_of_its_own(make_server, tmp_path):
    secret = tmp_path / "secret"
    settings = {"setup": MARKING, "network": "trusted", "allowed_hosts": []}
    server = make_server()
    client = server.client()

    def ran_afresh(variable="1", value="first secret", **changes):
        secret.write_text(value)
        lines = [f"{key} = {json.dumps(each)}" for key, each in (settings | changes).items()]
        lines += [f"variables.V = '{variable}'", f"secrets.S.file = '{secret}'"]
        server.configure("\n".join(["[environments.default]", *lines]))
        return not setup_of(server, client.sandbox())["cached"]

    assert ran_afresh()
    assert ran_afresh(setup=MARKING + " # changed")
    assert ran_afresh(variable="2")
    assert ran_afresh(value="second secret")
    assert ran_afresh(network="none")
    assert ran_afresh(allowed_hosts=["a.example.test"])
    assert not ran_afresh(setup_timeout="1h")
    assert ran_afresh(setup_max_age="1ms")


def test_a_layer_lasts_as_long_as_a_sandbox_needs_it(make_server):
    server = make_server(
        f'grace = "1ms"\n[environments.default]\nsetup = "{MARKING}"\nsetup_max_age = "1ms"'
    )
    client = server.client()
    old = client.sandbox()
    before = run_id(old)
    server.cli("stop")
    new = client.sandbox()
    assert run_id(new) != before == run_id(old)
    for box in (old, new):
        server.cli("end", box.id)
    wait_until(lambda: not any((server.state / "layers").iterdir()))


def test_a_nonzero_exit_is_a_warning(server, client):
    for _ in range(2):
        made = client.call("new_sandbox", environment="failing")
        assert not made.is_error
        assert "exited with code 3" in made.text
        assert "no luck" in made.text
        box = client.sandbox(made.meta["sandbox_id"])
        assert box.bash("cat partial; echo $EARLY").output == "kept\n1"
        setup = setup_of(server, box)
        assert (setup["exit_code"], setup["cached"]) == (3, False)


def test_an_appended_line_that_is_no_shell_code_is_a_warning(client):
    made = client.call("new_sandbox", environment="unquoted")
    assert "Warning" in made.text
    assert "SANDKEEP_ENV is not valid Bash" in made.text


def test_a_timeout_discards_the_sandbox(server, client):
    made = client.call("new_sandbox", environment="stuck")
    box = client.sandbox(made.meta["sandbox_id"])
    for result in (made, box.bash("true")):
        assert result.is_error
        assert "discarded" in result.text
        assert "timeout of 1s" in result.text
        assert "waiting for ever" in result.text
    assert box.id not in server.cli("ls").stdout
    assert not (server.state / "sandboxes" / box.id).exists()
    assert not (server.state / "containers" / box.id).exists()


def test_a_setup_that_leaves_a_process_is_not_cached(server, client):
    boxes = [client.sandbox(environment="serving") for _ in range(2)]
    assert run_id(boxes[0]) != run_id(boxes[1])
    for box in boxes:
        assert box.bash("pgrep -c sleep").output == "1"
        assert not setup_of(server, box)["cached"]


def test_every_sandbox_gets_what_a_setup_puts_in_outputs(client):
    for _ in range(2):
        assert client.sandbox(environment="writing").bash("cat /outputs/readme").output == "made"


def test_python_follows_a_virtual_environment_that_can_run_it(server, client):
    probe = "import sys; print(sys.prefix)"
    assert client.sandbox(environment="virtual").python(probe).output == "/opt/venv"
    bare = client.sandbox(environment="bare")
    assert bare.python(probe).output == "/usr"
    assert "lacks ipython" in setup_of(server, bare)["output"]


@pytest.mark.parametrize("daemon_dies", [False, True])
def test_a_long_setup_answers_running(make_server, daemon_dies):
    server = gated_server(make_server)
    client = server.client()
    made = client.call("new_sandbox")
    assert (made.status, made.is_error) == ("running", False)
    box = client.sandbox(made.meta["sandbox_id"])
    outputs = wait_at_gate(server, box.id)
    if daemon_dies:
        server.kill_daemon()
    assert box.call("status").meta["state"] == "busy"
    assert "setup script is still running" in box.call("write_file", path="x", content="").text
    step = box.bash("cat /tally; ls /outputs")
    assert step.status == "running"
    assert "setup script is still running" in step.text
    (outputs / "go").touch()
    assert box.wait_for_step(step.meta["step"]).output.endswith("Output:\nbegun")


def test_a_setup_that_ends_while_no_daemon_runs_is_kept(make_server):
    server = gated_server(make_server)
    client = server.client()
    box = client.sandbox()
    outputs = wait_at_gate(server, box.id)
    server.kill_daemon()
    (outputs / "go").touch()
    wait_until(lambda: not any(outputs.iterdir()))
    box.bash("cat /tally")
    assert box.wait_for_step(1).output.endswith("Output:\nbegun")
    assert setup_of(server, client.sandbox())["cached"]


def test_a_script_saved_with_windows_line_ends_runs(make_server):
    lines = ["[environments.default]", "setup = '''", "echo A=1 >>$SANDKEEP_ENV", "'''", ""]
    box = make_server("\r\n".join(lines)).client().sandbox()
    assert box.bash("echo ${#A}").output == "1"


@pytest.mark.parametrize("stopper", ["interrupt", "stop"])
def test_a_setup_that_was_cut_short_starts_afresh(make_server, stopper):
    server = gated_server(make_server)
    client = server.client()
    step = client.call("bash", sandbox_id="new", command="touch /ran")
    box = client.sandbox(step.meta["sandbox_id"])
    outputs = wait_at_gate(server, box.id)
    if stopper == "interrupt":
        box.call("interrupt")
    else:
        server.cli("stop")
    assert box.wait_for_step(1).status == "interrupted"
    (outputs / "go").touch()
    box.bash("cat /tally; test ! -e /ran")
    assert box.wait_for_step(2).output.endswith("Output:\nbegun")
