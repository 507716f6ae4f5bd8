"""What connectors must not give away, and how fast scripts may ask."""

import sys
from pathlib import Path

from connecting import call, connector, failure, stand_in
from harness import wait_until

FLOOD = """
import socket, time
began = time.monotonic()
for _ in range(2400):
    with socket.socket(socket.AF_UNIX) as line:
        line.connect("\\0sandkeep-scripts")
        line.sendall(b"{}\\n")
        assert line.recv(1)
print(time.monotonic() - began)
"""


def test_credentials_among_a_commands_arguments_are_masked(make_server):
    hidden = [
        *("--token", "hidden-one", "--api-key=hidden-two", "DB_PASSWORD=hidden-three"),
        *("--header", "Authorization: Bearer hidden-four", "postgres://ana:hidden-five@db/a"),
        *("--dsn=mysql://ana:hidden-six@db", "https://db/mcp?access_token=hidden-seven"),
    ]
    shown = "--keyspace production --key /etc/key.pem --no-auth --read-only https://db/a"
    program = [sys.executable, Path(__file__).with_name("stand_in.py"), "handshake"]
    server = make_server(connector("one", [*program, *hidden, *shown.split()]))
    text = call(server.client(), "one.echo", text=" ".join([*hidden, shown])).text
    assert "hidden" not in text
    assert text.count("[secret ") == 7
    assert text.endswith(shown)


def test_a_kept_answer_needs_the_permission_still(make_server, tmp_path):
    allowed = stand_in("one", 'tools = ["*"]')
    server = make_server('inline_wait = "100ms"\n' + allowed)
    client, slow = server.client(), {"trace": tmp_path / "trace", "until": tmp_path / "go"}
    assert call(client, "one.act", **slow).status == "running"
    wait_until(slow["trace"].exists)
    slow["until"].touch()
    server.configure(stand_in("one", 'tools = ["*"]\naccounts = ["ana"]') + stand_in("two"))
    assert "There is no tool" in failure(call(client, "one.act", **slow))
    server.configure(stand_in("one"))
    assert "not offered" in failure(call(client, "one.act", **slow))


def test_scripts_past_their_rate_wait(box):
    # 2,000 at once, and then 200 a second.
    assert float(box.python(FLOOD).output) > 1.9
