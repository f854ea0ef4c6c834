// What the stand-ins for the tunnel programs have in common. Each takes only its maker's documented flags and keys.

import { appendFileSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { listenOnLoopback } from "../network.js";

export const inHome = (name) => join(homedir(), name);
export const args = process.argv.slice(2);

appendFileSync(
  inHome("stand-in-calls"),
  `${JSON.stringify({ program: basename(process.argv[1]), args, env: process.env, pid: process.pid })}\n`,
);

export function fail(message) {
  console.error(message);
  process.exit(1);
}

/** `allowed` maps each key to true, or to the keys allowed under it. */
export function onlyKeys(value, allowed, path = "") {
  for (const each of [value].flat()) {
    for (const [key, inner] of Object.entries(each)) {
      if (!allowed[key]) fail(`field ${path}${key} not found`);
      if (allowed[key] !== true) onlyKeys(inner, allowed[key], `${path}${key}.`);
    }
  }
}

/** Takes the requests that arrive for `name`, and really sends them on to `target`. */
export async function forward(name, target, headers) {
  const server = createServer((incoming, outgoing) => {
    const onward = request(
      new URL(incoming.url, target),
      { method: incoming.method, headers: headers(incoming.headers) },
      (reply) => reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.writeHead(502).end()));
  });
  writeFileSync(inHome(`edge-${name}`), String(await listenOnLoopback(server)));
}
