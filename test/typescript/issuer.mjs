// A real OAuth issuer on loopback: node issuer.mjs [CERTIFICATE KEY]
//
// It prints its URL, and then answers each line of JSON on standard input with one:
//   {"publish": ["RS256", "ES256"]}   starts again with these keys, of which the first signs
//   {"sign": CLAIMS, "key": NAME, "header": {}}   a token that the provider itself would not give
//   {"down": true}                    answers every request with 500
//   {}                                only the number of times that its keys have been fetched
// A key's name is its algorithm, or that followed by "/" and anything.

import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { createInterface } from "node:readline";

import { SignJWT } from "jose";
import Provider from "oidc-provider";

const keys = new Map();
const algorithmOf = (name) => name.split("/")[0];

function keyNamed(name) {
  if (!keys.has(name)) {
    const pair = name.startsWith("ES")
      ? generateKeyPairSync("ec", { namedCurve: "P-256" })
      : generateKeyPairSync("rsa", { modulusLength: 2048 });
    keys.set(name, pair.privateKey);
  }
  return keys.get(name);
}

function provide(url, names) {
  const alg = algorithmOf(names[0]);
  const toJwk = (name) => ({ ...keyNamed(name).export({ format: "jwk" }), kid: name });
  return new Provider(url, {
    jwks: { keys: names.map(toJwk) },
    clients: [
      {
        client_id: "chat-app",
        token_endpoint_auth_method: "none",
        redirect_uris: ["http://127.0.0.1/callback"],
        id_token_signed_response_alg: alg,
      },
    ],
    features: {
      resourceIndicators: {
        getResourceServerInfo: () => ({
          scope: "sandboxes",
          accessTokenFormat: "jwt",
          jwt: { sign: { alg, kid: names[0] } },
        }),
      },
    },
  }).callback();
}

const state = { down: false, fetches: 0 };
let provider;

function answer(request, response) {
  if (state.down) return response.writeHead(500).end();
  if (request.url === "/jwks") state.fetches += 1;
  return provider(request, response);
}

console.info = console.warn = () => {}; // Its advice for production would mix with the answers.
const [cert, key] = process.argv.slice(2).map((path) => readFileSync(path));
const server = cert ? https.createServer({ cert, key }, answer) : http.createServer(answer);
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const url = `${cert ? "https" : "http"}://127.0.0.1:${server.address().port}`;
console.log(JSON.stringify(url));

for await (const line of createInterface({ input: process.stdin })) {
  const order = JSON.parse(line);
  state.down = order.down ?? state.down;
  if (order.publish) provider = provide(url, order.publish);
  const token =
    order.sign &&
    (await new SignJWT(order.sign)
      .setProtectedHeader({ alg: algorithmOf(order.key), kid: order.key, ...order.header })
      .sign(keyNamed(order.key)));
  console.log(JSON.stringify({ token, fetches: state.fetches }));
}
process.exit();
