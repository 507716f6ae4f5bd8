import { h } from "./dom.js";
import { ask, toast } from "./feedback.js";

// Browsers offer the clipboard API only over HTTPS and on localhost.
function copyBySelection(text) {
  const focused = document.activeElement;
  const field = h("textarea.unseen", { readonly: true }, text);
  document.body.append(field);
  field.select();
  const copied = document.execCommand("copy");
  field.remove();
  focused?.focus({ preventScroll: true });
  return copied;
}

export async function copy(text, confirmation) {
  const copied = await navigator.clipboard?.writeText(text).then(
    () => true,
    () => false,
  );
  if (copied || copyBySelection(text)) toast(confirmation);
  else ask("Copy this by hand", h("code.select-all", text));
}
