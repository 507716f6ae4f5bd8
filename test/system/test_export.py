"""Exporting an analysis, running its notebook, and rebuilding it."""

import base64
import contextlib
import json
import os
import shutil
from types import SimpleNamespace

import pytest
from git_server import GitServer
from harness import Server, gate, wait_until
from wheels import put_wheel, wheel

# What rightly differs between two runs, in the output and in files.
NOISY = """
import datetime, time
began = time.perf_counter()
print(object(), datetime.datetime.now(), {'a', 'b', 'c', 'd', 'e', 'f'})
table.to_csv('/outputs/table.csv.gz')
table.plot().figure.savefig('/outputs/plot.pdf')
plt.savefig('/outputs/plot.svg')
print(f'took {time.perf_counter() - began:.6f} s')
"""
# Jupyter is not in the default image. This runs the cells as it would.
RUN_NOTEBOOK = """
import json
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for cell in json.load(open('analysis.ipynb'))['cells']:
    tags = cell['metadata'].get('tags', [])
    if cell['cell_type'] == 'code' and 'skip-execution' not in tags:
        assert shell.run_cell(''.join(cell['source'])).success or 'raises-exception' in tags
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """An analysis with something of everything, exported while it slept."""
    folder = tmp_path_factory.mktemp("study")
    data = folder / "runs/run-1/requests.csv"
    data.parent.mkdir(parents=True)
    data.write_text("day,ms\n2020-01-01,12\n2020-01-02,30\n")
    (folder / "git").mkdir()
    with GitServer(folder / "git") as forge:
        config = f'[[runs]]\npath = "{folder}/runs"\n[git]\nhosts = ["{forge.host}"]'
        with contextlib.closing(Server(config)) as server:
            box = server.client().sandbox()
            repository = forge.create("tools", commits=2)
            box.call("mount_run", run="run-1")
            box.call("clone_repo", url=repository.url)
            box.call("write_file", path="sub/scale", content="2\n")
            steps = [
                box.bash("cd sub; export UNIT=ms"),
                box.python("tries = 1\nimport tally\ntries += 10"),
                box.bash(f"pip install ../{put_wheel(box, '1.0')}"),
                box.bash(
                    "echo $UNIT $(cat scale ../tools/counter.txt) | tee /outputs/unit; seq 500"
                ),
                box.python(
                    "import pandas as pd, matplotlib.pyplot as plt, tally\n"
                    "table = pd.read_csv('/runs/run-1/requests.csv')"
                ),
                box.python("print(f'{table.day[0]} took {table.ms[0]} ms')"),
                box.python(NOISY),
                box.python("tries += 100\nimport os; os._exit(1)"),
                box.python("tries += 1000\nwhile True: pass", timeout=1),
                box.python("print('ends with', tries, tally.release)"),
            ]
            failed = {step.meta["step"]: step.status for step in steps if step.is_error}
            assert failed == {2: "error", 8: "crashed", 9: "timeout"}
            commit = repository.git("rev-parse", "main")
            repository.commit()
            server.cli("hibernate", box.id)
            server.cli("export", box.id, "--to", folder / "export")
            assert server.json("show", box.id)["state"] == "hibernated"
            yield SimpleNamespace(
                server=server,
                box=box,
                data=data,
                commit=commit,
                url=repository.url,
                export=folder / "export",
            )


def test_the_export_has_it_all(study):
    handoff = (study.export / "HANDOFF.md").read_text()
    for part in (
        study.box.id,
        "/runs/run-1",
        study.commit,
        "sub/scale",
        "`table`",
        "tally-kit==1.0",
    ):
        assert part in handoff
    cells = json.loads((study.export / "analysis.ipynb").read_text())["cells"]
    steps = {cell["execution_count"]: cell for cell in cells if cell.get("execution_count")}
    assert steps[4]["outputs"][0]["text"].split()[3:] == [str(n) for n in range(1, 501)]
    assert base64.b64decode(steps[7]["outputs"][1]["data"]["image/png"]).startswith(b"\x89PNG")
    assert steps[2]["metadata"]["tags"] == ["raises-exception"]
    assert steps[8]["metadata"]["tags"] == ["skip-execution"]


def test_exporting_again_spares_a_notebook_that_was_edited(study, tmp_path):
    export = ("export", study.box.id, "--to", tmp_path / "export")
    for _ in range(2):
        study.server.cli(*export)
    notebook = tmp_path / "export/analysis.ipynb"
    notebook.write_text("edited")
    later = notebook.stat().st_mtime + 1  # A file's time is only as fine as the clock's tick.
    os.utime(notebook, (later, later))
    assert "changed after the last export" in study.server.cli(*export, check=False).stderr
    assert notebook.read_text() == "edited"


def test_its_packages_install_and_its_notebook_runs_top_to_bottom(study):
    client = study.server.client()
    made = client.call("new_sandbox", rebuild_from=study.box.id)
    assert "Confirmed 1 of 1 packages.\nok tally-kit==1.0" in made.output
    box = client.sandbox(made.meta["sandbox_id"])
    box.call("mount_run", run="run-1")
    box.call("clone_repo", url=study.url, ref=study.commit)
    study.server.cli("cp", study.export, f"{box.id}:/tmp")
    box.call("write_file", path="/tmp/run.py", content=RUN_NOTEBOOK)
    printed = box.bash("cd /tmp/export; python3 /tmp/run.py | grep -vx '[0-9]*'").output
    assert "ms 2 2\n" in printed
    assert "ends with 1001 1.0" in printed


def test_it_reproduces_until_an_input_changes(study):
    report = study.server.cli("rebuild", study.export).stdout
    assert "same output: 1, 2, 3, 4, 5, 6, 7, 10\n" in report
    assert "figures/step-7-1.png, plot.pdf, plot.svg, table.csv.gz, unit\n" in report
    assert report.endswith("Packages are the same.\nReproduced.\n")

    # It reads like a timing, but it is data.
    original = study.data.read_text()
    study.data.write_text(original.replace(",12", ",13"))
    changed = study.server.cli("rebuild", study.export, check=False)
    study.data.write_text(original)
    assert changed.returncode == 1
    assert "was '2020-01-01 took 12 ms', is now '2020-01-01 took 13 ms'" in changed.stdout
    assert "step 7: table.csv.gz" in changed.stdout
    assert changed.stdout.endswith("Not reproduced: it first differs at step 6.\n")


def test_an_export_from_elsewhere_is_not_trusted(study, tmp_path):
    export = shutil.copytree(study.export, tmp_path / "export")
    file = export / "sandkeep-export/record.json"
    record = json.loads(file.read_text())
    (tmp_path / "private").write_text("private")

    def rebuild(**changes):
        file.write_text(json.dumps(record | changes))
        done = study.server.cli("rebuild", export, check=False)
        assert done.returncode == 1
        return done.stdout + done.stderr

    assert "format 99" in rebuild(format=99)
    assert "is not an export" in rebuild(steps="many")
    assert "--environment" in rebuild(environment="other")
    (export / "sandkeep-export/link").symlink_to(tmp_path / "private")
    events = [{"kind": "write", "path": "x", "copy": name} for name in ("link", "../../private")]
    report = rebuild(steps=[], events=[*events, {"kind": "mount", "path": "absent"}])
    assert report.count("Failed before step 1") == 3
    assert "no run `absent`" in report


def test_a_requirements_file_as_windows_saves_it_with_a_package_that_is_gone(study, tmp_path):
    name, data = wheel("2.0")
    (study.data.parent / name).write_bytes(data)
    lines = ["--no-index", "-f /runs/run-1", "Tally_Kit == 2.0  # pinned", "gone==1", "$(id); x"]
    (study.data.parent / "needs.txt").write_bytes("\r\n".join(lines).encode("utf-16"))
    client = study.server.client()
    made = client.call("new_sandbox", rebuild_from="/runs/run-1/needs.txt")
    assert made.is_error
    for part in ("ok Tally_Kit == 2.0", "FAILED gone==1", "FAILED $(id); x: needs.txt, line 5"):
        assert part in made.text
    assert "sandkeep rebuild" in client.call("new_sandbox", rebuild_from=str(tmp_path)).text


def test_a_busy_sandbox_exports_beside_the_users_files_and_links(study, tmp_path):
    box = study.server.client().sandbox()
    (tmp_path / "host").write_text("untouched")
    box.bash(
        f"cd /outputs; echo mine > analysis.ipynb; ln -s {tmp_path}/host HANDOFF.md;"
        f"ln -s {tmp_path} sandkeep-export; cd /workspace"
    )
    running = box.start("bash", command=gate("go"))
    box.wait_at_gate("go")
    for _ in range(2):
        assert "HANDOFF-2.md, analysis-2.ipynb, pip" in box.call("export").output
    box.open_gate("go")
    running.result()
    assert box.bash("cat /outputs/analysis.ipynb").output == "mine"
    assert os.listdir(tmp_path) == ["host"]
    assert (tmp_path / "host").read_text() == "untouched"

    box.call("end_sandbox")
    assert "has ended" in (study.server.state / "outputs" / box.id / "HANDOFF-2.md").read_text()


def test_a_sandbox_that_expires_asleep_is_exported(make_server):
    server = make_server('retention = "2s"')
    box = server.client().sandbox()
    box.bash("echo remembered")
    server.cli("hibernate", box.id, check=False)
    notebook = server.state / "outputs" / box.id / "analysis.ipynb"
    wait_until(notebook.exists)
    assert "remembered" in notebook.read_text()
