// Connects the official client to `sandkeep stdio`, by SANDKEEP_BINARY and SANDKEEP_CONFIG, or if
// SANDKEEP_URL is set, to that with SANDKEEP_TOKEN.

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export const STATELESS = "2026-07-28";

// Keeps each server process's raw input and output in the folder $1, for validate.mjs.
const RECORDED = 'exec "$0" stdio < <(tee "$1/$$.in") > >(tee "$1/$$.out")';

function openTransport(transcripts) {
  const { SANDKEEP_BINARY, SANDKEEP_TOKEN, SANDKEEP_URL } = process.env;
  if (SANDKEEP_URL) {
    const headers = { Authorization: `Bearer ${SANDKEEP_TOKEN}` };
    return new StreamableHTTPClientTransport(new URL(SANDKEEP_URL), { requestInit: { headers } });
  }
  return new StdioClientTransport({
    command: "bash",
    // Bash reads .bashrc when its input is a socket, as Node's pipes are.
    args: ["--norc", "-c", RECORDED, SANDKEEP_BINARY, transcripts],
    env: process.env,
  });
}

/** Leaves as abruptly as the transport allows. */
export async function vanish(client) {
  if (!client.transport.pid) return client.close();
  await new Promise((resolve) => {
    client.onclose = resolve;
    process.kill(client.transport.pid, "SIGKILL");
  });
}

export async function connect(revision, transcripts) {
  const client = new Client(
    { name: "test", version: "1" },
    revision === STATELESS
      ? { versionNegotiation: { mode: { pin: revision } } }
      : { supportedProtocolVersions: [revision] },
  );
  await client.connect(openTransport(transcripts));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

/** One chat's calls, with its sandbox's ID filled in. */
export class Chat {
  toolsCalled = new Set();

  constructor(client, id = "new") {
    this.client = client;
    this.id = id;
  }

  /** Calls a tool, whatever comes of it. */
  async attempt(name, args = {}, options = {}) {
    this.toolsCalled.add(name);
    const all = name === "new_sandbox" ? args : { sandbox_id: this.id, ...args };
    const result = await this.client.callTool({ name, arguments: all }, options);
    const meta = result._meta["dev.sandkeep/result"];
    const [{ text }, ...images] = result.content;
    if (this.id === "new") this.id = meta.sandbox_id ?? this.id;
    return { ...meta, text, images, isError: result.isError, firstLine: text.split("\n")[0] };
  }

  async call(name, args, options) {
    const result = await this.attempt(name, args, options);
    assert.deepEqual([result.status, result.isError], ["ok", false], result.text);
    return result;
  }

  python(code) {
    return this.call("run_script", { code });
  }

  /** The overview, once it matches. A slow host may first give an older one. */
  async waitForStatus(pattern) {
    for (let attempts = 1; ; attempts++) {
      const result = await this.call("status");
      if (pattern.test(result.text)) return result;
      assert.ok(attempts < 50, result.text);
    }
  }

  /** Starts a loop that never ends, and returns once it is under way and has reported progress. */
  async startLoop(signal) {
    const step = (await this.python("import time")).step + 1;
    const code = 'print("looping")\nwhile True: time.sleep(0.1)';
    let ended;
    await new Promise((onprogress, reject) => {
      ended = this.attempt("run_script", { code }, { signal, onprogress });
      ended.then((result) => reject(new Error(`the loop ended: ${result.text}`)), reject);
    });
    for (;;) {
      const { status, text } = await this.attempt("status", { step, wait: 0.05 });
      assert.equal(status, "running", text);
      if (text.includes("Output:\nlooping")) return { step, ended };
    }
  }
}

export function assertPng(image) {
  assert.equal(image.mimeType, "image/png");
  assert.equal(Buffer.from(image.data, "base64").toString("latin1", 1, 4), "PNG");
}
