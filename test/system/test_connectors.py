"""Other MCP servers behind sandkeep: finding, starting, limits and faults."""

import contextlib
import json
import ssl
import subprocess

import pytest
from connecting import call, connector, failure, is_running, stand_in, start
from harness import wait_until
from stand_in import WebStandIn

TOKEN = "t0ken-of-the-connector"
CONFIG = stand_in("old") + stand_in("new", era="stateless")


def tool_names(client):
    return {tool["name"] for tool in client.request("tools/list")["tools"]}


def process_of(client, name="one"):
    return json.loads(call(client, f"{name}.process").text)


def wait_for_end(pids):
    wait_until(lambda: not any(map(is_running, pids)))


def test_the_tools_are_advertised_only_to_accounts_with_connectors(client, make_server):
    assert {"find_tools", "call_tool"} <= tool_names(client)
    assert "find_tools" in client.greeting["instructions"]
    assert len(client.greeting["instructions"]) <= 2048

    other = make_server(stand_in("theirs", 'accounts = ["somebody-else"]')).client()
    assert not {"find_tools", "call_tool"} & tool_names(other)
    assert "find_tools" not in other.greeting["instructions"]
    assert "No connectors" in failure(call(other, "theirs.echo"))


@pytest.mark.parametrize("name", ["old", "new"])
def test_a_small_result_comes_back_as_it_is_and_starts_no_sandbox(server, client, name):
    result = call(client, f"{name}.echo", text="héllo\n")
    assert (result.text, result.meta) == ("héllo\n", {"status": "ok"})
    assert server.json("ls") == []


def test_arguments_may_be_an_object_but_no_other_json(client):
    def echo(arguments):
        return client.call("call_tool", sandbox_id="new", tool="old.echo", arguments=arguments)

    assert echo({"text": "x"}).text == "x"
    assert echo(None).text == "The tool returned nothing."
    assert "must be a JSON object" in failure(echo("[1]"))
    assert "`arguments`: invalid JSON" in failure(echo("{'text': 1}"))


def test_a_search_covers_every_page_and_gives_schemas_on_demand(client):
    listing = client.call("find_tools").text
    assert "new.verbatim: " in listing
    assert "old.verbatim: " in listing
    assert "old.act" not in listing
    assert "Arguments" not in listing
    assert "`old` has 2 more tools" in listing

    assert client.call("find_tools", query="old Verbatim").text.startswith("old.verbatim: ")
    heading, schema = client.call("find_tools", query="new.echo").text.splitlines()
    assert heading == "new.echo: The stand-in's echo."
    assert json.loads(schema.removeprefix("Arguments: "))["type"] == "object"
    assert "No tool matches" in client.call("find_tools", query="zebra").text


def test_only_read_only_tools_are_offered_by_default(client, tmp_path):
    assert "not marked read-only" in failure(call(client, "old.act", trace=tmp_path / "trace"))
    assert not (tmp_path / "trace").exists()
    assert "has no tool `nope`" in failure(call(client, "old.nope"))
    assert "the connectors are: new, old" in failure(call(client, "echo"))


def test_a_changed_list_is_followed(client):
    assert call(client, "old.distrust", name="file").text == "done"
    assert "not marked read-only" in failure(call(client, "old.file", path="/dev/null"))
    assert call(client, "old.late").text == "here"


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ('{"content":[{"type":"text","text":"No such row"}],"isError":true}', "No such row"),
        ("5", "neither a result nor an error"),
        ('{"resultType":"input_required","requestState":"x"}', "answered `input_required`"),
        ('{"content":[{"type":"image","data":"!!!!"}]}', "not base64"),
        ('{"x":' + "[" * 70 + "]" * 70 + "}", "limit of 64 levels"),
    ],
)
def test_a_bad_answer_is_a_clear_error(client, result, words):
    assert words in failure(call(client, "new.verbatim", result=result))


def test_credentials_reach_the_connector_alone(make_server, tmp_path):
    (tmp_path / "key").write_text("key-from-a-file\n")
    env = f'A = {{ env = "MINE" }}, B = {{ file = "{tmp_path}/key" }}, API_KEY = "written-down"'
    server = make_server(
        stand_in("one", f'env = {{ {env}, REGION = "north-west" }}')
        + connector("loud", ["sh", "-c", "echo bad key $A >&2; exit 4"], f"env = {{ {env} }}")
        + stand_in("lacking", 'env = { A = { env = "NOWHERE" } }'),
        env={"MINE": TOKEN, "ANOTHER_SECRET": "of the daemon"},
    )
    client = server.client()
    seen = process_of(client)["env"]
    assert [seen[name] for name in ("A", "B", "API_KEY", "REGION")] == [
        *("[secret A]", "[secret B]", "[secret API_KEY]", "north-west")
    ]
    assert not {"MINE", "ANOTHER_SECRET", "SANDKEEP_CONFIG"} & seen.keys()
    assert "exited with code 4: bad key [secret A]" in failure(call(client, "loud.any"))
    assert "NOWHERE is not set" in failure(call(client, "lacking.echo"))

    found = client.call("find_tools")
    assert not found.is_error
    assert "one.echo" in found.text
    assert "`loud` exited" in found.text
    for log in ("daemon.log", "records/audit.log"):
        assert TOKEN not in (server.state / log).read_text()


def test_a_death_or_a_hang_is_an_error_and_a_restart_but_no_repeat(make_server, tmp_path):
    server = make_server(stand_in("one", 'tools = ["*"]'))
    client, trace = server.client(), tmp_path / "trace"
    first = process_of(client)["pids"]
    died = failure(call(client, "one.die", trace=trace))
    assert "exited with code 3" in died
    assert "may or may not have taken effect" in died
    wait_for_end(first)

    second = process_of(client)["pids"]
    server.configure(stand_in("one", 'tools = ["*"]\ntimeout = "2s"'))
    hung = failure(call(client, "one.act", trace=trace, until=tmp_path / "never"))
    assert "no answer within 2s" in hung
    server.configure(stand_in("one"))
    third = process_of(client)["pids"]
    wait_for_end(second)
    assert trace.read_text() == "effect\n" * 2

    server.kill_daemon()
    wait_for_end(third)


def test_edits_of_the_configuration_are_followed(make_server):
    server = make_server(stand_in("one", 'env = { N = "1" }'))
    client = server.client()
    first = process_of(client)["pids"]
    server.configure(stand_in("one", 'env = { N = "1" }\ntools = ["process"]'))
    assert process_of(client)["pids"][0] == first[0]
    assert "has not listed it" in failure(call(client, "one.echo"))

    server.configure(stand_in("one", 'env = { N = "2" }'))
    second = process_of(client)
    assert second["env"]["N"] == "2"
    wait_for_end(first)

    server.configure(
        connector("absent", ["no-such-program"])
        + connector("mute", ["sleep", "300"], 'start_timeout = "200ms"')
    )
    wait_for_end(second["pids"])
    assert "no-such-program: not found" in failure(call(client, "absent.any"))
    assert "no answer within" in failure(call(client, "mute.any"))


def test_a_slow_call_goes_on_and_is_fetched_not_repeated(make_server, tmp_path):
    settings = stand_in("one", f'tools = ["*"]\nenv = {{ CANCELLED = "{tmp_path}/cancelled" }}')
    server = make_server('inline_wait = "100ms"\n' + settings)
    client, slow = server.client(), {"trace": tmp_path / "trace", "until": tmp_path / "go"}
    assert call(client, "one.act", **slow).status == "running"
    wait_until(slow["trace"].exists)
    assert call(client, "one.act", **slow).status == "running"
    server.configure(settings)
    given_up = start(client, "one.act", **slow)
    client.call("find_tools")  # A round trip, so that the daemon has what was sent before.
    client.notify("notifications/cancelled", requestId=given_up.id)
    client.call("find_tools")
    slow["until"].touch()
    assert call(client, "one.act", **slow).text == "acted"
    assert slow["trace"].read_text() == "effect\n"

    pending = start(client, "one.act", trace=tmp_path / "second", until=tmp_path / "never")
    wait_until((tmp_path / "second").exists)
    client.notify("notifications/cancelled", requestId=pending.id)
    wait_until((tmp_path / "cancelled").exists)


def test_calls_past_the_limit_wait_their_turn(make_server, tmp_path):
    client, trace = make_server(stand_in("one", 'tools = ["*"]')).client(), tmp_path / "trace"
    trace.touch()
    calls = [start(client, "one.act", trace=trace, until=tmp_path / "go") for _ in range(20)]
    wait_until(lambda: trace.read_text().count("effect") >= 16)
    assert not client.call("find_tools").is_error
    assert trace.read_text().count("effect") == 16
    (tmp_path / "go").touch()
    assert {pending.result().text for pending in calls} == {"acted"}


def web_connector(name, web, more="", token=TOKEN):
    return (
        f'[connectors.{name}]\nurl = "{web.url}"\ntools = ["*"]\n{more}\n'
        f'headers = {{ Authorization = "Bearer {token}" }}\n'
    )


@pytest.mark.parametrize("era", ["handshake", "stateless"])
def test_a_connector_over_http(make_server, tmp_path, era):
    with contextlib.closing(WebStandIn(era, TOKEN)) as web:
        server = make_server(web_connector("web", web) + web_connector("bad", web, token="wr0ng"))
        client, trace = server.client(), tmp_path / "trace"
        assert call(client, "web.echo", text=f"é {TOKEN}").text == "é [secret Authorization]"
        assert "web.verbatim" in client.call("find_tools", query="verbatim").text
        refused = failure(call(client, "bad.echo"))
        assert "HTTP 401" in refused
        assert "wr0ng" not in refused

        web.refusals += [502, 429, 400]
        assert "HTTP 400: Not today" in failure(call(client, "web.act", trace=trace))
        assert "Try again in 7 s" in failure(call(client, "web.echo"))
        assert "may or may not" in failure(call(client, "web.act", trace=trace))
        web.sessions.clear()
        assert call(client, "web.act", trace=trace).text == "acted"
        assert trace.read_text() == "effect\n"
    assert "cannot be reached" in failure(call(client, "web.echo"))


def test_a_certificate_is_verified(make_server, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=Test", "-newkey", "ed25519"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with contextlib.closing(WebStandIn("handshake", TOKEN, tls)) as web:
        trust = f'ca_file = "{certificate}"'
        server = make_server(
            web_connector("known", web, trust)
            + web_connector("unknown", web)
            + web_connector("misnamed", web, trust).replace("127.0.0.1", "localhost")
        )
        client = server.client()
        assert call(client, "known.echo", text="x").text == "x"
        assert "certificate verify failed" in failure(call(client, "unknown.echo"))
        assert "certificate verify failed" in failure(call(client, "misnamed.echo"))
        server.configure("")
        wait_until(lambda: not web.sessions)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[connectors.a]", "needs a `url`, or a command"),
        ('[connectors."a.b"]\ncommand = ["x"]', "letters, digits"),
        ('[connectors.a]\ncommand = ["x"]\nurl = "https://example.org"', "beside `url`"),
        ('[connectors.a]\nurl = "http://example.org/mcp"', "allow_plain_http"),
        ('[connectors.a]\nurl = "https://example.org"\nheaders = { accept = "x" }', "cannot be"),
        ('[connectors.a]\ncommand = ["x"]\nheaders = { A = "x" }', "unknown key"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(server, tmp_path, table, words):
    (tmp_path / "bad.toml").write_text(table)
    errors = server.cli("--config", tmp_path / "bad.toml", "reference", check=False).stderr
    assert words in errors
    assert ", line " in errors
