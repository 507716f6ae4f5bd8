// Chromium, signed in to the server that test/system/test_explorer_page.py has set up.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";

export const setting = JSON.parse(process.env.EXPLORER_SETTING);
const PATIENCE_MS = 90_000;

export async function sandkeep(...words) {
  return (await promisify(execFile)(process.env.SANDKEEP_BINARY, words)).stdout.trim();
}

/** A page at the sign-in form, and a check that it has stayed within its server and its policy. */
export async function openPage(browser, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(PATIENCE_MS);
  const faults = [];
  context.on(
    "request",
    (request) => request.url().startsWith(`${setting.url}/`) || faults.push(request.url()),
  );
  context.on("weberror", (failure) => faults.push(failure.error().stack));
  context.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  context.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  const page = await context.newPage();
  await page.goto(setting.url);
  return { page, assertWellBehaved: () => assert.deepEqual(faults, []) };
}

export async function signIn(page, token = setting.token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

export const visit = (page, ...parts) => page.goto(`${setting.url}/#/${parts.join("/")}`);

/** Resolves to the image's width, once the browser has drawn it. */
export async function drawnWidth(image) {
  await image.scrollIntoViewIfNeeded();
  return image.evaluate((element) => element.decode().then(() => element.naturalWidth));
}
