// One sandbox: its heading and buttons, the tab on show, and what it holds.

import { get } from "../lib/api.js";
import { badge, emptyState, icon } from "../lib/controls.js";
import { h, setTitle, update } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { linkTo } from "../lib/routes.js";
import { actionButtons } from "./actions.js";
import { contentsOf } from "./contents.js";
import { notebookTab } from "./notebook.js";
import { outputsTab } from "./outputs.js";
import { setupTab } from "./setup.js";
import { copyButton, isLive, lifeOf, titleOf } from "./summary.js";

// A tab is made of (ID, path, signal), and has an `element` and a `refresh(sandbox)` to await.
const TABS = new Map([
  ["notebook", { label: "Notebook", make: notebookTab }],
  ["outputs", { label: "Outputs", make: outputsTab }],
  ["setup", { label: "Setup", make: setupTab }],
]);
const REFRESH_MS = { busy: 700, otherwise: 2000 };
// Measuring variables is work for the sandbox, so it is otherwise done only after a change.
const FACTS_STALE_MS = 30_000;

const isPurged = (sandbox) => !isLive(sandbox) && !sandbox.restorable_until;

const heading = (sandbox, buttons) => [
  h(
    "div",
    h("h1", titleOf(sandbox)),
    h(
      "p.byline",
      badge(sandbox.state),
      sandbox.name && h("code", sandbox.sandbox_id),
      h("span", "Used ", moment(sandbox.last_used_at)),
      h("span", lifeOf(sandbox)),
    ),
  ),
  h("div.buttons", isLive(sandbox) && copyButton(sandbox, "primary"), buttons),
];

export function sandboxView(firstRoute, session, signal) {
  const { id } = firstRoute;
  const head = h("header.page-head");
  const tabs = h(
    "nav.tabs",
    { "aria-label": "Sandbox" },
    [...TABS].map(([name, { label }]) => h("a", { href: linkTo(id, name) }, label)),
  );
  const panel = h("div.panel");
  const aside = h("aside", { "aria-label": "What the sandbox holds" });
  const body = h("div", { hidden: true }, head, tabs, h("div.columns", panel, aside));
  const buttonsFor = actionButtons(session.actions, () => refresh());
  let route = firstRoute;
  let tab = null;
  let facts = null;

  async function look() {
    const summary = await get(`sandboxes/${id}`, {}, signal);
    const changed = ["state", "steps", "unfinished"].some((key) => facts?.[key] !== summary[key]);
    if (changed || Date.now() > facts.staleAt) {
      const fresh = await get(`sandboxes/${id}/facts`, {}, signal);
      facts = { ...fresh, ...summary, staleAt: Date.now() + FACTS_STALE_MS };
    }
    return { ...facts, ...summary };
  }

  function openTab(sandbox) {
    const usual = isLive(sandbox) ? "notebook" : "outputs";
    const name = TABS.has(route.tab) ? route.tab : usual;
    const visit = new AbortController();
    tab = {
      name,
      visit,
      ...TABS.get(name).make(id, route.path, AbortSignal.any([signal, visit.signal])),
    };
    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(tab.element);
    if (hadFocus) body.closest("main").focus({ preventScroll: true });
    if (tabs.getBoundingClientRect().top < 0) scrollTo(0, 0);
  }

  function draw(sandbox) {
    setTitle(titleOf(sandbox));
    body.hidden = false;
    update(head, heading(sandbox, buttonsFor(sandbox)));
    for (const link of tabs.children)
      link.ariaCurrent = link.hash === linkTo(id, tab.name) ? "page" : null;
    aside.hidden = isPurged(sandbox) || tab.name === "outputs";
    update(aside, !aside.hidden && contentsOf(sandbox));
  }

  const refresh = poll(signal, async () => {
    let sandbox;
    try {
      sandbox = await look();
    } catch (error) {
      if (error.status !== 404 && error.status !== 403) throw error;
      body.replaceWith(
        emptyState(error.status === 404 ? "No such sandbox" : "Not allowed", error.message),
      );
      return null;
    }
    if (!tab) openTab(sandbox);
    draw(sandbox);
    await tab
      .refresh(sandbox)
      .catch((error) => error.name === "AbortError" || Promise.reject(error));
    return REFRESH_MS[sandbox.state] ?? REFRESH_MS.otherwise;
  });

  return {
    id,
    element: h("div", h("a.back", { href: linkTo() }, icon("back"), "Sandboxes"), body),
    go(next) {
      route = next;
      tab?.visit.abort();
      tab = null;
      refresh();
    },
  };
}
