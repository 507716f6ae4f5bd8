// What a sandbox was made from, and how its environment's setup script went.

import { badge, emptyState } from "../lib/controls.js";
import { h, update } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { outputOf } from "./step-output.js";
import { codeBlock } from "./step.js";

function origins(sandbox) {
  const rows = [
    ["Environment", sandbox.environment],
    ["Image", sandbox.image],
    ["Profile", sandbox.profile],
    ["Network", sandbox.image && sandbox.network],
    ["Listed hosts", sandbox.network !== "none" && sandbox.allowed_hosts.join(", ")],
    ["Secrets", sandbox.secrets.join(", ")],
    ["Created", moment(sandbox.created_at)],
  ];
  return h(
    "dl.origins",
    rows.map(([term, value]) => value && h("div", h("dt", term), h("dd", value))),
  );
}

function scriptOf({ sandbox_id, state, setup: { script, output, exit_code, status, cached } }) {
  const waiting = status === "running" && state !== "busy";
  return h(
    "article.card",
    { "aria-label": "Setup script" },
    h(
      "header",
      h(
        "div.step-facts",
        h("span.language", "setup script"),
        waiting
          ? badge("queued", "not run yet")
          : badge(status, exit_code > 0 ? `exit code ${exit_code}` : status),
        cached && h("span", "Reused from an earlier sandbox"),
      ),
    ),
    codeBlock(script, "bash"),
    outputOf(sandbox_id, output),
  );
}

export function setupTab() {
  const element = h("div.setup");
  let shown = "";
  return {
    element,
    async refresh(sandbox) {
      const state = JSON.stringify([sandbox.setup, sandbox.state]);
      if (state === shown) return;
      shown = state;
      update(
        element,
        origins(sandbox),
        sandbox.setup?.script
          ? scriptOf(sandbox)
          : emptyState(
              "No setup script",
              "An environment can have a script that prepares each new sandbox. None is recorded for this one.",
            ),
      );
    },
  };
}
