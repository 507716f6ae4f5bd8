"""Named environments, and automations as prompts."""

import re

import pytest
from harness import ProtocolError

CONFIG = """
[profiles.small]
memory_limit = "300MiB"

[environments.default]
allowed_hosts = ["mirror.example.test"]

[environments.closed]
description = "For patient data."
network = "none"
profile = "small"
retention = "30d"
tools = ["run_script", "read_file"]

[environments.open]
network = "full"

[automations.triage]
description = "Look for errors."
prompt = "Errors of {{ service }} over {{window}}, as of {{now}}. Keep {{not a name}}."
parameters = { window = "15m", now = "never" }
environment = "closed"

[automations.report]
prompt = "Report as {{style}}."
parameters = { style = "a table" }
setup = 'echo "style=$style FORMAT=$FORMAT" > seen'
variables = { FORMAT = "markdown" }
network = "none"
profile = "small"

[automations.confused]
prompt = "Report in {{FORMAT}} for {{time-window}}."
variables = { FORMAT = "markdown" }
"""


def prompt_text(client, name, **arguments):
    (message,) = client.request("prompts/get", name=name, arguments=arguments)["messages"]
    assert message["role"] == "user"
    return message["content"]["text"]


def test_status_lists_the_environments(client):
    text = client.call("status").text
    assert "default: image default, network trusted, profile default" in text
    assert "closed: image default, network none, profile small. For patient data." in text


def test_a_sandbox_has_its_environments_settings(server, client):
    box = client.sandbox(environment="closed")
    facts = server.json("show", box.id)
    assert (facts["environment"], facts["network"]) == ("closed", "none")
    assert facts["limits"]["memory_limit"] == 300 * 2**20
    assert facts["expires_at"] > server.json("show", client.sandbox().id)["expires_at"]


def test_only_the_environments_tools_work(client):
    box = client.sandbox(environment="closed")
    assert box.python("6 * 7").output == "42"
    for refused in (
        box.bash("touch made"),
        box.python("touch made", language="bash"),
        box.call("write_file", path="made", content=""),
    ):
        assert refused.is_error
        assert "`closed` does not allow" in refused.text
        assert "run_script, read_file" in refused.text
    assert not box.exists("made")
    assert "tools: run_script, read_file" in box.call("status").text
    assert not box.call("interrupt").is_error
    assert client.sandbox(fork_of=box.id).bash("true").is_error


def test_a_refused_tool_makes_no_sandbox(make_server):
    server = make_server('[environments.default]\ntools = ["run_script"]')
    assert server.client().call("bash", sandbox_id="new", command="true").is_error
    assert server.json("ls") == []


def test_every_tool_can_be_listed(server, make_server):
    names = [tool["name"] for tool in server.json("reference")["tools"]]
    assert make_server(f"[environments.default]\ntools = {names}").json("ls") == []


@pytest.mark.parametrize(
    ("environment", "asked", "granted"),
    [
        ("default", "none", True),
        ("default", "full", False),
        ("closed", "trusted", False),
        ("open", "trusted", True),
    ],
)
def test_a_caller_may_only_narrow_the_network(server, client, environment, asked, granted):
    made = client.call("new_sandbox", environment=environment, network=asked)
    assert made.is_error != granted
    if granted:
        assert server.json("show", made.meta["sandbox_id"])["network"] == asked
    else:
        assert f"`{asked}` is wider" in made.text
        assert environment in made.text


def test_a_fork_cannot_leave_its_parents_policy(server, client):
    parent = client.sandbox(network="none")
    assert "wider" in client.call("new_sandbox", fork_of=parent.id, network="trusted").text
    assert "keeps" in client.call("new_sandbox", fork_of=parent.id, environment="open").text
    assert server.json("show", client.sandbox(fork_of=parent.id).id)["network"] == "none"


def test_an_unknown_environment_is_named(client):
    refused = client.call("new_sandbox", environment="clsoed")
    assert refused.is_error
    assert "`clsoed`" in refused.text
    assert "closed, default, open" in refused.text


def test_later_edits_reach_only_new_sandboxes(make_server):
    edition = "[environments.default]\nnetwork = '{0}'\nsetup = 'echo E={0} >> $SANDKEEP_ENV'\n"
    server = make_server(edition.format("none"))
    client = server.client()
    old = client.sandbox()
    server.cli("hibernate", old.id)
    server.configure(edition.format("full") + "tools = ['run_script']")
    assert old.bash("echo $E").output == "none"
    assert server.json("show", old.id)["network"] == "none"
    new = client.sandbox()
    assert new.python("import os; print(os.environ['E'])").output == "full"
    assert new.bash("true").is_error


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("[environments.a]\nnetwork = 'open'", "none, trusted"),
        ("[environments.a]\nprofile = 'huge'", "no profile `huge`"),
        ("[environments.a]\ntools = ['bsh']", "no tool `bsh`"),
        ("[environments.a]\nallowed_hosts = ['https://a.test/x']", "allowed_hosts"),
        ("[environments.a]\nvariables = { 1ST = 'x' }", "1ST: a name has only letters"),
        ("[environments.a]\nvariables = { A-B = 'x' }", "A-B: a name has only letters"),
        ("[environments.a]\nsecrets = { KEY = 'typed-in' }", "KEY: must be { env"),
        ("[automations.a]\nenvironment = 'nowhere'", "no environment `nowhere`"),
        ("[automations.a]\nnetwork = 'full'\nprompt = 'x'", "wider than the default"),
        ("[automations.a]\nsetup = 'x'\nprompt = 'x'\nenvironment = 'default'", "beside"),
    ],
)
def test_a_bad_setting_is_refused_with_its_line(make_server, setting, complaint):
    server = make_server(setting)
    line = server.config.read_text().splitlines().index(setting.splitlines()[1]) + 1
    message = server.cli("ls", check=False).stderr
    assert f"line {line}:" in message
    assert complaint in message
    assert "typed-in" not in message


def test_automations_are_prompts(client):
    assert "prompts" in client.greeting["capabilities"]
    prompts = {prompt["name"]: prompt for prompt in client.request("prompts/list")["prompts"]}
    assert prompts["triage"]["description"] == "Look for errors."
    assert prompts["triage"]["arguments"] == [{"name": "service", "required": True}]
    assert prompts["report"]["arguments"] == []
    assert [each["name"] for each in prompts["confused"]["arguments"]] == ["FORMAT", "time-window"]


def test_parameters_beat_arguments_and_built_ins_beat_both(client):
    text = prompt_text(client, "triage", service="{{window}} $(api)", window="1y", now="soon")
    assert re.match(r"Errors of {{window}} \$\(api\) over 15m, as of 2\d{3}-\d\d-\d\dT", text)
    assert "Keep {{not a name}}" in text
    assert 'environment="closed"' in text


@pytest.mark.parametrize(
    ("name", "named"), [("triage", "{{service}}"), ("confused", "{{FORMAT}}"), ("absent", "absent")]
)
def test_an_unknown_placeholder_or_prompt_is_named(client, name, named):
    with pytest.raises(ProtocolError) as refusal:
        prompt_text(client, name)
    assert refusal.value.code == -32602
    assert named in refusal.value.message


def test_an_automation_can_bring_its_own_environment(server, client):
    text = prompt_text(client, "report")
    assert text.startswith("Report as a table.")
    box = client.sandbox(environment=re.search(r'environment="(.*?)"', text)[1])
    assert box.bash("cat seen; echo [$style]").output == "style= FORMAT=markdown\n[]"
    facts = server.json("show", box.id)
    assert (facts["network"], facts["profile"]) == ("none", "small")
