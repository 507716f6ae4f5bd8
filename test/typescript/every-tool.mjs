// Usage: node every-tool.mjs REVISION TRANSCRIPTS REPOSITORY_URL
//
// Calls every tool on one revision. The server must offer a run `demo` that holds data.txt.

import assert from "node:assert/strict";
import { assertPng, Chat, connect } from "./connect.mjs";

const [revision, transcripts, url] = process.argv.slice(2);
const client = await connect(revision, transcripts);
const chat = new Chat(client);
assert.match(client.getInstructions(), /sandbox_id/);

await chat.call("new_sandbox", { name: revision });
assert.equal((await chat.python("kept = 6\nkept * 7")).firstLine, "42");
await chat.call("write_file", { path: "note.txt", content: "café\n" });
assert.equal((await chat.call("read_file", { path: "note.txt" })).firstLine, "café");
assert.match((await chat.call("mount_run")).text, /^demo$/m);
assert.match((await chat.call("mount_run", { run: "demo" })).text, /data\.txt/);
await chat.call("clone_repo", { url, path: "clone" });
assert.equal((await chat.call("bash", { command: "cat clone/counter.txt" })).firstLine, "1");
assert.ok((await chat.call("bash", { command: "seq 1000" })).output_path);

await chat.python("from PIL import Image; Image.new('RGB', (8, 8)).save('small.png')");
assertPng((await chat.call("read_file", { path: "small.png" })).images[0]);

const failed = await chat.attempt("bash", { command: "exit 3" });
assert.deepEqual([failed.isError, failed.exit_code], [true, 3]);
await assert.rejects(client.callTool({ name: "teleport", arguments: {} }), { code: -32602 });

const abort = new AbortController();
const { step } = await chat.startLoop(abort.signal);
abort.abort();
assert.equal((await chat.attempt("status", { step, wait: 45 })).status, "interrupted");
await chat.call("interrupt");

assert.equal((await chat.waitForStatus(/kept: int/)).state, "idle");
await chat.call("write_file", { path: "/outputs/answer.txt", content: "42" });
assert.match((await chat.call("share_file", { path: "/outputs/answer.txt" })).text, /answer\.txt/);
await chat.call("export");
await chat.call("remember", { text: "The answer is 42." });
const recalled = await client.callTool({ name: "recall", arguments: { query: "answers" } });
assert.match(recalled.content[0].text, /is 42/);
chat.toolsCalled.add("recall");
await chat.call("end_sandbox");
assert.ok((await chat.attempt("status")).isError);

const [template] = (await client.listResourceTemplates()).resourceTemplates;
const uri = template.uriTemplate.replace("{sandbox_id}", chat.id).replace("{+path}", "answer.txt");
assert.ok((await client.listResources()).resources.some((resource) => resource.uri === uri));
assert.equal((await client.readResource({ uri })).contents[0].text, "42");

const { tools } = await client.listTools();
assert.deepEqual(chat.toolsCalled, new Set(tools.map((tool) => tool.name)));
await client.close();
