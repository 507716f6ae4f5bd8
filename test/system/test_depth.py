"""An environment's depth, and the count of a sandbox's work."""

import json

import pytest
from connecting import call, stand_in

CONFIG = f"""
spares = true
[environments.quick]
depth = "quick"
[automations.audit]
prompt = "Look closely."
depth = "deep"
{stand_in("one")}
"""
LOG = "".join(f"line {number} of a long log\n" for number in range(5000))


@pytest.fixture(scope="module")
def log(server):
    (path := server.folder / "log").write_text(LOG)
    return path


def test_depth_sets_previews_and_guidance(server, client, log):
    previews = []
    for environment, depth, lines in [
        ("quick", "quick", 15),
        ("default", "standard", 60),
        ("automation:audit", "deep", 100),
    ]:
        made = client.call("new_sandbox", environment=environment)
        box = client.sandbox(made.meta["sandbox_id"])
        for reply in made, box.call("status"):
            assert (f"Depth: {depth}. " in reply.text) == (depth != "standard")
        shown = [int(line) for line in box.bash("seq 5000").output.split("\n") if line.isdigit()]
        assert shown == [*range(1, lines + 1), *range(5001 - lines, 5001)]
        assert box.bash("seq 200").output.count("\n") == 199
        previews.append(len(call(client, "one.file", box.id, path=log).text))
    assert previews[0] < previews[1] < previews[2]

    server.configure(CONFIG.replace('"deep"', '"quick"'))
    assert "Depth: deep. " in client.call("new_sandbox", fork_of=box.id).text


def test_an_unknown_depth_is_refused(make_server):
    refusal = make_server('environments.a.depth = "shallow"').cli("ls", check=False).stderr
    assert "the depths are: deep, quick, standard" in refusal


def test_work_is_counted_and_kept(server, client, log):
    replies = [client.call("bash", sandbox_id="new", command="sleep 0.1; printf %50000s")]
    box = client.sandbox(replies[0].meta["sandbox_id"])
    replies.append(call(client, "one.file", box.id, path=log))
    replies.append(box.bash(f"sandkeep call-tool one.file '{json.dumps({'path': str(log)})}' >got"))
    produced = 50_000 + 2 * len(LOG)
    server.cli("hibernate", box.id)
    replies.append(box.call("status"))
    assert "Work: 3 calls in " in replies[-1].text
    assert "tokens saved (an estimate)" in replies[-1].text
    server.cli("stop")

    work = server.json("show", box.id)["work"]
    returned = sum(len(reply.text.encode()) for reply in replies)
    assert work.pop("time_ms") >= 100
    assert work == {
        "calls": 4,
        "bytes_produced": produced,
        "bytes_returned": returned,
        "estimated_tokens_saved": (produced - returned) // 4,
    }
    assert "Work: 4 calls in " in server.cli("show", box.id).stdout
