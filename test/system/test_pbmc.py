"""A single-cell analysis from start to rebuild. It needs `sandkeep image build multiomics`."""

import subprocess

import pytest
from harness import BINARY

pytestmark = pytest.mark.slow

ENVIRONMENT = """
[environments.default]
image = "multiomics"
"""
STEPS = [
    """import json, scanpy as sc, tabulate
limits = json.load(open('/runs/pbmc/limits.json'))
cells = sc.datasets.pbmc68k_reduced()
cells.shape""",
    """cells = cells[cells.obs.percent_mito < limits['mito']].copy()
print(cells.n_obs, 'cells pass')""",
    """sc.pp.pca(cells, n_comps=30)
sc.pp.neighbors(cells)
sc.tl.leiden(cells, flavor='igraph', n_iterations=2)
cells.obs.leiden.value_counts()""",
    "sc.tl.umap(cells)\nsc.pl.umap(cells, color='leiden')",
    """sc.tl.rank_genes_groups(cells, 'leiden', method='wilcoxon')
markers = sc.get.rank_genes_groups_df(cells, None)
markers.to_csv('/outputs/markers.csv')
cells.write_h5ad('/outputs/cells.h5ad')""",
]
REPORT = "print(tabulate.tabulate(markers.groupby('group', observed=True).head(1)))"


def finish(box, result):
    while result.status == "running":
        result = box.call("status", step=result.meta["step"], wait=45)
    assert result.status == "ok", result
    return result


def test_an_analysis_of_pbmcs_reproduces(make_server, tmp_path):
    limits = tmp_path / "runs/pbmc/limits.json"
    limits.parent.mkdir(parents=True)
    limits.write_text('{"mito": 0.03}')
    server = make_server(f'[[runs]]\npath = "{tmp_path}/runs"\n{ENVIRONMENT}')
    if "multiomics" not in server.cli("image", "ls").stdout:
        pytest.skip("the image is not built: sandkeep image build multiomics")

    def rebuild():
        command = [BINARY, "rebuild", tmp_path / "export"]
        return subprocess.run(command, env=server.env, capture_output=True, text=True, check=False)

    client = server.client()
    box = client.sandbox()
    box.call("mount_run", run="pbmc")
    finish(box, box.bash("conda install -y tabulate nbconvert-core ipykernel"))
    for code in STEPS:
        finish(box, box.python(code))
    server.cli("hibernate", box.id)
    finish(box, box.python(REPORT))
    assert "conda-added.txt" in box.call("export").output
    server.cli("export", box.id, "--to", tmp_path / "export")

    rebuilt = rebuild()
    assert rebuilt.returncode == 0, rebuilt.stdout + rebuilt.stderr
    assert "cells.h5ad, figures/step-5-1.png, markers.csv" in rebuilt.stdout

    made = client.call("new_sandbox", rebuild_from=box.id)
    fresh = client.sandbox(made.meta["sandbox_id"])
    assert "ok nbconvert-core=" in finish(fresh, made).text
    fresh.call("mount_run", run="pbmc")
    server.cli("cp", tmp_path / "export", f"{fresh.id}:/tmp")
    validate = "import nbformat; nbformat.validate(nbformat.read('analysis.ipynb', 4))"
    execute = "jupyter nbconvert --execute --to notebook analysis.ipynb"
    finish(fresh, fresh.bash(f'cd /tmp/export; python3 -W error -c "{validate}" && {execute}'))
    finish(fresh, fresh.bash("cmp markers.csv /outputs/markers.csv"))

    limits.write_text('{"mito": 0.025}')
    changed = rebuild()
    assert changed.returncode == 1
    assert changed.stdout.endswith("it first differs at step 3.\n")
