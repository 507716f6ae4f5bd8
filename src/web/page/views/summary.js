// How a sandbox is named and dated, alike in the list and on its own page.

import { copy } from "../lib/clipboard.js";
import { button, icon } from "../lib/controls.js";
import { moment } from "../lib/format.js";

export const isLive = (sandbox) => "expires_at" in sandbox;

export const titleOf = (sandbox) => sandbox.name || sandbox.sandbox_id;

export function lifeOf(sandbox) {
  if (isLive(sandbox)) return ["Expires ", moment(sandbox.expires_at, "in")];
  if (sandbox.restorable_until) return ["Restorable ", moment(sandbox.restorable_until, "for")];
  return "Only outputs remain";
}

export function copyButton(sandbox, kind) {
  const sentence = `Use sandbox ${sandbox.sandbox_id}`;
  const copySentence = () => copy(sentence, `Copied “${sentence}”. Paste it into a chat.`);
  return button([icon("copy"), "Copy for chat"], copySentence, kind, {
    title: `Copies “${sentence}”`,
  });
}
