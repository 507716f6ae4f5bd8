"""Usage: python python_client.py REPOSITORY_URL

An analysis with the official Python client over HTTP, which a second client resumes. It connects by
SANDKEEP_URL and SANDKEEP_TOKEN, and needs a run `demo` whose data.txt has a column `reads`.
"""

import asyncio
import base64
import contextlib
import os
import sys

import httpx
from mcp.client.streamable_http import streamable_http_client

from mcp import ClientSession

RESULT_KEY = "dev.sandkeep/result"


@contextlib.asynccontextmanager
async def connect():
    headers = {"Authorization": f"Bearer {os.environ['SANDKEEP_TOKEN']}"}
    async with (
        httpx.AsyncClient(headers=headers, timeout=90, trust_env=False) as http,
        streamable_http_client(os.environ["SANDKEEP_URL"], http_client=http) as (read, write, _),
        ClientSession(read, write) as session,
    ):
        await session.initialize()
        yield session


async def call(session, tool, sandbox_id, **arguments):
    result = await session.call_tool(tool, {"sandbox_id": sandbox_id, **arguments})
    assert result.meta[RESULT_KEY]["status"] == "ok", result
    return result


async def evaluate(session, sandbox_id, code):
    result = await call(session, "run_script", sandbox_id, code=code)
    return result.content[0].text.splitlines()[0]


async def interrupt_a_loop(session, sandbox_id):
    under_way = asyncio.Event()

    async def on_progress(_progress, _total, message):
        if "looping" in message:
            under_way.set()

    arguments = {"sandbox_id": sandbox_id, "code": "print('looping')\nwhile True: time.sleep(0.1)"}
    loop = asyncio.create_task(
        session.call_tool("run_script", arguments, progress_callback=on_progress)
    )
    await under_way.wait()
    await session.call_tool("interrupt", {"sandbox_id": sandbox_id})
    assert (await loop).meta[RESULT_KEY]["status"] == "interrupted"


async def main(repository_url):
    async with connect() as first:
        box = (await call(first, "mount_run", "new", run="demo")).meta[RESULT_KEY]["sandbox_id"]
        load = "import time, pandas as pd; table = pd.read_csv('/runs/demo/data.txt'); id(table)"
        address = await evaluate(first, box, load)
        plot = await call(first, "run_script", box, code="table.plot.bar()")
        assert base64.b64decode(plot.content[1].data).startswith(b"\x89PNG")
        await call(first, "clone_repo", box, url=repository_url, path="clone")
        assert await evaluate(first, box, "int(open('clone/counter.txt').read())") == "1"
        await interrupt_a_loop(first, box)

    async with connect() as second:
        assert await evaluate(second, box, "id(table)") == address
        await call(second, "run_script", box, code="table[['reads']].sum().to_csv('/outputs/sum')")
        resources = (await second.list_resources()).resources
        (total,) = (each for each in resources if str(each.uri).endswith(f"{box}/sum"))
        assert "reads,7" in (await second.read_resource(total.uri)).contents[0].text


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
