// The front page: the account's live sandboxes, then those that have ended or expired.

import { get } from "../lib/api.js";
import { badge, button, emptyState, icon, meter } from "../lib/controls.js";
import { h, setTitle, update } from "../lib/dom.js";
import { count, moment, size } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { linkTo } from "../lib/routes.js";
import { copyButton, isLive, lifeOf, titleOf } from "./summary.js";

const REFRESH_MS = 3000;

function memoryOf({ state, memory, memory_limit }) {
  if (state === "hibernated") return "No memory in use";
  return [`${size(memory)} of memory`, meter("Memory in use", memory, memory_limit)];
}

function row(sandbox) {
  const id = sandbox.sandbox_id;
  const live = isLive(sandbox);
  const runs = sandbox.mounts.map((path) => path.replace("/runs/", ""));
  const contents = [...runs, ...sandbox.variable_names].join(", ");
  return h(
    "li.sandbox-row",
    h(
      "div.sandbox-name",
      h("a", { href: linkTo(id) }, titleOf(sandbox)),
      h(
        "p",
        sandbox.name && h("code", id),
        sandbox.steps > 0 && h("span", count(sandbox.steps, "step")),
        contents && h("span", contents),
      ),
    ),
    h("div", badge(sandbox.state)),
    h("div.sandbox-fact", live && memoryOf(sandbox)),
    h("div.sandbox-fact", h("p", lifeOf(sandbox)), h("p", "Used ", moment(sandbox.last_used_at))),
    h(
      "div.sandbox-action",
      live
        ? copyButton(sandbox)
        : h("a.button", { href: linkTo(id, "outputs") }, icon("folder"), "Outputs"),
    ),
  );
}

const section = (heading, sandboxes) =>
  h("section", sandboxes.length > 0 && [heading, h("ul.card", sandboxes.map(row))]);

function matches(sandbox, wanted) {
  const words = [
    sandbox.sandbox_id,
    sandbox.name,
    sandbox.state,
    ...sandbox.mounts,
    ...sandbox.variable_names,
  ];
  return words.join("\n").toLowerCase().includes(wanted);
}

export function sandboxListView(signal) {
  const filter = h("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter sandboxes",
    oninput: draw,
  });
  const lists = h("div.sandbox-lists");
  let pages = 1;
  let listing = null;

  function draw() {
    if (!listing) return;
    const wanted = filter.value.trim().toLowerCase();
    const [live, closed] = [listing.live, listing.closed].map((all) =>
      all.filter((one) => matches(one, wanted)),
    );
    const nothing = wanted
      ? emptyState("Nothing matches", "The filter looks at names, IDs, states, runs and variables.")
      : emptyState(
          "No sandboxes yet",
          "Ask a connected chat app to run some code. Its sandbox will appear here.",
        );
    update(
      lists,
      section(null, live),
      section(h("h2", "Earlier analyses"), closed),
      live.length + closed.length === 0 && !listing.incomplete && nothing,
      listing.more && button("Show older analyses", showOlder, "wide"),
    );
  }

  function showOlder() {
    pages += 1;
    refresh();
  }

  const refresh = poll(signal, async () => {
    try {
      listing = await get("sandboxes", { pages }, signal);
    } catch (error) {
      if (error.status !== 403) throw error;
      update(lists, emptyState("Not allowed", error.message));
      return null;
    }
    draw();
    if (listing.incomplete) throw new Error(listing.incomplete);
    return REFRESH_MS * pages;
  });

  setTitle("Sandboxes");
  const memories = h("a.button.memories-link", { href: linkTo("memories") }, "Memories");
  return { element: h("div", h("header.page-head", h("h1", "Sandboxes"), memories, filter), lists) };
}
