"""The explorer in Chromium. This sets the scene for test/typescript/explorer/page.test.mjs."""

import contextlib
import json
import sqlite3
import subprocess

from harness import BINARY, PATIENCE, REPOSITORY
from serving import Site

CONFIG = """
[environments.prepared]
setup = "echo prepared $((6 * 7))"
"""

PLOT = """
import matplotlib.pyplot as plt
qualities = [1, 2, 3]
def share(part): return part / 0
plt.plot(qualities)
print("mean", sum(qualities) / 3)
"""

FAILURE = r"""
print("1%\r100%\n\x1b[31mred\x1b[0m")
share(1)
"""

FILES = r"""
import gzip, os, pathlib
os.chdir("/outputs")
for name, content in {
    "excel.csv": 'name,note\r\n"Zoë, A","said ""hi""\r\nand left"\r\nB,\r\n'.encode("utf-8-sig"),
    "german.csv": "Größe;Preis, netto\r\n1,5;2,25\r\n3;4,5".encode("cp1252"),
    "unicode.tsv": "gene\tµ\r\na,b\t1\r\n".encode("utf-16"),
    "declared.csv": b"sep=;\na,b;c\n1,2;3\n",
    "from-r.tsv": b'"x"\t"y"\n"row1"\t1\t2\n',
    "commented.csv.gz": gzip.compress(b"# made by hand, twice\na,b\r1,2\r"),
    "variants.tsv": b"##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t2\n",
    "sample-sheet.csv": b"[Samples]\nName,Index\nliver,ACGT\n",
    "trailing.csv": b"a,b\n1,2,\n",
    "one-column.csv": b"only\n\n1\n",
    "huge.csv": b"a,b\n" + b"1,2\n" * 1_000_000,
    "empty.txt": b"",
    "model.bin": bytes(range(256)),
}.items():
    pathlib.Path(name).write_bytes(content)
"""


def add_finished_steps(server, sandbox_id, count):
    """Running this many would take longer than all the rest."""
    result = json.dumps({"status": "ok", "started": True})
    with contextlib.closing(sqlite3.connect(server.state / "records/records.db")) as records:
        records.executemany(
            "INSERT INTO steps (sandbox, number, language, started_at, finished_at, result, code) "
            "VALUES (?, ?, 'python', 0, 1, ?, ?)",
            [(sandbox_id, step, result, f"x = {step}") for step in range(1, count + 1)],
        )
        records.commit()


def test_the_page(server, client):
    long = client.sandbox(name="Long")
    server.cli("stop")
    add_finished_steps(server, long.id, 10_000)
    with contextlib.closing(Site(server)) as site:
        analysis = client.sandbox(name="Read quality", environment="prepared")
        for code in (PLOT, FAILURE, FILES):
            analysis.wait_for_step(analysis.python(code).meta["step"])
        analysis.call("remember", text="<b>Lane 2</b> has low quality", scope="organization")
        client.call("remember", text="I prefer plots as SVG.")
        client.call("remember", text="The spleen sample was degraded before sequencing.")
        setting = {
            "url": site.url,
            "token": site.first_token,
            "analysis": analysis.id,
            "long": long.id,
            "scratch": client.sandbox().id,
        }
        done = subprocess.run(
            ["node", "--test-reporter=spec", REPOSITORY / "test/typescript/explorer/page.test.mjs"],
            env=server.env | {"SANDKEEP_BINARY": BINARY, "EXPLORER_SETTING": json.dumps(setting)},
            timeout=4 * PATIENCE,
            check=False,
        )
    assert done.returncode == 0
