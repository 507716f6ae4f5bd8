"""The code of the skills that the default image can run, and the statistics behind it."""

import gzip
import json
import random
from datetime import datetime, timedelta

import pytest
from harness import REPOSITORY
from skill_steps import bring_simulations, finish, follow, value

DATA = REPOSITORY.parent / "shared/data"
needs_data = pytest.mark.skipif(not DATA.exists(), reason=f"the real inputs are not in {DATA}")


@pytest.fixture(scope="module")
def run_folder(server):
    """The host's side of /runs/my-run."""
    folder = server.folder / "runs/my-run"
    folder.mkdir(parents=True)
    parents = [folder.parent, *([DATA] if DATA.exists() else [])]
    server.configure("".join(f'[[runs]]\npath = "{parent}"\n' for parent in parents))
    return folder


@pytest.fixture(scope="module")
def lab(run_folder, shared_box):
    for run in ["my-run", *(["logs", "runs"] if DATA.exists() else [])]:
        assert not shared_box.call("mount_run", run=run).is_error
    bring_simulations(shared_box)
    finish(
        shared_box,
        "import glob, sys, numpy as np, pandas as pd\n"
        "sys.path += glob.glob('/skills/*/scripts')\n"
        "import logs, pseudobulk, run_qc, spatial_stats",
    )
    return shared_box


@pytest.fixture
def save(run_folder):
    """Saves files in a folder of the test's own, and returns its path in the sandbox."""

    def write(files):
        name = f"case-{len(list(run_folder.iterdir()))}"
        for path, content in files.items():
            (run_folder / name / path).parent.mkdir(parents=True, exist_ok=True)
            data = json.dumps(content) if isinstance(content, dict) else content
            (run_folder / name / path).write_bytes(data.encode() if isinstance(data, str) else data)
        return f"/runs/my-run/{name}"

    return write


def refusal(box, code):
    result = box.python(code)
    assert result.status == "error", result
    return result.text


def test_sandbox_practices(run_folder, server):
    rows = "007,1\n" * 100_000 + "007,100002\nNA,5\nNA,\n"
    (run_folder / "events.csv").write_text("\ufeffsite,value\n" + rows, newline="\r\n")
    box = server.client().sandbox()
    box.call("mount_run", run="my-run")
    follow(box, "sandbox-practices")
    assert value(box, "totals['mean'].to_dict()") == {"007": 2, "NA": 5}
    assert value(box, "sorted(events['site'].unique())") == ["007", "NA"]


def test_an_analysis_gives_the_same_files_again_and_counts_subjects(lab, save):
    def analyse(shift):
        rng = random.Random(1)
        rows = ["group,subject,value"]
        for subject in range(24):
            group, level = ("treated", shift) if subject % 2 else ("control", 0)
            level += rng.gauss(0, 1)
            rows += [f"{group},{subject},{rng.gauss(level, 0.1)}" for _ in range(100)]
        folder = save({"measurements.csv": "\n".join(rows)})
        follow(lab, "reproducible-analysis", instead={"/runs/my-run": folder})
        return value(lab, "result.to_dict()"), lab.bash("cat /outputs/effect.csv").output

    planted, written = analyse(2)
    assert (planted["treated"], planted["control"]) == (12, 12)
    assert 0 < planted["low_95"] < 2 < planted["high_95"]
    assert 0 < planted["p"] < 0.01
    assert analyse(2)[1] == written
    assert analyse(0)[0]["p"] > 0.05


def test_the_log_skill_finds_a_planted_surge(lab, save):
    rng, lines = random.Random(0), []
    for minute in range(600):
        now = datetime(2026, 3, 1, 8) + timedelta(minutes=minute)
        lines += [f"{now} INFO served /item/{n} with no error" for n in range(rng.randrange(1, 6))]
        if 360 <= minute < 370 or minute % 97 == 0:
            lines += [f"{now} ERROR pool of {minute} exhausted", "Traceback:", "  at pool.get"] * 3
    follow(lab, "log-investigation", instead={"/runs/my-run": save({"app.log": "\n".join(lines)})})
    assert value(lab, "list(changed.index[changed['p_adjusted'] < 0.05])") == [
        "ERROR pool of # exhausted"
    ]
    assert value(lab, "changed['count'].iloc[0]") == 30
    errors = value(lab, "events['text'][events['level'] == 'ERROR'].tolist()")
    assert len(errors) == 3 * 17
    assert all(error.endswith("exhausted\nTraceback:\n  at pool.get") for error in errors)


def test_bursts_raise_no_false_alarms(lab):
    least = "logs.surges(simulated.bursty_log(n), '2026-03-01 05:00', '10min')['p_adjusted'].min()"
    assert value(lab, f"sum({least} <= 0.05 for n in range(60))") <= 7


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.gz", gzip.compress(b"2026-03-01T10:00:00+02:00 level=warn x"), ["2026-03-01 08 WARN"]),
        ("a", "2026-03-01 10:00:00,5 ERROR é\r\n".encode("utf-16"), ["2026-03-01 10 ERROR"]),
        ("a", b"banner\n2026/03/01 10:00:00 [crit] caf\xe9", ["none ", "2026-03-01 10 CRIT"]),
        ("a", "Dec 31 23:00:00 h a\nJan  1 01:00:00 h b", ["2000-12-31 23 ", "2001-01-01 01 "]),
        ("a", '::1 - - [01/Mar/2026:10:00:00 -0100] "GET / HTTP/1.1" 200', ["2026-03-01 11 "]),
        ("a", "[Sun Mar 01 10:00:00.123456 2026] [core:error] x", ["2026-03-01 10 ERROR"]),
        ("a", '{"ts":1772359200000,"level":"info"}\n{"ts":17', ["2026-03-01 10 INFO", "none "]),
        ("a", '\ufeff{"time":"2026-03-01T10:00:00Z","msg":"x"}', ["2026-03-01 10 "]),
        ("a", "no time\nINFO here", ["none ", "none INFO"]),
    ],
    ids=range(9),
)
def test_logs_as_programs_write_them(lab, save, name, content, expected):
    finish(lab, f"e = logs.read_log('{save({name: content})}/{name}')")
    hours = "e['time'].dt.strftime('%F %H').fillna('none')"
    assert value(lab, f"list(map(' '.join, zip({hours}, e['level'])))") == expected


@needs_data
@pytest.mark.parametrize(
    ("name", "question", "answer"),
    [
        ("Apache", "(events['level'] == 'ERROR').sum()", 595),
        ("HDFS", "(events['level'] == 'WARN').sum()", 80),
        ("OpenSSH", "events['text'].str.contains('Failed password').sum()", 520),
        (
            "Zookeeper",
            "dict(events.value_counts('level'))",
            {"WARN": 1318, "INFO": 669, "ERROR": 13},
        ),
    ],
)
def test_the_known_answers_for_real_logs(lab, name, question, answer):
    instead = {"/runs/my-run/app.log": f"/runs/logs/{name}_2k.log"}
    follow(lab, "log-investigation", slice(2), instead)
    assert value(lab, f"[{question}, events['time'].count()]") == [answer, 2000]


def bases2fastq(**changes):
    def sample(name, polonies, index):
        occurrences = [{"ExpectedSequence": index}]
        return {"SampleName": name, "NumPolonies": polonies, "Occurrences": occurrences}

    sizes = {"007": 500, "NA": 450, "Zoé": 10, "PhiX": 10}
    cycles = [{"Cycle": n, "PercentQ30": 60 if n == 7 else 95} for n in range(1, 20)]
    unassigned = [{"I1": "AAAA", "I2": "GGTT", "Count": 25}]
    return {
        "RunName": "R",
        "NumPolonies": 1000,
        "PercentQ30": 93.0,
        "PercentAssignedReads": 97.0,
        "SampleStats": [sample(n, size, "AAAAAACC" * (n == "Zoé")) for n, size in sizes.items()],
        "Lanes": [{"Lane": 1, "NumPolonies": 1000, "UnassignedSequences": unassigned}],
        "Reads": [{"Read": "R1", "Cycles": cycles}],
    } | changes


def test_run_qc_finds_planted_faults(lab, save):
    reads = gzip.compress(b"@r\nACGG\n+\nII?>\n" * 3)
    folder = save({"RunStats.json": bases2fastq(), "Samples/S1/S1_R1.fastq.gz": reads})
    _, plot, sampled = follow(lab, "sequencing-run-qc", instead={"/runs/my-run": folder})
    assert len(plot.images) == 1
    assert "'PercentQ30': 75.0" in sampled.text
    small, dip, index = value(lab, "concerns(run)")
    assert small.endswith(": SampleName=Zoé")
    assert dip.endswith(": Read=R1 Cycle=7")
    assert "Zoé with I2 reverse-complemented" in index


TEXT = json.dumps(bases2fastq(), indent=1, ensure_ascii=False).replace("\n", "\r\n")
ASSIGNMENT = (
    "SampleName,NumPoloniesAssigned,Lane\r\n007,200,1\r\n007,300,2\r\n007,500,1+2\r\n"
    "NA,450,1\r\nZoé,10,2\r\nPhiX,10,1+2\r\nUnassigned,30,1+2\r\n,,\r\n"
)
INSTRUMENT = {
    "RunStats": {
        "PFCount": 1000,
        "TotalYield": 3e9,
        "IndexAssignment": {"PercentAssignedReads": 97.0},
        "Reads": bases2fastq()["Reads"],
    },
    "LaneStats": [{"Lane": 0, "PFCount": 400}, {"Lane": 0, "PFCount": 600}],
}


@pytest.mark.parametrize(
    "files",
    [
        {"RunStats.json": TEXT.encode("utf-8-sig"), "Samples/P/P_RunStats.json": "{}"},
        {"R/fastq/runstats.json": TEXT.encode("utf-16"), "R/fastq/._RunStats.json": "\0"},
        {"R_RunStats.json.gz": gzip.compress(TEXT.encode())},
        {"IndexAssignment.csv": ASSIGNMENT.replace(",", ";").encode("cp1252")},
        {"AvitiRunStats.json": INSTRUMENT, "IndexAssignment.csv": ASSIGNMENT},
    ],
)
def test_runs_as_people_save_them(lab, save, files):
    finish(lab, f"r = run_qc.load_run('{save(files)}'); print(r, run_qc.concerns(r))")
    summary = value(lab, "r.summary")
    assert (summary["SamplePolonies"], summary["PercentAssignedReads"]) == (970, 97)
    assert value(lab, "list(r.tables['samples']['SampleName'])") == ["007", "NA", "Zoé", "PhiX"]


@pytest.mark.parametrize(
    ("files", "concern"),
    [
        ({"RunStats.json": bases2fastq(PercentQ30=-999)}, "PercentQ30 is not in"),
        ({"RunStats.json": bases2fastq(PercentQ30=None, Lanes=None)}, "PercentQ30 is not in"),
        ({"RunStats.json": bases2fastq(PercentAssignedReads=40)}, "40.00, under 90"),
        ({"Stats/AvitiRunStats.json": INSTRUMENT, "BaseCalls/x": ""}, "may not be complete"),
        (
            {"AvitiRunStats.json": INSTRUMENT, "RunUploaded.json": {"outcome": "OutcomeFailed"}},
            "ended as OutcomeFailed",
        ),
    ],
)
def test_what_is_missing_or_failed_is_a_concern(lab, save, files, concern):
    assert concern in value(lab, f"str(run_qc.concerns(run_qc.load_run('{save(files)}')))")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"RunStats.json": TEXT[:200]}, "RunStats.json is not whole JSON"),
        ({"RunStats.json": {"a": 1}}, "is not a run's statistics"),
        ({"a/RunStats.json": TEXT, "b/RunStats.json": TEXT}, "has several"),
        ({"IndexAssignment.csv": ASSIGNMENT.replace("450", "4.5E+08")}, "'4.5E+08'"),
        ({"notes.txt": ""}, "none of RunStats.json"),
    ],
)
def test_a_run_that_cannot_be_read_is_refused(lab, save, files, cause):
    assert cause in refusal(lab, f"run_qc.load_run('{save(files)}')")


@needs_data
def test_the_known_answers_for_real_runs(lab):
    def report(name):
        instead = {"/runs/my-run": f"/runs/runs/{name}"}
        return follow(lab, "sequencing-run-qc", slice(2), instead)[0].text.splitlines()

    known = {"RunName: LGRD-0473", "Samples: 7", "SamplePolonies: 632,640,980", "PercentQ30: 94.77"}
    assert known | {"- none"} <= set(report("aviti-wgs"))
    assert {"PercentAssignedReads: 95.00", "- none"} <= set(report("aviti-cells"))


def test_pseudobulk_finds_the_responders_in_their_cell_type(lab):
    finish(lab, "qc = simulated.experiment(planted=True)")
    follow(lab, "pseudobulk-de")
    found = value(lab, "results[results['q'] < 0.05].reset_index().to_dict('records')")
    true = [each for each in found if each["cluster"] == "A" and 45 <= int(each["gene"][1:]) < 50]
    assert len(true) == 5
    assert len(found) <= 6
    assert all(1.1 < each["log2_fold"] < 2.1 for each in true)


def test_pseudobulk_finds_nothing_where_a_test_of_cells_would(lab):
    finish(lab, "qc = simulated.experiment(planted=False)")
    follow(lab, "pseudobulk-de")
    assert value(lab, "(results['q'] < 0.05).sum()") == 0
    by_cell = "stats.ttest_ind(qc.counts[:800], qc.counts[800:]).pvalue"
    assert value(lab, f"(stats.false_discovery_control({by_cell}) < 0.05).sum()") > 20


@pytest.mark.parametrize(
    ("simulation", "covariates"),
    [
        ("", []),
        ("depths=(0.3, 1, 5, 4, 0.2, 1)", []),
        ("depths=(0.3, 0.3, 0.3, 3, 3, 3)", []),
        ("donor_spread=0.7", ["donor"]),
    ],
)
def test_pseudobulk_keeps_to_its_error_rates(lab, simulation, covariates):
    def pooled(fold):
        data = f"simulated.bulk(n, {fold}, {simulation})"
        one = f"pseudobulk.compare(*{data}, 'condition', 't', 'c', {covariates})"
        finish(lab, f"t = pd.concat({one} for n in range(6)); changed = t.index < 50")

    pooled(fold=1)
    assert 0.03 < value(lab, "(t['p'] < 0.05).mean()") < 0.07
    pooled(fold=4)
    assert value(lab, "(t['q'][changed] < 0.05).mean()") > 0.75
    assert value(lab, "(~changed[t['q'] < 0.05]).mean()") < 0.1
    assert value(lab, "((t['low'] < 2) & (2 < t['high']))[changed].mean()") > 0.88


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("b[2:], d", "two samples or more"),
        ("b / 3, d", "not raw counts"),
        ("b, d.assign(donor=d['condition'])", "confounded"),
        ("b, pd.concat([d, d])", "several conditions"),
    ],
)
def test_pseudobulk_refuses_what_cannot_be_tested(lab, arguments, cause):
    call = f"pseudobulk.compare({arguments}, 'condition', 't', 'c', ['donor'])"
    assert cause in refusal(lab, f"b, d = simulated.bulk(0); {call}")


def test_spatial_statistics_find_a_planted_domain(lab):
    finish(lab, "qc = simulated.experiment(planted=True)")
    follow(lab, "spatial-statistics")
    assert value(lab, "together.loc[('A', 'A'), 'low']") > 2
    assert value(lab, "together.loc[('A', 'B'), 'high']") < 0.5
    assert value(lab, "(patterned.loc[simulated.MARKERS['A'], 'q'] < 0.05).all()")
    assert value(lab, "(patterned.loc[simulated.GENES[50:], 'q'] < 0.05).sum()") <= 5
    assert value(lab, "patterned['p'].min()") == 1 / 1000


def test_a_difference_between_tiles_is_no_pattern(lab):
    finish(
        lab,
        "nulls = [simulated.unlike_tiles(n) for n in range(40)]\n"
        "pairs = [spatial_stats.neighbour_enrichment(*n[:3], permutations=99) for n in nulls]\n"
        "genes = pd.concat(spatial_stats.morans_i(*n[:2], n[3], permutations=99) for n in nulls)",
    )
    assert value(lab, "(pd.concat(pairs)['p'] <= 0.05).mean()") < 0.1
    assert 0.02 < value(lab, "(genes['p'] <= 0.05).mean()") < 0.08
    over_samples = (
        "spatial_stats.across_samples(pd.concat(dict(enumerate(pairs)))['ratio'], null=1)"
    )
    assert value(lab, f"{over_samples}['q'].min()") > 0.05
    again = "spatial_stats.neighbour_enrichment(*nulls[0][:3], permutations=99)"
    assert value(lab, f"{again}.equals(pairs[0])")
