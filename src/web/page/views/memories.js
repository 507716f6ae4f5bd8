// The notes that chats have stored: the account's own, and the organization's.

import { address, get, request } from "../lib/api.js";
import { badge, button, emptyState, icon } from "../lib/controls.js";
import { h, setTitle, update } from "../lib/dom.js";
import { ask, toast } from "../lib/feedback.js";
import { moment } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { linkTo } from "../lib/routes.js";

const REFRESH_MS = 10_000;
const ON_A_PAGE = 50;
const MOST_LISTED = 1000;

function sourceOf({ sandbox_id, author }, account) {
  if (!sandbox_id) return null;
  const id = h("code", sandbox_id);
  return h("span", "From ", author === account ? h("a", { href: linkTo(sandbox_id) }, id) : id);
}

export function memoriesView(session, signal) {
  const search = h("input", {
    type: "search",
    placeholder: "Search",
    maxlength: 500,
    "aria-label": "Search memories",
    oninput: () => refresh(),
  });
  const list = h("div");
  let limit = ON_A_PAGE;

  async function forget(note) {
    const readers = note.scope === "personal" ? "Your chats" : "Everyone's chats";
    const explanation = `${readers} will no longer recall it. This cannot be undone.`;
    if (!(await ask("Delete this memory?", explanation, "Delete memory", "primary danger"))) return;
    try {
      await request(address(`memories/${note.id}`), { method: "DELETE" });
      toast("Deleted.");
    } catch (error) {
      if (error.status !== 401) ask("Could not delete it", error.message);
    }
    refresh();
  }

  // With its ID on it, a row is replaced whole, so a button never stays behind for another note.
  const row = (note) =>
    h(
      "li.memory",
      { "data-id": note.id },
      h(
        "div",
        h("p.memory-text", note.text),
        h(
          "p.byline",
          badge(note.scope, `${note.scope} ${note.kind}`),
          h("span", `By ${note.author}, `, moment(note.created_at)),
          sourceOf(note, session.account),
          h("span", "Expires ", moment(note.expires_at, "in")),
        ),
      ),
      note.deletable && button("Delete", () => forget(note), "danger"),
    );

  function showMore() {
    limit += ON_A_PAGE;
    refresh();
  }

  function draw({ memories, more }, query) {
    const nothing = query
      ? emptyState("Nothing matches", "No memory has any of those words.")
      : emptyState("No memories yet", "Ask a chat to remember a finding, or how you like things.");
    update(
      list,
      memories.length ? h("ul.card", memories.map(row)) : nothing,
      more &&
        (limit < MOST_LISTED
          ? button("Show more", showMore, "wide")
          : h("p.hint", "Search to find the others.")),
    );
  }

  const refresh = poll(signal, async () => {
    const query = encodeURIComponent(search.value.trim());
    try {
      draw(await get("memories", { query, limit }, signal), query);
    } catch (error) {
      if (error.status !== 403) throw error;
      update(list, emptyState("Not allowed", error.message));
      return null;
    }
    return REFRESH_MS;
  });

  setTitle("Memories");
  const back = h("a.back", { href: linkTo() }, icon("back"), "Sandboxes");
  const head = h("header.page-head", h("h1", "Memories"), search);
  return { element: h("div", back, h("div", head, list)) };
}
