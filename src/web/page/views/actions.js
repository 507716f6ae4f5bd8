// The buttons that change a sandbox.

import { post } from "../lib/api.js";
import { button, icon } from "../lib/controls.js";
import { ask, toast } from "../lib/feedback.js";
import { isLive, titleOf } from "./summary.js";

const ACTIONS = {
  interrupt: {
    label: "Interrupt",
    icon: "stop",
    offered: (sandbox) => sandbox.state === "busy",
    confirm: () =>
      ask(
        "Interrupt the running step?",
        "It stops, and steps that are queued behind it are dropped. Variables and files are kept.",
        "Interrupt",
      ),
    done: "Interrupted.",
  },
  hibernate: {
    label: "Hibernate",
    icon: "moon",
    offered: (sandbox) => sandbox.state === "idle" || sandbox.state === "frozen",
    confirm: () =>
      ask(
        "Hibernate this sandbox?",
        "Its variables are saved and its memory is freed, until the next call from a chat wakes it. " +
          "Background jobs, and variables that cannot be saved, may be dropped.",
        "Hibernate",
      ),
    done: "Hibernated.",
  },
  end: {
    label: "End",
    kind: "danger",
    offered: isLive,
    confirm: (sandbox) =>
      ask(
        `End ${titleOf(sandbox)}?`,
        "Its work stops, and chats can no longer use it. It can be restored for a while; then its " +
          "variables, files and steps are deleted. Its outputs are kept.",
        "End sandbox",
        "primary danger",
      ),
    done: "Ended. Its outputs are kept.",
  },
  restore: {
    label: "Restore",
    offered: (sandbox) => "restorable_until" in sandbox,
    confirm: () => true,
    done: "Restored. Chats can use it again.",
  },
};

/** Returns a function that draws the buttons for a sandbox. `changed` is called to draw them anew. */
export function actionButtons(permitted, changed) {
  const underWay = new Set();

  async function perform(name, sandbox) {
    const action = ACTIONS[name];
    if (!(await action.confirm(sandbox))) return;
    underWay.add(name);
    changed();
    try {
      const { notices } = await post(`sandboxes/${sandbox.sandbox_id}/${name}`);
      if (notices) ask(action.done, notices);
      else toast(action.done);
    } catch (error) {
      if (error.status !== 401) ask(`Could not ${name} it`, error.message);
    }
    underWay.delete(name);
    changed();
  }

  return (sandbox) =>
    Object.entries(ACTIONS)
      .filter(([name, action]) => permitted.includes(name) && action.offered(sandbox))
      .map(([name, action]) =>
        button(
          [action.icon && icon(action.icon), action.label],
          () => perform(name, sandbox),
          action.kind,
          { disabled: underWay.has(name) },
        ),
      );
}
