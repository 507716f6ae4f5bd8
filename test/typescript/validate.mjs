// Usage: node validate.mjs REVISION TRANSCRIPTS SCHEMAS
//
// Checks every message that the server sent against the official SCHEMAS/REVISION.schema.json,
// and prints the names of the definitions that it used.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

const RESULT_OF = {
  initialize: "InitializeResult",
  ping: "EmptyResult",
  "resources/list": "ListResourcesResult",
  "resources/read": "ReadResourceResult",
  "resources/templates/list": "ListResourceTemplatesResult",
  "server/discover": "DiscoverResult",
  "tools/call": "CallToolResult",
  "tools/list": "ListToolsResult",
};

const [revision, transcripts, schemas] = process.argv.slice(2);
const schema = JSON.parse(readFileSync(join(schemas, `${revision}.schema.json`), "utf8"));
const definitions = schema.$defs ? "$defs" : "definitions";
const ajv = addFormats(new (schema.$defs ? Ajv2020 : Ajv)({ strict: false }));
ajv.addSchema(schema, "mcp");
const used = new Set();

function check(name, value) {
  used.add(name);
  const valid = ajv.validate(`mcp#/${definitions}/${name}`, value);
  assert.ok(valid, `not a ${name}: ${ajv.errorsText()}\n${JSON.stringify(value)}`);
}

function messagesIn(name) {
  const lines = readFileSync(join(transcripts, name), "utf8").split("\n");
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

for (const name of readdirSync(transcripts).filter((each) => each.endsWith(".out"))) {
  const requests = messagesIn(name.replace(/out$/, "in"));
  const methods = new Map(requests.map(({ id, method }) => [id, method]));
  for (const message of messagesIn(name)) {
    check("JSONRPCMessage", message);
    if (message.result) check(RESULT_OF[methods.get(message.id)], message.result);
    if (message.method) check("ServerNotification", message);
  }
}
console.log([...used].join(" "));
