// The explorer as a user meets it.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createServer } from "node:net";
import { after, afterEach, test } from "node:test";
import { fileURLToPath } from "node:url";
import { launch } from "../chromium.mjs";
import { drawnWidth, openPage, sandkeep, setting, signIn, visit } from "./browser.mjs";

const { analysis, long, scratch } = setting;
const browser = await launch();
const { page, assertWellBehaved } = await openPage(browser);
after(() => browser.close());
afterEach(assertWellBehaved);

const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const link = (name) => page.getByRole("link", { name, exact: true });
const step = (number) => page.getByRole("article", { name: `Step ${number}`, exact: true });
const shown = (text, within = page) => within.getByText(text).first().waitFor();
const inState = (state) => page.locator(`.byline [data-state=${state}]`).waitFor();

async function openOutput(name) {
  await visit(page, analysis, "outputs", encodeURIComponent(name));
  await page.locator(".trail").getByText(name, { exact: true }).waitFor();
  await page.locator(".output-body > *").first().waitFor();
}

async function tableIn(name) {
  await openOutput(name);
  return page
    .locator("tr")
    .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
}

test("a wrong token is refused, and the right one opens a session that scripts cannot take", async () => {
  await page.getByLabel("Token").fill("wrong");
  await button("Sign in").click();
  await shown("That token is not valid");
  await signIn(page);
  await page.reload();
  await link("Read quality").waitFor();
  const readable = await page.evaluate(() =>
    JSON.stringify([document.cookie, localStorage, sessionStorage]),
  );
  const [cookie] = await page.context().cookies();
  assert.ok(!readable.includes(cookie.value) && !readable.includes(setting.token));
});

test("the button copies the sentence for a chat, even with no clipboard API", async () => {
  const pasted = async (name) => {
    await button("Copy for chat", page.getByRole("listitem").filter({ hasText: name })).click();
    await shown(/^Copied/);
    await page.getByRole("searchbox").press("Control+V");
    return page.getByRole("searchbox").inputValue();
  };
  assert.equal(await pasted("Read quality"), `Use sandbox ${analysis}`);
  await shown("Nothing matches");
  await page.reload();
  await page.evaluate(() => delete Navigator.prototype.clipboard);
  assert.equal(await pasted(scratch), `Use sandbox ${scratch}`);
});

test("the notebook shows code, output, figures, tracebacks and variables", async () => {
  await page.getByRole("searchbox").fill("quality");
  await link("Read quality").press("Enter");
  await shown("mean 2.0", step(1));
  assert.equal(await step(1).locator(".token-keyword").first().textContent(), "import");
  assert.ok((await drawnWidth(page.getByAltText("Figure 1 of step 1"))) > 100);
  assert.equal(
    await step(2).locator(".exception").textContent(),
    "ZeroDivisionError: division by zero",
  );
  assert.equal(await step(2).locator(".output").textContent(), "100%\nred");
  await shown("qualities", page.getByRole("complementary"));
  await link("<step 1>").click();
  await page.locator(":focus").and(step(1)).waitFor();
});

test("the setup tab shows the script and what it printed", async () => {
  await link("Setup").click();
  await shown("prepared 42", page.getByRole("article", { name: "Setup script" }));
});

test("only a window of 10,000 steps is on the page, and any can be reached", async () => {
  await visit(page, long);
  await shown("Steps 9,981 to 10,000 of 10,000");
  for (let first = 9961; first >= 9881; first -= 20) {
    await button("Show earlier steps").click();
    await step(first).waitFor();
  }
  await shown("Steps 9,881 to 9,980 of 10,000");
  assert.equal(await page.getByRole("article").count(), 100);
  await page.getByLabel("Go to step").fill("5000");
  await page.keyboard.press("Enter");
  await shown("x = 5000", step(5000));
  await button("Latest").click();
  await step(10_000).waitFor();
});

test("tables are read as people save them", async () => {
  assert.deepEqual(await tableIn("excel.csv"), [
    ["name", "note"],
    ["Zoë, A", 'said "hi"\r\nand left'],
    ["B", ""],
  ]);
  assert.deepEqual(await tableIn("german.csv"), [
    ["Größe", "Preis, netto"],
    ["1,5", "2,25"],
    ["3", "4,5"],
  ]);
  assert.deepEqual(await tableIn("unicode.tsv"), [
    ["gene", "µ"],
    ["a,b", "1"],
  ]);
  assert.deepEqual(await tableIn("declared.csv"), [
    ["a,b", "c"],
    ["1,2", "3"],
  ]);
  assert.deepEqual(await tableIn("from-r.tsv"), [
    ["", "x", "y"],
    ["row1", "1", "2"],
  ]);
  assert.deepEqual(await tableIn("commented.csv.gz"), [
    ["a", "b"],
    ["1", "2"],
  ]);
  assert.deepEqual(await tableIn("variants.tsv"), [
    ["#CHROM", "POS"],
    ["1", "2"],
  ]);
  assert.deepEqual(await tableIn("sample-sheet.csv"), [
    ["[Samples]", ""],
    ["Name", "Index"],
    ["liver", "ACGT"],
  ]);
  assert.deepEqual(await tableIn("trailing.csv"), [
    ["a", "b", ""],
    ["1", "2", ""],
  ]);
  assert.deepEqual(await tableIn("one-column.csv"), [["only"], ["1"]]);
});

test("only the start of a huge file is fetched", async () => {
  const response = page.waitForResponse(/file\?path=huge/);
  assert.equal((await tableIn("huge.csv")).length, 201);
  assert.equal((await (await response).body()).length, 256 * 1024);
  await shown("The first 200 rows, 2 columns");
});

test("files with nothing to show say why", async () => {
  await openOutput("empty.txt");
  await shown("This file is empty");
  await openOutput("model.bin");
  await shown("This is not a text file");
  await openOutput("missing.txt");
  await shown("The outputs have no file or folder");
  await visit(page, "sb-unknown");
  await shown("No such sandbox");
});

test("what a sandbox wrote stays inert", async (t) => {
  let connections = 0;
  const outside = createServer((socket) => socket.destroy(void connections++));
  await new Promise((resolve) => outside.listen(0, "127.0.0.1", resolve));
  t.after(() => outside.close());
  const url = `http://127.0.0.1:${outside.address().port}/`;
  const markup = `<img src="${url}" onerror="alert(1)"><script>alert(2)</script>`;
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="50" height="50" onload="alert(3)">
    <image href="${url}"/><script>fetch("${url}")</script></svg>`;
  const name = '<img src=x onerror=alert(4)> "&#?%41+.txt';
  await sandkeep(
    "run",
    analysis,
    "-c",
    `
files = ${JSON.stringify({ "page.html": markup, "cells.csv": `a,b\n1,${markup}`, "drawing.svg": svg, [name]: "named" })}
for name, text in files.items():
    with open("/outputs/" + name, "w") as file: file.write(text)
with open(b"/outputs/caf\\xe9\\n.txt", "w") as file: file.write("latin")
globals()[files["page.html"]] = 1
print(files["page.html"])`,
  );

  await visit(page, analysis);
  await shown(markup, page.locator(".output"));
  await openOutput("page.html");
  assert.equal(await page.locator("pre").textContent(), markup);
  assert.equal((await tableIn("cells.csv"))[1][1], markup);
  for (const [label, text] of [
    [name, "named"],
    ["caf\ufffd\ufffd.txt", "latin"],
  ]) {
    await link("Outputs").click();
    await link(label).click();
    await shown(text, page.locator("pre.text"));
  }
  await openOutput("drawing.svg");
  assert.equal(await drawnWidth(page.getByAltText("drawing.svg")), 50);

  // Even when its address is opened by itself, it is only saved.
  const address = await link("Download").evaluate((element) => element.href);
  const saved = page.waitForEvent("download");
  await page.evaluate((href) => void (location = href), address);
  assert.equal((await saved).suggestedFilename(), "drawing.svg");
  assert.equal(await readFile(await (await saved).path(), "utf8"), svg);
  assert.equal(connections, 0);
});

test("a step is followed as it runs, and the sandbox is interrupted, hibernated, ended and restored", async () => {
  await visit(page, scratch);
  await shown("No steps yet");
  const code =
    "echo kept > /outputs/result.txt; echo first; until [ -e go ]; do sleep 0.05; done; echo second; sleep 600";
  const running = sandkeep("run", scratch, "--language", "bash", "-c", code).catch(() => "stopped");
  await shown("first", step(1).locator(".output"));
  await sandkeep("cp", fileURLToPath(import.meta.url), `${scratch}:go`);
  await shown("second", step(1).locator(".output"));

  const confirm = async (action, verb = action) => {
    await button(action).click();
    await button(verb, page.getByRole("dialog")).click();
  };
  await confirm("Interrupt");
  await shown("interrupted", step(1));
  assert.equal(await running, "stopped");
  await confirm("End", "Cancel");
  await confirm("Hibernate");
  await inState("hibernated");
  await confirm("End", "End sandbox");
  await inState("ended");

  await link("Sandboxes").click();
  await page
    .getByRole("listitem")
    .filter({ hasText: scratch })
    .getByRole("link", { name: "Outputs" })
    .click();
  await link("result.txt").click();
  await shown("kept", page.locator("pre.text"));
  await button("Restore").click();
  await inState("hibernated");
});

test("a sandbox's work is shown, with the saving as an estimate", async () => {
  await visit(page, analysis);
  const figure = (label) => page.locator("aside li").filter({ hasText: label }).innerText();
  assert.match(await figure("Calls"), /[1-9]/);
  assert.match(await figure("Tokens saved"), /estimate/);
});

test("memories are listed as text, searched and deleted", async () => {
  await visit(page);
  await link("Memories").click();
  const notes = page.locator(".memory");
  await shown("<b>Lane 2</b> has low quality");
  await link(analysis).waitFor();
  assert.equal(await notes.count(), 3);
  assert.equal(await notes.locator("b").count(), 0);
  await page.getByRole("searchbox").fill("Which lanes are low & why?");
  await notes.nth(1).waitFor({ state: "detached" });
  await button("Delete").click();
  await button("Delete memory").click();
  await shown("Nothing matches");
  assert.equal(await sandkeep("memory", "ls", "lane"), "No memories.");
});

test("no view is wider than a phone, and the colours follow the system and the switch", async () => {
  await page.setViewportSize({ width: 340, height: 700 });
  for (const [parts, ready] of [
    [[], ".sandbox-row"],
    [["memories"], ".memory"],
    [[analysis], ".step"],
    [[analysis, "outputs"], ".entry"],
  ]) {
    await visit(page, ...parts);
    await page.locator(ready).first().waitFor();
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), ready);
  }
  const isDark = () =>
    page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await isDark(), true);
  await button("Switch between light and dark").click();
  assert.equal(await isDark(), false);
});

test("a lost connection is shown until it is back", async () => {
  await page.context().setOffline(true);
  await shown("The server cannot be reached");
  await page.context().setOffline(false);
  await page.getByText("The server cannot be reached").waitFor({ state: "hidden" });
});

test("signing out, or revoking the token, leaves nothing on the page", async () => {
  await button("Sign out").click();
  await page.getByLabel("Token").waitFor();
  assert.deepEqual(await page.context().cookies(), []);
  await signIn(page);
  await shown("Read quality");
  await sandkeep("token", "revoke", setting.token);
  await shown("Your session has ended");
  assert.equal(await page.getByText("Read quality").count(), 0);
});
