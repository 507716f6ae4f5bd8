// Usage: node --import ./with-token.mjs PROGRAM
//
// Adds SANDKEEP_TOKEN to every request of a program that has no option for it, as the conformance
// suite has not. Nothing else about a request changes, which a proxy could not promise.

import { subscribe } from "node:diagnostics_channel";

const field = ["Authorization", `Bearer ${process.env.SANDKEEP_TOKEN}`];
subscribe("undici:request:create", ({ request }) => request.addHeader(...field));
subscribe("http.client.request.created", ({ request }) => request.setHeader(...field));
