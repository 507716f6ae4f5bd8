"""Large results: stored whole, and described."""

import base64
import contextlib
import hashlib
import json
import re

import pytest
from connecting import call, failure, stand_in, start
from harness import peak_memory
from stand_in import ROW, WebStandIn, text_result

CONFIG = (
    stand_in("one")
    + stand_in("tight", 'max_result = "1MiB"')
    + '[profiles.tiny]\ndisk_limit = "1MiB"'
)
RECORDS = [{"id": n, "name": f"row {n}", "tags": ["a"] * (n % 3)} for n in range(500)]
TIMES = "\N{MULTIPLICATION SIGN}"
RECORD_SHAPE = f'{{"id": number, "name": string, "tags": [0 to 2 {TIMES} string]}}'


def table(header="id,name,ms", row="{},api,1.5", above="", end="\n"):
    return above + end.join([header, *(row.format(n) for n in range(300))]) + end


def assert_holds(box, path, data):
    digest = box.bash(f"sha256sum < {path}").output.split()[0]
    assert digest == hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def answer(box, result):
    return call(box.client, "one.verbatim", box.id, result=json.dumps(result))


@pytest.mark.parametrize(("unit", "limit"), [("é", 10_000), ("x\n", 200)])
def test_the_limits_of_a_small_result(shared_box, unit, limit):
    assert "output_path" not in answer(shared_box, text_result(unit * limit)).meta
    stored = answer(shared_box, text_result(unit * (limit + 1)))
    assert len(stored.text) < 1500
    assert_holds(shared_box, stored.meta["output_path"], unit * (limit + 1))


COLUMNS = '3 columns: "id", "name", "ms"'
PREVIEWS = {
    "csv": (table(), ".csv", [COLUMNS, "301 lines", "read_csv(path)"]),
    "tsv": (table().replace(",", "\t"), ".tsv", [COLUMNS, r'sep="\t"']),
    "excel": (
        table("id;name;ms", "{};api;1,5", "\ufeffLatency, by call;;\r\n;;\r\n", "\r\n"),
        ".csv",
        [COLUMNS, "303 lines", 'sep=";", skiprows=2, decimal=","'],
    ),
    "quoted": (table('"id","name","ms"', '{},"a, ""b""\nc",1'), ".csv", [COLUMNS]),
    "stray nul": (table().replace("api", "api\0", 1), ".csv", [COLUMNS]),
    "old mac": (table(end="\r"), ".csv", [COLUMNS, "301 lines"]),
    "no header": (table("7,api,1.5"), ".txt", ["It begins:\n7,api,1.5\n"]),
    "log": (table("2015-07-29 17:41:44,747 - INFO", "2015-07-29 17:41:45,{} - WARN"), ".txt", []),
    "json": (
        json.dumps({"rows": RECORDS, "next": None}, indent=2),
        ".json",
        [f'{{"rows": [500 {TIMES} {RECORD_SHAPE}], "next": null}}'],
    ),
    "json lines": ("\n".join(map(json.dumps, RECORDS)), ".jsonl", ["500 records", RECORD_SHAPE]),
    "cut json": (json.dumps(RECORDS)[:-20], ".txt", ["1 line."]),
}


@pytest.mark.parametrize("kind", PREVIEWS)
def test_a_large_result_is_stored_as_itself_and_described(shared_box, kind):
    data, extension, phrases = PREVIEWS[kind]
    result = answer(shared_box, text_result(data, structuredContent={"content": data}))
    path = result.meta["output_path"]
    assert path.startswith("/workspace/")
    assert path.endswith(extension)
    assert result.text.count("Stored whole") == 1
    for phrase in [path, f"{len(data.encode())} bytes", *phrases]:
        assert phrase in result.text
    assert len(result.text) < 1500
    assert_holds(shared_box, path, data)


SAVED_TABLES = {
    "clean": table(row="{},api,1234.5"),
    "padded": table("id, name, ms", "{}, api, 1234.5"),
    "decimal comma": table("id;name;ms", "{};api;1234,5", end="\r\n"),
    "thousands": table(row='{},api,"1,234.5"'),
    "total": table(row="{},api,1234.5") + "Total,,370350\n\n",
    "fenced": table(row="{},api,1234.5", above="```csv\n") + "```",
}


@pytest.mark.parametrize("kind", SAVED_TABLES)
def test_the_suggested_loader_reads_a_table_as_people_save_it(shared_box, kind):
    result = answer(shared_box, text_result(SAVED_TABLES[kind]))
    loader = re.search(r"with (pandas.*), and print", result.text)[1]
    code = f"import pandas; path = {result.meta['output_path']!r}; rows = {loader}\n"
    loaded = shared_box.python(code + "print(len(rows), rows['ms'].sum(), *set(rows['name']))")
    assert loaded.output == "300 370350.0 api"
    assert "It ends:\n" + SAVED_TABLES[kind].strip().splitlines()[-1] in result.text


def test_a_comma_that_may_mean_either_is_not_guessed_at(shared_box):
    result = answer(shared_box, text_result(table("id;name;ms", "{};api;1,234")))
    assert 'read_csv(path, sep=";")' in result.text


def test_structured_content_is_kept_unless_it_repeats_the_text(shared_box):
    rows = {"rows": RECORDS}
    compact = json.dumps(rows, separators=(",", ":"))
    summarised = answer(shared_box, text_result("Found 500 rows.", structuredContent=rows))
    assert summarised.text.startswith("Found 500 rows.\nStored whole in")
    assert_holds(shared_box, summarised.meta["output_path"], compact)

    empty = answer(shared_box, text_result("", structuredContent={"content": ""}))
    assert empty.output == "The tool returned nothing."

    repeated = answer(shared_box, text_result(json.dumps(rows, indent=1), structuredContent=rows))
    assert repeated.text.count("Stored whole") == 1

    blocks = [{"type": "text", "text": json.dumps(row, indent=2)} for row in RECORDS]
    itemised = answer(shared_box, {"content": blocks, "structuredContent": rows})
    assert itemised.text.count("Stored whole") == 1
    assert_holds(shared_box, itemised.meta["output_path"], compact)


def test_json_as_programs_really_write_it(shared_box):
    result = answer(shared_box, text_result("😀 \ud83d", structuredContent={"x": float("nan")}))
    assert result.output == '😀 \ufffd\n{"x":NaN}'


def test_binary_content_is_decoded(shared_box):
    data = bytes(range(256)) * 3000
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(data).decode()}
    result = answer(shared_box, {"content": [image]})
    assert (result.images, result.meta["output_path"][-4:]) == ([], ".png")
    assert_holds(shared_box, result.meta["output_path"], data)


def test_a_result_past_the_limit_is_refused(client):
    assert "over the limit of 1" in failure(call(client, "tight.rows", thousands=11))
    assert call(client, "tight.echo", text="still here").text == "still here"


def test_a_result_that_cannot_be_stored_waits_for_room(client, shared_box, tmp_path):
    source = tmp_path / "source"
    source.write_text(ROW * 20_000)
    refused = failure(call(client, "one.file", client.sandbox(profile="tiny").id, path=source))
    assert "The connector answered" in refused
    assert "disk limit" in refused
    source.write_text("A second call would get this.")
    stored = call(client, "one.file", shared_box.id, path=source)
    assert_holds(shared_box, stored.meta["output_path"], ROW * 20_000)


@pytest.mark.parametrize("name", ["one", pytest.param("web", marks=pytest.mark.slow)])
def test_200_mb_pass_through_a_small_daemon(make_server, name):
    with contextlib.closing(WebStandIn("handshake", "token")) as web:
        server = make_server(
            'inline_wait = "10m"\n'
            + stand_in("one", 'timeout = "10m"')
            + f'[connectors.web]\nurl = "{web.url}"\ntimeout = "10m"\n'
            + 'headers = { Authorization = "token" }'
        )
        client = server.client()
        result = start(client, f"{name}.rows", thousands=2000).result(600)
    assert "(200000000 bytes), 2000000 lines" in result.text
    assert peak_memory(server.daemon_pid()) < 100e6
    box = client.sandbox(result.meta["sandbox_id"])
    assert box.bash("uniq -c results/*").output.split(None, 1) == ["2000000", ROW.strip()]
