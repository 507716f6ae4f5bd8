"""The official TypeScript client, by way of the programs in test/typescript."""

import json
import subprocess

import pytest
from git_server import GitServer
from harness import BINARY, PATIENCE, REPOSITORY, Result

PROGRAMS = REPOSITORY / "test/typescript"
SCHEMAS = REPOSITORY.parent / "shared/mcp/schemas"
DATA = REPOSITORY.parent / "shared/data"
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]


def node(server, program, *arguments):
    assert (PROGRAMS / "node_modules").exists(), "scripts/test installs the client"
    done = subprocess.run(
        ["node", PROGRAMS / program, *arguments],
        env=server.env | {"SANDKEEP_BINARY": BINARY},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository_url(server):
    run = server.folder / "runs/demo"
    run.mkdir(parents=True)
    (run / "data.txt").touch()
    with GitServer(server.folder) as forge:
        folders = [run.parent, DATA, DATA / "runs"]
        runs = "".join(f'[[runs]]\npath = "{folder}"\n' for folder in folders)
        server.configure(f'{runs}[git]\nhosts = ["{forge.host}"]')
        yield forge.create("demo").url


@pytest.fixture(scope="module", params=REVISIONS)
def conversation(request, server, repository_url, tmp_path_factory):
    """A revision, and the folder with the transcript of every tool's use on it."""
    transcripts = tmp_path_factory.mktemp("transcripts")
    node(server, "every-tool.mjs", request.param, transcripts, repository_url)
    return request.param, transcripts


def results_in(transcripts):
    """Every tool result that was sent. `Result` checks each against sandkeep's own schema."""
    lines = [line for path in transcripts.glob("*.out") for line in path.read_bytes().splitlines()]
    replies = [json.loads(line).get("result", {}) for line in lines]
    return [Result(reply) for reply in replies if "content" in reply]


def test_the_client_drives_every_tool(conversation):
    statuses = {result.status for result in results_in(conversation[1])}
    assert statuses == {"ok", "error", "running", "interrupted"}


@pytest.mark.skipif(not SCHEMAS.exists(), reason=f"MCP's schemas are not in {SCHEMAS}")
def test_every_message_fits_the_official_schema(server, conversation):
    checked = set(node(server, "validate.mjs", *conversation, SCHEMAS).split())
    assert checked >= {"JSONRPCMessage", "ListToolsResult", "CallToolResult", "ServerNotification"}
    assert checked & {"InitializeResult", "DiscoverResult"}


@pytest.mark.skipif(not DATA.exists(), reason=f"the real inputs are not in {DATA}")
def test_the_main_job_on_real_data(server, repository_url, tmp_path):
    node(server, "main-job.mjs", tmp_path, repository_url)
    assert len({result.meta["sandbox_id"] for result in results_in(tmp_path)}) == 1
