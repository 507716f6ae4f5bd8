"""Something of each kind that users store, and the check that all of it is there.

Run as root, `stored_state.py ARCHIVE` packs what $SANDKEEP_BINARY stores. An archive is made once
for each format version, and never again.
"""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import Server
from keeping import INSTALL_PACKAGE, lost, ok
from serving import Site

ENV = {"STORED_SECRET": "a secret of the first release"}
CONFIG = """
retention = "36500d"
grace = "36500d"
link_lifetime = "36500d"
[environments.lab]
setup = 'echo made > /opt/by-setup; echo "export FROM_SETUP=yes" >> "$SANDKEEP_ENV"'
secrets = { KEY = { env = "STORED_SECRET" } }
[memory.personal]
retention = "36500d"
[memory.organization]
retention = "36500d"
"""
VARIABLES = """
import os, numpy as np, pandas as pd
a = [1]; b = {"same": a}; key = os.environ["KEY"]
table = pd.DataFrame({"n": np.arange(1000), "name": "café"})
def total(): return int(table.n.sum())
"""
FILES = """
mkdir deep; cd deep; export MARK=kept; ln -s ../notes.txt link; rm /etc/debian_version
echo 1,2 > /outputs/table.csv
"""


def fill(site):
    """Returns what `check` must know."""
    server = site.server
    tokens = {name: site.token(name) for name in ("ana", "ben", "revoked")}
    server.cli("token", "revoke", tokens["revoked"][:12])
    ana = site.client(tokens["ana"])

    live = ana.sandbox(name="study", environment="lab")
    ok(live.python(VARIABLES))
    ok(live.bash(INSTALL_PACKAGE + FILES))
    ok(live.call("write_file", path="notes.txt", content="é\n"))
    link = live.call("share_file", path="/outputs/table.csv").meta["url"]
    server.cli("runs", "grant", live.id, "ben", "--owner", "ana")
    ok(ana.call("remember", text="I prefer violin plots"))
    ok(ana.call("remember", text="Lane 3 was underloaded", scope="organization"))

    ended = ana.sandbox()
    ok(ended.python("answer = 42; print(answer, file=open('/outputs/answer', 'w')); answer"))
    ok(ended.call("end_sandbox"))
    return {"tokens": tokens, "live": live.id, "ended": ended.id, "link": link}


def check(site, facts):
    server, tokens = site.server, facts["tokens"]
    assert site.request("POST", "/mcp", token=tokens["revoked"]).status == 401
    assert site.request("GET", facts["link"]).body == b"1,2\n"
    assert facts["ended"] in server.cli("audit", "--account", "ana").stdout
    ana, ben = site.client(tokens["ana"]), site.client(tokens["ben"])

    assert "study" in ana.call("status").text
    live = ana.sandbox(facts["live"])
    assert VARIABLES.strip() in live.call("status", step=1).text
    result = live.python("import tiny; b['same'] is a, total(), table.name[0], tiny.ANSWER")
    assert ok(result) == "(True, 499500, 'café', 42)"
    assert (lost(result), result.meta["step"]) == (set(), 3)
    assert ok(live.python("key == os.environ['KEY']")) == "True"
    shown = live.bash("echo $PWD $MARK $FROM_SETUP $(cat link /opt/by-setup /etc/debian_* 2>&-)")
    assert ok(shown) == "/workspace/deep kept yes é made"
    assert "tiny==1.0" in live.call("read_file", path="/outputs/requirements-added.txt").text

    assert "violin" in ana.call("recall", query="plots").text
    assert "violin" not in ben.call("recall", query="plots").text
    assert "underloaded" in ben.call("recall", query="lane").text
    colleague = ben.sandbox()
    ok(colleague.call("mount_run", run=f"outputs-{live.id}"))
    assert ok(colleague.bash("cat /runs/*/table.csv")) == "1,2"

    assert "sandkeep restore" in ana.sandbox(facts["ended"]).python("answer").text
    server.cli("rebuild", server.state / "outputs" / facts["ended"])


def configure_with_own_image(server):
    """The archive's sandboxes name a build that no other host has, so it gets today's files."""
    home = Path(os.environ.get("XDG_DATA_HOME", Path.home() / ".local/share"))
    todays = (Path("/var/lib") if os.geteuid() == 0 else home) / "sandkeep/images/default"
    image = server.folder / "images/default-stored"
    image.mkdir(parents=True, exist_ok=True)
    (image / "rootfs").symlink_to(todays.resolve() / "rootfs")
    image.with_name("default").symlink_to(image.name)
    server.configure(f'images_dir = "{image.parent}"\n{CONFIG}')
    return image


def pack(archive):
    with contextlib.closing(Server(env=ENV)) as server:
        (configure_with_own_image(server) / "image.json").write_text('{"version": 1}')
        with contextlib.closing(Site(server)) as site:
            (server.folder / "facts.json").write_text(json.dumps(fill(site)))
        server.cli("stop")
        kept = ["facts.json", "images/default-stored/image.json"]
        kept += [f"state/{name}" for name in ("records", "sandboxes", "layers", "outputs")]
        tar = ["tar", "--numeric-owner", "--exclude=layer/work", "-C", server.folder, "-caf"]
        subprocess.run([*tar, Path(archive).resolve(), *kept], check=True)


def unpack(archive, server):
    """Puts the archive's state in the server's place, and returns the facts."""
    subprocess.run(["tar", "--numeric-owner", "-C", server.folder, "-xpf", archive], check=True)
    configure_with_own_image(server)
    return json.loads((server.folder / "facts.json").read_text())


if __name__ == "__main__":
    pack(sys.argv[1])
