// Numbers and times in words.

import { h, update } from "./dom.js";

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  const value = bytes / 1024 ** power;
  return `${Number(value.toFixed(value < 10 ? 1 : 0))} ${units[power]}`;
}

export function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 1) return `${Math.max(ms, 0)} ms`;
  if (seconds < 60) return `${Number((ms / 1000).toFixed(seconds < 10 ? 1 : 0))} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** "7 days" or "3 hours", from now in either direction. Empty for less than a minute. */
function distanceTo(date) {
  const minutes = Math.abs(date - Date.now()) / 60_000;
  if (minutes < 1) return "";
  if (minutes < 59.5) return count(Math.round(minutes), "minute");
  if (minutes < 36 * 60) return count(Math.round(minutes / 60), "hour");
  return count(Math.round(minutes / 1440), "day");
}

const PHRASES = {
  ago: (distance) => (distance ? `${distance} ago` : "just now"),
  in: (distance) => `in ${distance || "under a minute"}`,
  for: (distance) => `for ${distance || "under a minute"}`,
};
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** "3 hours ago", "in 7 days" or "for 3 days", kept up to date, with the date as its tooltip. */
export function moment(timestamp, phrase = "ago") {
  const date = new Date(timestamp);
  const attributes = { datetime: timestamp, title: absolute.format(date), "data-phrase": phrase };
  return h("time", attributes, PHRASES[phrase](distanceTo(date)));
}

setInterval(() => {
  for (const time of document.querySelectorAll("time")) {
    update(time, PHRASES[time.dataset.phrase](distanceTo(new Date(time.dateTime))));
  }
}, 30_000);
