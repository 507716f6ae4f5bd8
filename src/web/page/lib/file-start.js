// The start of a file as text, however large the file is.

import { request } from "./api.js";

export const START_BYTES = 256 * 1024;

/** Fed in small pieces, so that a file which expands a thousandfold is not expanded whole. */
async function gunzipStart(bytes) {
  let fed = 0;
  const feed = (source) =>
    fed < bytes.length ? source.enqueue(bytes.slice(fed, (fed += 1024))) : source.close();
  const reader = new ReadableStream({ pull: feed })
    .pipeThrough(new DecompressionStream("gzip"))
    .getReader();
  const pieces = [];
  let done = false;
  try {
    for (let length = 0; !done && length < START_BYTES; length += pieces.at(-1).length) {
      const piece = await reader.read();
      done = piece.done;
      pieces.push(piece.value ?? "");
    }
    await reader.cancel();
  } catch {
    // The stream breaks off where the fetched part does.
  }
  const all = new Blob(pieces);
  return [
    new Uint8Array(await all.slice(0, START_BYTES).arrayBuffer()),
    !done || all.size > START_BYTES,
  ];
}

/** Null for bytes that are not text. */
function decode(bytes, cut) {
  const as = (encoding, fatal) =>
    new TextDecoder(encoding, { fatal }).decode(bytes, { stream: cut });
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return as("utf-16le");
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return as("utf-16be");
  if (bytes.includes(0)) return null;
  try {
    return as("utf-8", true);
  } catch {
    return as("windows-1252");
  }
}

/** Resolves to `text`, which is null for a binary file, and `cut`, if the file goes on. */
export async function readStart(url, length, signal) {
  const response = await request(url, { signal, headers: { Range: `bytes=0-${START_BYTES - 1}` } });
  const stored = new Uint8Array(await response.arrayBuffer());
  const gzipped = stored[0] === 0x1f && stored[1] === 0x8b;
  const [bytes, cut] = gzipped ? await gunzipStart(stored) : [stored, length > stored.length];
  return { text: bytes.length ? decode(bytes, cut) : null, cut };
}
