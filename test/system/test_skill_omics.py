"""The skills that need the multiomics image, followed one after another as an analysis would."""

import subprocess

import pytest
from harness import BINARY
from skill_steps import bring_simulations, finish, follow, value

pytestmark = pytest.mark.slow

WRITE_STORE = """
import shutil, anndata, numpy as np, spatialdata, zarr
from spatialdata.models import Image2DModel, ShapesModel
pixels = np.arange(2 * 600 * 600, dtype="uint32").reshape(2, 600, 600)
spatialdata.SpatialData(
    images={"paint": Image2DModel.parse(pixels, scale_factors=[2])},
    shapes={"outlines": ShapesModel.parse(np.ones((3, 2)), geometry=0, radius=1)},
).write("run.zarr", consolidate_metadata=False)
tables = zarr.open_group("run.zarr").require_group("tables")
anndata.io.write_elem(tables, "cells", anndata.AnnData(np.eye(3)))
zarr.consolidate_metadata("run.zarr")
shutil.make_archive("flat.zarr", "zip", "run.zarr")
shutil.make_archive("nested.zarr", "zip", ".", "run.zarr")
"""


@pytest.fixture(scope="module")
def lab(server):
    if "multiomics" not in server.cli("image", "ls").stdout.split():
        subprocess.run([BINARY, "image", "build", "multiomics"], env=server.env, check=True)
    server.configure('[environments.default]\nimage = "multiomics"')
    box = server.client().sandbox()
    bring_simulations(box)
    return box


def load(box, name, planted):
    data = f"truth = simulated.experiment({planted})"
    finish(box, f"{data}\nwritten = simulated.write_cytoprofiling_run('{name}', truth)")
    follow(box, "loading-cytoprofiling", slice(2), {"/runs/my-run": name})


@pytest.fixture(scope="module")
def planted(lab):
    load(lab, "planted", planted=True)
    follow(lab, "cell-qc")
    assert len(follow(lab, "clustering-and-markers")[-1].images) == 1
    return lab


def test_only_whole_cell_counts_of_targets_are_loaded(planted):
    assert value(planted, "[cells.shape, adata.shape]") == [[1599, 151], [1599, 150]]
    assert value(planted, "(adata.X[20:] == truth.counts[21:]).all(axis=None)")
    assert value(planted, "list(cells.var_names[[0, 1, -1]])") == ["G0.B01", "G1", "G0.B03"]
    assert value(planted, "cells.obs[['unassigned', 'background']].mean().tolist()") == [7, 2]
    assert value(planted, "cells.obs_names.is_unique")
    assert value(planted, "cells.uns['left_out']") == {
        "cells_with_missing_counts": 1,
        "empty_columns": ["Failed.B03"],
    }


def test_a_csv_without_a_panel_gives_the_same_counts(planted):
    finish(
        planted,
        "written.to_csv('RawCellStats.csv', index=False, encoding='utf-8-sig')\n"
        "other = load_cells('.', nuclear=True, extra=['Actin.CP01'])",
    )
    assert value(planted, "np.array_equal(other.X, cells.X[:, :150])")
    assert value(planted, "(other.layers['nuclear'] == other.X // 2).all()")
    assert value(planted, "other.obs['Actin.CP01'].mean()") == 8e5


def test_qc_removes_the_planted_cells_and_few_others(planted):
    removed = set(value(planted, "np.flatnonzero(flags['any'])"))
    assert set(range(20)) <= removed
    assert len(removed) < 30
    assert value(planted, "np.array_equal(qc.layers['counts'], adata[qc.obs_names].X)")
    totals = "np.expm1(qc.X[:, qc.var['barcoding_batch'] == 'B01']).sum(axis=1)"
    assert value(planted, f"np.ptp({totals})") < 0.1


def test_the_planted_types_and_their_markers_are_found(planted):
    kinds = "truth.obs.set_index('X')['cluster'][qc.obs['X']]"
    finish(planted, f"table = pd.crosstab(qc.obs['cluster'].values, {kinds}.values)")
    assert value(planted, "table.shape") == [3, 3]
    assert value(planted, "table.max(axis=1).sum() / qc.n_obs") > 0.99
    assert value(planted, "support.min()") > 0.7
    for cluster, kind in value(planted, "table.idxmax(axis=1).to_dict()").items():
        found = value(planted, f"list(markers['names'][markers['group'] == '{cluster}'])")
        assert len(found) == 10
        assert set(found) <= set(value(planted, f"simulated.MARKERS['{kind}'] + ['G0.B01']"))
    assert "pval" not in planted.bash("head -n 1 /outputs/markers.csv").output
    assert value(planted, "(cluster(qc).obs['cluster'].values == qc.obs['cluster'].values).all()")


def test_the_later_skills_go_on_from_there(planted):
    follow(planted, "pseudobulk-de")
    top = value(planted, "list(results.nsmallest(5, 'p').index.get_level_values('gene'))")
    assert sorted(top) == value(planted, "simulated.RESPONDERS")
    follow(planted, "spatial-statistics")
    assert value(planted, "together['mean'].max()") > 2


def test_clusters_in_noise_have_no_support(lab):
    load(lab, "null", planted=False)
    follow(lab, "cell-qc")
    follow(lab, "clustering-and-markers", slice(3), {"RESOLUTION = 0, 0.5": "RESOLUTION = 0, 1"})
    assert value(lab, "len(support)") > 1
    assert value(lab, "support.max()") < 0.5


def test_sparse_counts_of_a_whole_transcriptome(lab):
    finish(
        lab,
        "import anndata; adata = anndata.AnnData(sparse.csr_matrix(simulated.droplets()))\n"
        "adata.var_names = ['mt-Co1', *adata.var_names[1:]]\n"
        "adata.obs['sample'] = ['a', 'b'] * 200",
    )
    follow(lab, "cell-qc")
    assert value(lab, "np.flatnonzero(flags['mitochondrial'])") == list(range(5))
    follow(lab, "clustering-and-markers", slice(3))
    assert value(lab, "[len(genes), len(support), support.min() > 0.7]") == [2000, 2, True]


@pytest.fixture(scope="module")
def stores(lab):
    finish(lab, WRITE_STORE)
    load(lab, "beside-the-store", planted=False)
    return lab


@pytest.mark.parametrize("store", ["run.zarr", "flat.zarr.zip", "nested.zarr.zip"])
def test_a_spatialdata_store_is_read_in_place(stores, store):
    example = "/runs/my-run/Cytoprofiling/Instrument/SpatialData/my-run.zarr.zip"
    follow(stores, "loading-cytoprofiling", slice(2, 3), {example: store})
    assert value(stores, "np.array_equal(table.X, np.eye(3))")
    assert value(stores, "np.array_equal(crop, pixels[0, :512, :512])")


def test_the_shapes_of_a_folder_come_through_spatialdata(stores):
    follow(
        stores, "loading-cytoprofiling", slice(3, None), {"/runs/my-run/my-run.zarr": "run.zarr"}
    )
    assert value(stores, "len(geometry.shapes['outlines'])") == 3


def test_real_blood_cells(lab):
    finish(lab, "import scanpy as sc; blood = sc.datasets.pbmc68k_reduced()")
    finish(lab, "qc = blood.raw.to_adata(); qc.obs['sample'] = 'donor'")
    follow(lab, "clustering-and-markers", slice(3))
    b_cells = value(lab, "qc.obs['cluster'][qc.obs['bulk_labels'] == 'CD19+ B'].mode()[0]")
    assert "CD79A" in value(lab, f"list(markers['names'][markers['group'] == '{b_cells}'])")
    assert value(lab, f"support['{b_cells}']") > 0.7
