// Usage: skills.mjs REVISION TRANSCRIPTS
// Reads every file of every skill through the official client, which checks each against the
// listing's digest, size and front matter. Prints the skills' names.

import assert from "node:assert/strict";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { connect } from "./connect.mjs";

const client = await connect(...process.argv.slice(2));
const library = new SkillsClient(client);
assert.ok(library.supported && library.directoryRead);

async function filesUnder(uri) {
  const files = [];
  for (const child of (await library.readDirectory(uri)).resources) {
    const isFolder = child.mimeType === "inode/directory";
    files.push(...(isFolder ? await filesUnder(child.uri) : [child.uri]));
  }
  return files;
}

const { skills, invalid } = await library.list();
assert.deepEqual(invalid, []);
for (const skill of skills) {
  assert.deepEqual((await library.get(skill.uri)).skill, skill);
  const files = await filesUnder(skill.uri.replace("/SKILL.md", ""));
  assert.deepEqual(files.sort(), skill.resources.map((each) => each.uri).sort());
  for (const uri of files) assert.ok((await library.read(skill, uri)).verified);
  console.log(skill.frontmatter.name);
}
await client.close();
