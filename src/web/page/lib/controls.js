// Small pieces that several views share.

import { h } from "./dom.js";

// Strokes on a 16 by 16 grid.
const ICONS = {
  back: "M10 3 5 8l5 5",
  copy: "M6 6h8v8H6zM10 3.5V2H2v8h1.5",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  file: "M3.5 1.5h6l3 3v10h-9zM9.5 1.5v3h3",
  folder: "M1.5 3h4.5l1.5 2h7v8h-13z",
  image: "M1.5 2.5h13v11h-13zM1.5 11l4-4 4 4 2-2 3 3M11 5.5v.01",
  moon: "M13.5 9.5a6 6 0 1 1-7-7 5 5 0 0 0 7 7z",
  stop: "M4 4h8v8H4z",
  table: "M1.5 2.5h13v11h-13zM1.5 6h13M1.5 9.8h13M6 6v7.5",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h5M8 8h6M8 11h5",
};

export function icon(name) {
  const make = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const svg = make("svg");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(make("path")).setAttribute("d", ICONS[name]);
  return svg;
}

export const button = (label, onclick, kind, attributes) =>
  h("button", { type: "button", class: kind, onclick, ...attributes }, label);

export const badge = (state, label = state) => h("span.badge", { "data-state": state }, label);

export const meter = (label, value, max) =>
  h("meter", { "aria-label": label, value, max, high: 0.85 * max });

export const emptyState = (heading, ...explanation) =>
  h("div.empty", h("h2", heading), h("p", explanation));

/** A block that may scroll, which the keyboard can then do too. */
export const scroller = (selector, ...children) => h(selector, { tabindex: 0 }, children);

const LINES_BEFORE_FOLDING = 24;

/** A long block shows only its start, until its button is pressed. */
export function folded(block) {
  const lines = block.textContent.split("\n").length;
  if (lines <= LINES_BEFORE_FOLDING) return block;
  block.classList.add("folded");
  const unfold = ({ currentTarget }) => {
    const shown = currentTarget.previousElementSibling;
    shown.classList.remove("folded");
    shown.tabIndex = 0;
    shown.focus({ preventScroll: true });
    currentTarget.remove();
  };
  return [block, button("Show more", unfold, "unfold")];
}
