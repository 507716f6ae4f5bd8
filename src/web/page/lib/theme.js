// The colours follow the system's, unless the user has chosen the other ones.

import { button, icon } from "./controls.js";
import { recall, remember } from "./storage.js";

const root = document.documentElement;
root.dataset.theme = recall("theme") ?? "";

function switchTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === opposite ? "" : opposite;
  remember("theme", root.dataset.theme);
}

export function themeButton() {
  const label = "Switch between light and dark";
  return button(icon("theme"), switchTheme, "quiet", { "aria-label": label, title: label });
}
