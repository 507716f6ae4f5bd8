// Requests to the daemon.

import { recall, remember } from "./storage.js";

/** `status` is the HTTP status, or 0 if no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let sessionLost = () => {};

export function onSessionLost(listener) {
  sessionLost = listener;
}

/** Values are already encoded. The key is the half of the session that is not in the cookie. */
export function address(path, query = {}) {
  const pairs = Object.entries({ ...query, key: recall("key") ?? "" });
  return `api/${path}?${pairs.map((pair) => pair.join("=")).join("&")}`;
}

export async function request(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(0, "The server cannot be reached.");
  }
  if (response.ok) return response;
  if (response.status === 401) sessionLost();
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error ?? `The server answered ${response.status}.`);
}

export async function get(path, query, signal) {
  return (await request(address(path, query), { signal })).json();
}

export async function post(path, headers) {
  return (await request(address(path), { method: "POST", headers })).json();
}

export async function signIn(token) {
  const session = await post("session", { Authorization: `Bearer ${token}` });
  remember("key", session.key);
  return session;
}

/** Null if there is no session. */
export async function resumeSession() {
  try {
    return recall("key") ? await get("session") : null;
  } catch (error) {
    if (error.status === 401) return null;
    throw error;
  }
}

export async function signOut() {
  await request(address("session"), { method: "DELETE" });
  remember("key", "");
}
