// A file as an image, a table or text. An SVG in an <img> can neither run nor fetch anything, and
// HTML is only ever shown as its source.

import { emptyState, scroller } from "../lib/controls.js";
import { parseTable } from "../lib/delimited.js";
import { h } from "../lib/dom.js";
import { kindOf, languageOf } from "../lib/file-kinds.js";
import { readStart, START_BYTES } from "../lib/file-start.js";
import { count, size } from "../lib/format.js";
import { highlight } from "../lib/highlight.js";

const MAX_IMAGE_BYTES = 64 * 1024 * 1024;
const MAX_ROWS = 200;
const MAX_COLUMNS = 60;
const MAX_CELL_CHARACTERS = 500;
const NUMBER = /^\s*(?:[-+−]?[\d.,]+(?:e[-+]?\d+)?%?|na|nan|-?inf)?\s*$/i;

const noPreview = (reason) => emptyState("No preview", `${reason} Download it to open it.`);

function image(src, name) {
  const onerror = ({ target }) =>
    target.parentElement?.replaceWith(noPreview("The browser cannot read this image."));
  return h("div.card.picture", h("img", { src, alt: name, onerror }));
}

function table({ comments, header, rows, more }) {
  const width = Math.max(header.length, ...rows.map((row) => row.length));
  const columns = Array.from({ length: Math.min(width, MAX_COLUMNS) }, (_, column) => column);
  const shorten = (text = "") =>
    text.length > MAX_CELL_CHARACTERS ? `${text.slice(0, MAX_CELL_CHARACTERS)}…` : text;
  const numeric = columns.map((column) => rows.every((row) => NUMBER.test(shorten(row[column]))));
  const cells = (tag, row) =>
    columns.map((column) => h(tag, { class: numeric[column] && "numeric" }, shorten(row[column])));
  const extent = [
    `${more ? "The first " : ""}${count(rows.length, "row")}`,
    `${width > MAX_COLUMNS ? `the first ${MAX_COLUMNS} of ` : ""}${count(width, "column")}`,
  ];
  return [
    comments && scroller("pre.card.comments", comments),
    scroller(
      "div.card.sheet",
      h(
        "table",
        h("thead", h("tr", cells("th", header))),
        h(
          "tbody",
          rows.map((row) => h("tr", cells("td", row))),
        ),
      ),
    ),
    h("p.hint", extent.join(", ")),
  ];
}

export async function previewOf(url, name, { kind, bytes }, signal) {
  if (kind !== "file")
    return emptyState("No preview", "This is a special file, which is not opened.");
  if (bytes === 0) return emptyState("This file is empty");
  if (kindOf(name) === "image") {
    if (bytes > MAX_IMAGE_BYTES) return noPreview(`This image is over ${size(MAX_IMAGE_BYTES)}.`);
    return image(url, name);
  }
  const { text, cut } = await readStart(url, bytes, signal);
  if (text === null) return noPreview("This is not a text file.");
  const parsed = kindOf(name) === "table" && parseTable(text, cut, MAX_ROWS);
  if (parsed?.header?.length) return table(parsed);
  return [
    /\.x?html?$/i.test(name) &&
      h("p.note", "A web page from a sandbox is shown as its source, so that it cannot run here."),
    scroller("pre.card.text", highlight(text, languageOf(name))),
    cut && h("p.hint", `The first ${size(START_BYTES)}`),
  ];
}
