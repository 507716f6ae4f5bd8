// The addresses of views: #/ID/notebook/STEP, #/ID/outputs/PATH, #/ID/setup and #/memories.
// A path stays percent-encoded throughout, since a file's name need not be UTF-8.

import { address } from "./api.js";

export function currentRoute() {
  const [id, tab, ...rest] = location.hash.slice(1).split("/").filter(Boolean);
  return {
    id: id && encodeURIComponent(id),
    tab,
    path: rest.join("/").replace(/[&#+]/g, encodeURIComponent),
  };
}

export const linkTo = (...parts) => `#/${parts.filter(Boolean).join("/")}`;

/** With its `entry`, a file that has changed gets another address, so that it is drawn anew. */
export const fileAddress = (id, path, entry) =>
  address(`sandboxes/${id}/file`, {
    path,
    ...(entry && { version: `${entry.bytes}-${entry.modified_at}` }),
  });

export const encodePath = (path) => path.split("/").map(encodeURIComponent).join("/");

/** For display. Characters that could hide or reorder part of a name are replaced. */
export function decodePath(path) {
  const bytes = (run) => Uint8Array.from(run.split("%").slice(1), (hex) => parseInt(hex, 16));
  return path
    .replace(/(%[0-9a-f]{2})+/gi, (run) => new TextDecoder().decode(bytes(run)))
    .replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\ufffd");
}
