"""The package manifests, and the files that a result names."""

import base64

from harness import gate, wait_until
from wheels import put_wheel, wheel

NAME, DATA = wheel("3.0")
CONFIG = f"""
exact_hibernation = true
[environments.prepared]
setup = '''
python3 -m venv --without-pip --system-site-packages /opt/env
echo {base64.b64encode(DATA).decode()} | base64 -d > /opt/{NAME}
python3 -m zipfile -e /opt/{NAME} /opt/env/lib/python3*/site-packages
echo 'PATH=/opt/env/bin:$PATH' >> "$SANDKEEP_ENV"
'''
"""
BUILD_DEB = """mkdir -p deb/DEBIAN
printf 'Package: tally-tools\nVersion: 1:2.0-1\nArchitecture: all\nDescription: x\n' \
    > deb/DEBIAN/control
dpkg-deb -b deb tools.deb &> /dev/null && dpkg -i tools.deb &> /dev/null"""


def manifest(server, box, name="requirements-added.txt"):
    file = server.state / "outputs" / box.id / name
    return file.read_text().splitlines() if file.exists() else None


def test_the_manifests_follow_every_way_of_installing(server, box):
    box.python("import json")
    assert box.bash("ls /outputs").output == ""

    name = put_wheel(box, "1.0")
    assert box.python(f"!pip install -q {name}").output == ""
    assert manifest(server, box) == [
        f"# tally-kit is not from an index, but from file:///workspace/{name}",
        "tally-kit==1.0",
    ]
    everything = manifest(server, box, "pip-freeze-full.txt")
    assert "tally-kit==1.0" in everything
    assert any(line.startswith("numpy==") for line in everything)

    put_wheel(box, "2.0")
    box.bash("pip install -q --no-index --find-links . tally-kit==2.0 > /dev/null 2>&1 &")
    wait_until(lambda: manifest(server, box) == ["tally-kit==2.0"])

    assert box.bash(BUILD_DEB).output == ""
    assert manifest(server, box, "apt-added.txt") == ["tally-tools=1:2.0-1"]
    server.cli("hibernate", box.id)
    assert "Added packages: tally-kit==2.0, tally-tools=1:2.0-1 (apt)" in box.call("status").text

    box.bash("pip uninstall -qy tally-kit; dpkg -r tally-tools")
    assert manifest(server, box) == []
    assert manifest(server, box, "apt-added.txt") is None
    assert "Added packages" not in box.call("status").text


def test_a_setup_in_a_virtual_environment_is_listed_and_still_cached(server, client):
    for cached in (False, True):
        box = client.sandbox(environment="prepared")
        shown = server.json("show", box.id)
        assert (shown["setup"]["cached"], shown["packages"]) == (cached, ["tally-kit==3.0"])
        assert manifest(server, box) == ["tally-kit==3.0"]
    box.bash("rm -r /opt/env/lib/python3*/site-packages/tally*")
    assert manifest(server, box) == []


def test_what_sandkeep_writes_during_a_step_is_not_that_steps_file(box):
    box.python("1")
    running = box.start("bash", command=gate("go") + "; touch /outputs/mine")
    box.wait_at_gate("go")
    assert not box.call("export").is_error
    box.open_gate("go")
    assert running.result().output == "Saved /outputs/mine"


def test_a_result_names_the_files_of_its_own_step(server, box):
    box.call("write_file", path="/outputs/given", content="")
    assert box.bash("echo 1 > /outputs/a.csv").output == "Saved /outputs/a.csv"
    assert box.bash("cat /outputs/a.csv").output == "1"

    many = box.bash("mkdir -p /outputs/z/0; touch /outputs/z/0/{100..399}").output
    assert many.endswith("/outputs/z/0/109 and 290 more")
    for _ in range(2):
        nothing_kept = box.bash("ls /outputs/z; touch /outputs/t; rm /outputs/t").output
        assert nothing_kept.startswith("0")
        assert "Saved" not in nothing_kept
        code = "import os; os.makedirs('/outputs/n/m', exist_ok=True)\n"
        code += "for p in ('n/m/new', 'z/0/200'): open(f'/outputs/{p}', 'a').write('x');"
        assert box.python(code).output.endswith("Saved /outputs/n/m/new, /outputs/z/0/200")
        server.cli("hibernate", box.id)
    assert "checkpoint" not in (server.state / "daemon.log").read_text().partition(box.id)[2]


def test_outputs_have_a_quota_and_a_retention_of_their_own(make_server):
    server = make_server('outputs_limit = "4MiB"\ngrace = "100ms"\noutputs_retention = "1s"')
    box = server.client().sandbox()
    filling = box.bash(
        "for i in {1..600}; do head -c 1M /dev/zero >> /outputs/big; sleep 0.1; done"
    )
    assert filling.is_error
    assert "outputs_limit" in filling.text
    assert box.bash("mv /outputs/big .").status == "ok"

    box.call("end_sandbox")
    wait_until(lambda: "outputs were deleted" in box.call("status").text)
    assert not (server.state / "outputs" / box.id).exists()
