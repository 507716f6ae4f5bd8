// A sandbox's steps. Only a window of them is on the page, and while that holds the last step it
// follows the work as it is done.

import { get } from "../lib/api.js";
import { button, emptyState } from "../lib/controls.js";
import { h, update } from "../lib/dom.js";
import { toast } from "../lib/feedback.js";
import { count, number } from "../lib/format.js";
import { linkTo } from "../lib/routes.js";
import { stepCell } from "./step.js";

const PAGE = 20;
const MOST_SHOWN = 5 * PAGE;

function jumpForm(id) {
  const field = h("input", {
    type: "number",
    min: 1,
    required: true,
    placeholder: "Go to step",
    "aria-label": "Go to step",
  });
  const jump = (event) => {
    event.preventDefault();
    location.hash = linkTo(id, "notebook", field.value);
  };
  return h("form", { onsubmit: jump }, field);
}

export function notebookTab(id, path, signal) {
  const wanted = Math.max(parseInt(path, 10) || 0, 0);
  const [bar, above, list, below] = [h("div.toolbar"), h("div"), h("div.steps"), h("div")];
  const cells = new Map();
  // The window, of which both ends are shown, and the sandbox's last step.
  let [first, last, total] = [1, 0, 0];
  let opened = false;

  /** Shows or renews the steps from `from` to `to`. */
  async function load(from, to) {
    const { steps } = await get(
      `sandboxes/${id}/steps`,
      { before: to + 1, limit: to - from + 1 },
      signal,
    );
    for (const step of steps.filter((each) => each.step >= from)) {
      if (!cells.has(step.step)) {
        const next = Math.min(...[...cells.keys()].filter((other) => other > step.step));
        cells.set(step.step, stepCell(id, step));
        list.insertBefore(cells.get(step.step).element, cells.get(next)?.element ?? null);
      }
      cells.get(step.step).show(step);
    }
  }

  function setWindow(from, to) {
    [first, last] = [from, to];
    for (const [step, cell] of cells) {
      if (step >= first && step <= last) continue;
      cell.element.remove();
      cells.delete(step);
    }
    const range =
      last - first + 1 < total
        ? `Steps ${number(first)} to ${number(last)} of ${number(total)}`
        : count(total, "step");
    update(
      bar,
      total > 0 && h("p", range),
      total > 3 && button("Latest", showLatest, "quiet"),
      total > PAGE && jumpForm(id),
    );
    update(
      above,
      first > 1 && button("Show earlier steps", () => showEarlier().catch(complain), "wide"),
    );
    update(
      below,
      last < total && button("Show later steps", () => showLater().catch(complain), "wide"),
    );
  }

  const complain = (error) => signal.aborted || toast(error.message);

  async function showEarlier() {
    const anchor = list.firstElementChild;
    const top = anchor?.getBoundingClientRect().top;
    const from = Math.max(first - PAGE, 1);
    await load(from, first - 1);
    setWindow(from, Math.min(last, from + MOST_SHOWN - 1));
    if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  }

  async function showLater() {
    const to = Math.min(last + PAGE, total);
    await load(last + 1, to);
    setWindow(Math.max(first, to - MOST_SHOWN + 1), to);
  }

  async function open(step) {
    const to = Math.min(step ? step + PAGE - 1 : total, total);
    const from = Math.max(to - PAGE + 1, 1);
    if (to > 0) await load(from, to);
    setWindow(from, to);
  }

  async function showLatest() {
    if (last < total) await open(0).catch(complain);
    list.lastElementChild?.focus();
  }

  async function refresh(sandbox) {
    const following = last === total;
    total = sandbox.steps;
    if (total === 0) {
      setWindow(1, 0);
      update(
        below,
        sandbox.expires_at
          ? emptyState(
              "No steps yet",
              "Code that a chat runs in this sandbox appears here as it runs.",
            )
          : emptyState(
              "No steps are kept",
              "Steps are deleted with a sandbox's files. Its outputs remain.",
            ),
      );
    } else if (!opened) {
      await open(wanted);
      cells.get(Math.min(wanted, total))?.element.focus();
    } else {
      await follow(following);
    }
    opened = true;
  }

  async function follow(following) {
    const atBottom =
      scrollY > 0 && scrollY + innerHeight >= document.documentElement.scrollHeight - 40;
    const running = [...cells].filter(([, cell]) => cell.running).map(([step]) => step);
    if (running.length) await load(Math.min(...running), Math.max(...running));
    if (following && total - last > MOST_SHOWN) await open(0);
    while (following && last < total) await showLater();
    setWindow(first, last);
    if (atBottom && following) scrollTo(0, document.documentElement.scrollHeight);
  }

  return { element: h("div", bar, above, list, below), refresh };
}
