// Usage: node main-job.mjs TRANSCRIPTS REPOSITORY_URL
//
// A whole analysis of real data, which a second client resumes. The server must offer the runs
// `logs` (Loghub's samples) and `aviti-wgs` (a Bases2Fastq run from MultiQC's test data).

import assert from "node:assert/strict";
import { assertPng, Chat, connect, STATELESS, vanish } from "./connect.mjs";

const [transcripts, url] = process.argv.slice(2);

async function evaluate(chat, expression) {
  return JSON.parse((await chat.python(`print(json.dumps(${expression}))`)).firstLine);
}

const FINGERPRINT = "[id(logs), len(logs), str(pd.util.hash_pandas_object(logs).sum())]";

const first = new Chat(await connect("2025-11-25", transcripts));
assert.match((await first.call("mount_run", { run: "logs" })).text, /Apache_2k\.log/);
assert.match((await first.call("mount_run", { run: "aviti-wgs" })).text, /RunStats\.json/);
await first.python(String.raw`
import json
from pathlib import Path
import pandas as pd

logs = pd.concat(
    [
        pd.DataFrame({"source": path.stem.split("_")[0], "line": path.read_text().splitlines()})
        for path in sorted(Path("/runs/logs").glob("*.log"))
    ],
    ignore_index=True,
)
logs["level"] = logs.line.str.extract(r" (INFO|WARN|ERROR) ")
stats = json.loads(Path("/runs/aviti-wgs/RunStats.json").read_text())
samples = pd.DataFrame(stats["SampleStats"])

def count(source, text):
    return int(logs[logs.source == source].line.str.contains(text, regex=False).sum())

def levels(source):
    return logs[logs.source == source].level.value_counts()
`);

assert.equal(await evaluate(first, 'count("Apache", "[error]")'), 595);
assert.equal(await evaluate(first, 'count("OpenSSH", "Failed password")'), 520);
assert.deepEqual(await evaluate(first, 'levels("Zookeeper").to_dict()'), {
  WARN: 1318,
  INFO: 669,
  ERROR: 13,
});
assert.equal(await evaluate(first, 'int(levels("HDFS").WARN)'), 80);
assert.deepEqual(
  await evaluate(
    first,
    '[stats["RunName"], len(samples), int(samples.NumPolonies.sum()), round(stats["PercentQ30"], 2)]',
  ),
  ["LGRD-0473", 7, 632_640_980, 94.77],
);

const plot = await first.python('samples.plot.bar(x="SampleName", y="NumPolonies")');
assert.equal(plot.images.length, 1);
assertPng(plot.images[0]);

await first.call("clone_repo", { url, path: "clone" });
assert.equal(await evaluate(first, 'Path("clone/counter.txt").read_text()'), "1\n");

const before = await evaluate(first, FINGERPRINT);
const { ended } = await first.startLoop();
assert.equal((await first.attempt("interrupt")).status, "interrupted");
assert.equal((await ended).status, "interrupted");

await vanish(first.client);

const second = new Chat(await connect(STATELESS, transcripts), first.id);
await second.waitForStatus(/logs: .*DataFrame/);
assert.deepEqual(await evaluate(second, FINGERPRINT), before);
assert.equal(await evaluate(second, 'count("Apache", "[error]")'), 595);
await second.client.close();
