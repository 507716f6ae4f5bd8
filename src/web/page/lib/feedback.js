// What the page says and asks outside the flow of a view.

import { h } from "./dom.js";

let toastTimer;

export function toast(message) {
  const element = document.querySelector("#toast");
  element.replaceChildren(h("p", message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.replaceChildren(), 3000 + 40 * message.length);
}

/** Resolves to whether the user chose `verb`. Without one, the dialog only informs. */
export function ask(heading, explanation, verb, kind = "primary") {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-heading" },
    h("h2", { id: "dialog-heading" }, heading),
    h("p", explanation),
    h(
      "form",
      { method: "dialog" },
      h("button", { autofocus: true }, verb ? "Cancel" : "Close"),
      verb && h("button", { class: kind, value: "yes" }, verb),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
