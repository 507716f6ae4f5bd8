"""The official filesystem and everything servers as connectors."""

import json
import subprocess
import sys

import pytest
from connecting import call, failure, official
from harness import BINARY, PATIENCE, REPOSITORY
from keeping import ok

LOGS = REPOSITORY.parent / "shared/data/logs"
CONFIG = official("all", "everything", "stdio") + official("logs", "filesystem", LOGS)
needs_logs = pytest.mark.skipif(not LOGS.is_dir(), reason=f"needs {LOGS}")


def test_the_everything_server(server, client):
    assert client.call("find_tools", query="sum of numbers").text.startswith("all.get-sum: ")
    assert "is 5" in call(client, "all.get-sum", a=2, b=3).text
    assert "Invalid" in failure(call(client, "all.get-sum", a="two"))
    assert call(client, "all.get-tiny-image").images[0].startswith(b"\x89PNG")
    assert "humidity" in json.loads(
        call(client, "all.get-structured-content", location="Chicago").text
    )
    assert call(client, "all.get-resource-links", count=2).text.count("Link: ") == 2
    assert "base64 blob" in call(client, "all.get-resource-reference", resourceType="Blob").text
    assert "not offered" in failure(call(client, "all.toggle-simulated-logging"))
    assert server.json("ls") == []


@needs_logs
def test_real_logs_are_investigated_with_few_bytes_to_the_model(client):
    replies = [client.call("find_tools", query="read text file")]
    assert replies[0].text.startswith("logs.read_text_file: ")
    assert "not offered" in failure(call(client, "logs.write_file", path=LOGS / "x", content=""))
    paths, sandbox_id = {}, "new"
    for log in sorted(LOGS.glob("*.log")):
        replies.append(stored := call(client, "logs.read_text_file", sandbox_id, path=log))
        assert f"({log.stat().st_size} bytes), 2000 lines.\nIt begins:" in stored.text
        paths[log.name.partition("_")[0]] = stored.meta["output_path"]
        sandbox_id = stored.meta["sandbox_id"]

    replies.append(
        client.sandbox(sandbox_id).python(f"""
import sandkeep
def count(log, words): return sum(words in line for line in open({paths}[log]))
zookeeper = sandkeep.call_tool("logs.read_text_file", path="{LOGS}/Zookeeper_2k.log")
assert zookeeper == open({paths}["Zookeeper"], newline="").read()
print(count("Apache", "[error]"), count("OpenSSH", "Failed password"), count("HDFS", " WARN "),
      *(zookeeper.count(f" - {{level}} ") for level in ("WARN", "INFO", "ERROR")))
""")
    )
    assert ok(replies[-1]) == "595 520 80 1318 669 13"
    produced = sum(log.stat().st_size for log in LOGS.glob("*.log"))
    assert sum(len(json.dumps(reply.raw)) for reply in replies) < 0.02 * produced

    finding = "The Zookeeper log has 1318 warnings."
    assert not client.sandbox(sandbox_id).call("remember", text=finding).is_error
    assert finding in client.call("new_sandbox", name="zookeeper again").text


def test_the_example_gets_its_answers():
    command = [sys.executable, "-B", REPOSITORY / "examples/investigation.py", BINARY]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=2 * PATIENCE, check=False
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert done.stdout.endswith("every answer is right.\n")
