// A page of a folder's entries: images as thumbnails, the rest as rows.

import { button, emptyState, icon } from "../lib/controls.js";
import { h } from "../lib/dom.js";
import { kindOf } from "../lib/file-kinds.js";
import { moment, number, size } from "../lib/format.js";
import { decodePath, fileAddress, linkTo } from "../lib/routes.js";

// A thumbnail is the file itself, scaled by the browser.
const MAX_THUMBNAIL_BYTES = 4 * 1024 * 1024;

const hasThumbnail = ({ name, kind, bytes }) =>
  kind === "file" && kindOf(name) === "image" && bytes > 0 && bytes <= MAX_THUMBNAIL_BYTES;

const pathOf = (folder, entry) => (folder ? `${folder}/${entry.name}` : entry.name);

export function gallery(id, folder, entries) {
  const tile = (entry) =>
    h(
      "li",
      h(
        "a",
        { href: linkTo(id, "outputs", folder, entry.name) },
        h("img", { loading: "lazy", src: fileAddress(id, pathOf(folder, entry), entry), alt: "" }),
        h("span", decodePath(entry.name)),
      ),
    );
  const images = entries.filter(hasThumbnail);
  return images.length > 0 && h("ul.gallery", images.map(tile));
}

function row(id, folder, entry) {
  const name = decodePath(entry.name);
  if (entry.kind === "other") {
    return h(
      "li.entry",
      h("span.entry-name", icon("file"), h("span", name)),
      h("span.entry-remark", "Link or special file"),
    );
  }
  const isFile = entry.kind === "file";
  const download = {
    href: fileAddress(id, pathOf(folder, entry)),
    download: true,
    "aria-label": `Download ${name}`,
  };
  return h(
    "li.entry",
    h(
      "a.entry-name",
      { href: linkTo(id, "outputs", folder, entry.name) },
      icon(isFile ? kindOf(name) : "folder"),
      h("span", name),
    ),
    h("span.entry-size", isFile && size(entry.bytes)),
    h("span.entry-time", moment(entry.modified_at)),
    isFile && h("a.button.quiet", download, icon("download")),
  );
}

export function folderListing(id, folder, { entries, offset, total, cut }, turnTo) {
  if (total === 0) {
    return folder
      ? emptyState("This folder is empty")
      : emptyState(
          "No outputs",
          "Figures, and files saved in ",
          h("code", "/outputs"),
          ", appear here. They are kept when the sandbox ends.",
        );
  }
  const rows = entries.filter((entry) => !hasThumbnail(entry));
  const end = offset + entries.length;
  return [
    cut &&
      h(
        "p.note",
        `This folder has more than ${number(total)} entries, and only that many are listed. `,
        h("code", "sandkeep cp"),
        " fetches them all.",
      ),
    rows.length > 0 &&
      h(
        "ul.card",
        rows.map((entry) => row(id, folder, entry)),
      ),
    gallery(id, folder, entries),
    entries.length < total &&
      h(
        "div.toolbar",
        h("p", `${number(offset + 1)} to ${number(end)} of ${number(total)}`),
        button("Previous", () => turnTo(-1), null, { disabled: offset === 0 }),
        button("Next", () => turnTo(1), null, { disabled: end >= total }),
      ),
  ];
}
