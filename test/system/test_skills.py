"""How skills reach a model: at /skills, as resources, and through the skills extension."""

import contextlib
import json
import os
import re

import pytest
from harness import ProtocolError
from serving import STATELESS, Site
from skill_steps import SKILLS
from test_official_clients import MCP_TOOLS, needs_mcp_tools, node, run

CONFIG = 'skills_dir = "shelf"'
SHIPPED = {path.parent.name for path in SKILLS.glob("*/SKILL.md")}

FROM_WINDOWS = """\ufeff---
name: plate-maps
description: >
  Read the lab's plate maps: wells, doses
  and µM.
metadata:
  version: "1.10"
  reviewed: 2026-03-01
further:
  version: 1.10
  flags: [true, no, ~, 0x1F, 1e3, 1.2.3]
---\x20
# Plates
---
""".replace("\n", "\r\n")


def header(name, rest="description: Some help."):
    return f"---\nname: {name}\n{rest}\n---\n"


# By folder: its SKILL.md, and what the operator is told.
BROKEN = {
    "no-header": ("# Title", "the first line must be ---"),
    "unended": ("---\nname: unended\n", "no line of --- ends"),
    "empty": ("---\n---\n", "second document|no `name`"),
    "colon": (header("colon", "description: Use when: x"), "line 3: .* in quotes"),
    "twice": (header("twice", "name: twice"), "line 3: `name` is given twice"),
    "anchors": (header("anchors", "description: &a x"), "anchors and tags"),
    "deep": (header("deep", "a: " + "[" * 5000), "nested over 16 deep"),
    "counted": (header("counted", "description: x\nmetadata: {v: 1.0}"), "numbers in quotes"),
    "renamed": (header("other"), "must be the folder's name"),
    "Upper_Case": (header("Upper_Case"), "may have only a-z"),
    "mute": (header("mute", "license: MIT"), "no `description`"),
    "wordy": (header("wordy", "description: " + "é" * 1025), "1 to 1024 characters"),
    "wide": (header("wide").encode("utf-16"), "save the file as UTF-8"),
    "cell-qc": ("not the shipped one", "the first line"),
    "leaky": (header("leaky"), "leaky/key is a link that leads out"),
    "looped": (header("looped"), "over 512 files|levels of symbolic links"),
    "piped": (header("piped"), "pipe is not a file or a folder"),
    "heavy": (header("heavy"), "data is over the limit of 4 MiB"),
    "crowded": (header("crowded"), "over 512 files"),
}


def put(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.fixture(scope="module", autouse=True)
def shelf(server):
    folder = server.folder / "shelf"
    put(folder, {f"{name}/SKILL.md": text for name, (text, _) in BROKEN.items()})
    put(folder, {f"crowded/{number}": "" for number in range(512)})
    put(
        folder,
        {
            "README.md": "Not a skill.",
            ".git/config": "",
            "heavy/data": bytes(4 * 2**20 + 1),
            "lower-case/skill.md": header("lower-case"),
            "log-investigation/SKILL.md": header("log-investigation") + "Our own way.",
            "plate-maps/SKILL.md": FROM_WINDOWS,
            "plate-maps/.DS_Store": "",
            "plate-maps/scripts/hello": "#!/bin/sh\r\necho hello\r\n",
            "plate-maps/assets/a b/100% é.csv": "\ufeffwell\r\nA1\r\n",
            "plate-maps/assets/plate.png": b"\x89PNG\r\n\0",
            "../elsewhere/SKILL.md": header("elsewhere"),
        },
    )
    (folder / "plate-maps/about.md").symlink_to("../README.md")
    (folder / "leaky/key").symlink_to(server.config)
    (folder / "elsewhere").symlink_to("../elsewhere")
    (folder / "looped/again").symlink_to(".")
    os.mkfifo(folder / "piped/pipe")
    return folder


@pytest.fixture(scope="module")
def site(server, shelf):
    with contextlib.closing(Site(server)) as listening:
        yield listening


def over_http(site):
    return {"SANDKEEP_URL": f"{site.url}/mcp", "SANDKEEP_TOKEN": site.first_token}


def names(client):
    return {skill["frontmatter"]["name"] for skill in client.request("skills/list")["skills"]}


def read(client, path):
    return client.request("resources/read", uri=f"skill://{path}")["contents"][0]


def test_the_shipped_skills_need_no_configuration(make_server):
    client = make_server().client(revision="2024-11-05")
    assert "/skills" in client.greeting["instructions"]
    listed = client.request("resources/list")["resources"]
    assert {each["name"] for each in listed} == SHIPPED
    assert len(SHIPPED) == 9
    box = client.sandbox()
    for name in SHIPPED:
        text = (SKILLS / name / "SKILL.md").read_text()
        assert read(client, f"{name}/SKILL.md")["text"] == text
        assert box.bash(f"cat /skills/{name}/SKILL.md").output == text.rstrip()


@pytest.mark.parametrize(("transport", "revision"), [("stdio", "2025-11-25"), ("http", STATELESS)])
def test_the_official_client_verifies_every_file(site, transport, revision, tmp_path):
    over = over_http(site) if transport == "http" else {}
    verified = node(site.server, "skills.mjs", revision, tmp_path, over=over)
    assert set(verified.split()) == SHIPPED | {"plate-maps"}


@needs_mcp_tools
@pytest.mark.parametrize("scenario", ["enumeration", "manifest", "directory"])
def test_conformance(site, scenario, tmp_path):
    suite = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    command = [f"{MCP_TOOLS}/bin/node", "--import", "./with-token.mjs", suite, "server"]
    # With --spec-version the suite would skip these, and still succeed.
    options = ["--url", f"{site.url}/mcp", "--scenario", f"sep-2640-skills-{scenario}"]
    done = run([*command, *options, "--output-dir", tmp_path], site.server.env | over_http(site))
    assert done.returncode == 0, done.stdout
    (report,) = tmp_path.glob("*/checks.json")
    checks = json.loads(report.read_text())
    assert len(checks) >= 5
    assert [check for check in checks if check["status"] != "SUCCESS"] == []


def test_the_operators_skills_are_in_the_sandbox(box):
    assert set(box.bash("ls /skills").output.split()) == SHIPPED | {"plate-maps"}
    box.bash("cd /skills/plate-maps")
    assert box.bash("ls -A | xargs").output == "SKILL.md about.md assets scripts"
    assert box.bash("scripts/hello; cat about.md").output == "hello\nNot a skill."
    assert box.bash("tail -n 1 ../log-investigation/SKILL.md").output == "Our own way."
    assert "Read-only" in box.bash("touch new").text


def test_only_what_would_break_is_changed_in_a_file(client):
    assert read(client, "plate-maps/SKILL.md")["text"] == FROM_WINDOWS[1:].replace("\r", "")
    table = read(client, "plate-maps/assets/a%20b/100%25%20%C3%A9.csv")
    assert (table["text"], table["mimeType"]) == ("\ufeffwell\r\nA1\r\n", "text/csv")
    assert read(client, "plate-maps/assets/plate.png")["blob"] == "iVBORw0KAA=="


def test_a_bad_skill_is_named_with_its_cause(server, client):
    assert names(client) == SHIPPED | {"plate-maps"}
    assert "# Cell QC" in read(client, "cell-qc/SKILL.md")["text"]
    findings = server.json("doctor")["findings"]
    told = [each["detail"] for each in findings if each["subject"] == "skills"]
    causes = {name: cause for name, (_, cause) in BROKEN.items()}
    causes |= {"elsewhere": "leads out", "lower-case": "no SKILL.md"}
    log = (server.state / "daemon.log").read_text()
    for name, cause in causes.items():
        (detail,) = (each for each in told if f"/shelf/{name} is left out: " in each)
        assert re.search(cause, detail)
        assert log.count(detail) >= 1
    assert len(told) == len(causes)
    names(client)
    assert (server.state / "daemon.log").read_text().count("left out") == log.count("left out")


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("resources/read", {"uri": "skill://leaky/key"}, -32002),
        ("resources/read", {"uri": "skill://plate-maps/../README.md"}, -32002),
        ("resources/read", {"uri": "skill://plate-maps/scripts"}, -32002),
        ("resources/directory/read", {"uri": "skill://plate-maps/SKILL.md"}, -32602),
        ("resources/directory/read", {"uri": "skill://plate-maps/script"}, -32602),
        ("skills/get", {"uri": "skill://plate-maps/about.md"}, -32602),
        ("skills/get", {"uri": 7}, -32602),
        ("skills/list", {"cursor": "nonsense"}, -32602),
    ],
)
def test_what_is_not_there_is_refused(client, method, params, code):
    with pytest.raises(ProtocolError) as refusal:
        client.request(method, **params)
    assert refusal.value.code == code


def test_edits_apply_without_a_restart_and_not_under_a_running_sandbox(make_server):
    server = make_server(CONFIG)
    client = server.client()
    assert names(client) == SHIPPED
    before = client.sandbox()
    assert before.exists("/skills/cell-qc")
    assert "cannot open" in (server.state / "daemon.log").read_text()
    put(server.folder / "shelf", {"new/SKILL.md": header("new")})
    assert names(client) == SHIPPED | {"new"}
    assert client.sandbox().exists("/skills/new/SKILL.md")
    assert not before.exists("/skills/new")
    server.cli("hibernate", before.id)
    assert before.exists("/skills/new/SKILL.md")


def test_a_long_list_comes_in_pages_and_the_folder_has_a_limit(make_server):
    server = make_server(CONFIG)
    notes = "description: x\nnotes: " + "x" * 15_000
    put(server.folder / "shelf", {f"s{n}/SKILL.md": header(f"s{n}", notes) for n in range(100)})
    client = server.client()
    first = client.request("skills/list")
    second = client.request("skills/list", cursor=first["nextCursor"])
    assert "nextCursor" not in second
    uris = [skill["uri"] for skill in first["skills"] + second["skills"]]
    assert len(uris) == len(set(uris)) == 100 + len(SHIPPED)
    put(server.folder / "shelf", {f"file{n}": "" for n in range(157)})
    assert names(client) == SHIPPED
