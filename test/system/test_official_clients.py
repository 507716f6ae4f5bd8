"""The official clients and conformance suite, by way of test/typescript and python_client.py."""

import contextlib
import json
import os
import subprocess

import pytest
from git_server import GitServer
from harness import BINARY, PATIENCE, REPOSITORY, Result
from serving import Site

PROGRAMS = REPOSITORY / "test/typescript"
SCHEMAS = REPOSITORY.parent / "shared/mcp/schemas"
DATA = REPOSITORY.parent / "shared/data"
REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
MCP_TOOLS = os.environ.get("SANDKEEP_MCP_TOOLS")

# The conformance scenarios that need no tool, prompt or resource of the suite's own.
SCENARIOS = [
    *("completion-complete", "dns-rebinding-protection", "prompts-list", "resources-list"),
    *("server-sse-multiple-streams", "tools-list"),
]
SCENARIOS_OF = {
    "2025-11-25": ["logging-set-level", "ping", "server-initialize", "server-session-lifecycle"],
    "2026-07-28": [
        *("caching", "http-header-validation", "sep-2164-resource-not-found", "server-stateless"),
        *("input-required-result-unsupported-methods", "input-required-result-validate-input"),
    ],
}
# The checks in server-stateless that do.
NEEDING_FIXTURES = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
}

needs_data = pytest.mark.skipif(not DATA.exists(), reason=f"the real inputs are not in {DATA}")
needs_mcp_tools = pytest.mark.skipif(not MCP_TOOLS, reason="SANDKEEP_MCP_TOOLS is not set")


def run(command, env):
    assert (PROGRAMS / "node_modules").exists(), "scripts/test installs the client"
    return subprocess.run(
        command,
        cwd=PROGRAMS,
        env=env,
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
        check=False,
    )


def node(server, program, *arguments, over=None):
    env = server.env | {"SANDKEEP_BINARY": BINARY} | (over or {})
    done = run(["node", program, *arguments], env)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository_url(server):
    demo = server.folder / "runs/demo"
    demo.mkdir(parents=True)
    (demo / "data.txt").write_text("sample,reads\na,3\nb,4\n")
    with GitServer(server.folder) as forge:
        folders = [demo.parent, DATA, DATA / "runs"]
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


@needs_data
def test_the_main_job_on_real_data(server, repository_url, tmp_path):
    node(server, "main-job.mjs", tmp_path, repository_url)
    assert len({result.meta["sandbox_id"] for result in results_in(tmp_path)}) == 1


@pytest.fixture(scope="module")
def http(server):
    """The variables that lead a program to `sandkeep serve`."""
    with contextlib.closing(Site(server)) as site:
        yield {"SANDKEEP_URL": f"{site.url}/mcp", "SANDKEEP_TOKEN": site.first_token}


def test_the_client_drives_every_tool_over_http(server, repository_url, http):
    node(server, "every-tool.mjs", "2025-11-25", "", repository_url, over=http)


@needs_data
def test_the_main_job_over_http(server, repository_url, http):
    node(server, "main-job.mjs", "", repository_url, over=http)


@needs_mcp_tools
def test_the_main_job_with_the_python_client(server, repository_url, http):
    program = REPOSITORY / "test/system/python_client.py"
    done = run([f"{MCP_TOOLS}/bin/python", "-B", program, repository_url], server.env | http)
    assert done.returncode == 0, done.stderr


@needs_mcp_tools
@pytest.mark.parametrize("revision", SCENARIOS_OF)
def test_conformance(server, http, revision, tmp_path):
    server.client().sandbox().call("write_file", path="/outputs/to-be-read", content="")
    suite = "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    command = [f"{MCP_TOOLS}/bin/node", "--import", "./with-token.mjs", suite, "server"]
    options = ["--url", http["SANDKEEP_URL"], "--suite", "all", "--spec-version", revision]
    # One run of all is far quicker than a run for each. It fails, for want of the fixtures.
    done = run([*command, *options, "--output-dir", tmp_path], server.env | http)
    for scenario in SCENARIOS + SCENARIOS_OF[revision]:
        reports = list(tmp_path.glob(f"server-{scenario}-2*/checks.json"))
        assert len(reports) == 1, (scenario, done.stderr)
        checks = json.loads(reports[0].read_text())
        assert any(check["status"] == "SUCCESS" for check in checks), scenario
        faults = [check for check in checks if check["status"] in ("FAILURE", "WARNING")]
        assert [check for check in faults if check["id"] not in NEEDING_FIXTURES] == []
