// What is in a sandbox's /outputs: a folder's listing, or a file's preview.

import { get } from "../lib/api.js";
import { emptyState, icon } from "../lib/controls.js";
import { h, update } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { decodePath, fileAddress, linkTo } from "../lib/routes.js";
import { folderListing, gallery } from "./folder.js";
import { previewOf } from "./preview.js";

const REFRESH_MS = 5000;
const FIGURES_AT_TOP = 12;

function trail(id, path) {
  const names = path.split("/").filter(Boolean);
  const crumb = (label, depth) =>
    h(
      "li",
      depth === names.length
        ? h("span", { "aria-current": "page" }, label)
        : h("a", { href: linkTo(id, "outputs", ...names.slice(0, depth)) }, label),
    );
  return h(
    "nav.trail",
    { "aria-label": "Folders" },
    h("ol", ["outputs", ...names.map(decodePath)].map(crumb)),
  );
}

export function outputsTab(id, path, signal) {
  const bar = h("div.toolbar", trail(id, path));
  const body = h("div.output-body");
  const look = (at, page = 0) => get(`sandboxes/${id}/outputs`, { path: at, page }, signal);
  let page = 0;
  let previewed = "";
  let dueAt = 0;

  async function showFile(file) {
    const url = fileAddress(id, path, file);
    if (url === previewed) return;
    update(
      bar,
      trail(id, path),
      h("p", size(file.bytes)),
      h("a.button", { href: url, download: true }, icon("download"), "Download"),
    );
    update(body, await previewOf(url, decodePath(path), file, signal));
    previewed = url;
  }

  /** Most analyses leave their figures in this one folder, so the top level shows the first. */
  async function figuresIn(folder) {
    if (path || !folder.entries.some(({ name, kind }) => name === "figures" && kind === "folder"))
      return null;
    const figures = gallery(
      id,
      "figures",
      (await look("figures")).entries.slice(0, FIGURES_AT_TOP),
    );
    return figures && h("section", h("h2", "Figures"), figures);
  }

  async function show() {
    try {
      const found = await look(path, page);
      if (found.kind !== "folder") await showFile(found);
      else update(body, folderListing(id, path, found, turnTo), await figuresIn(found));
    } catch (error) {
      if (![400, 403, 404].includes(error.status)) throw error;
      previewed = "";
      update(body, emptyState("This cannot be shown", error.message));
    }
    dueAt = Date.now() + REFRESH_MS;
  }

  function turnTo(step) {
    page = Math.max(page + step, 0);
    dueAt = 0;
    scrollTo(0, 0);
    // After a failure the next refresh tries again, and reports it.
    show().catch(() => {});
  }

  return { element: h("div", bar, body), refresh: async () => Date.now() >= dueAt && show() };
}
