// Runs on a sandbox's network and joins it to Trestle through a Unix socket. Usage: relay FOLDER [COMMAND...]
// Each connection to that socket starts with one line, a `Greeting`.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import { launch } from "../base/programs.js";
import { type Greeting, joinSockets, type Order, SOCKET_NAME } from "./relay-protocol.js";

const [folder = "", ...command] = process.argv.slice(2);
const forwarded = new Map<number, Server>();
// The path of a socket is limited to about 100 bytes, so a relative one is used.
process.chdir(folder);
// Node would open its debugger on this signal.
process.on("SIGUSR1", () => {});

function dial(greeting: Greeting): Socket {
  const socket = connect({ path: SOCKET_NAME, allowHalfOpen: greeting.kind !== "control" });
  socket.write(`${JSON.stringify(greeting)}\n`);
  return socket;
}

function listeningPorts(): number[] {
  const table = ["tcp", "tcp6"].map((name) => {
    try {
      return readFileSync(`/proc/net/${name}`, "utf8");
    } catch {
      return "";
    }
  });
  const ports = [...table.join("").matchAll(/:(\w{4}) 0+:0000 0A /g)].map(([, hex = ""]) => Number.parseInt(hex, 16));
  return [...new Set(ports)].filter((port) => !forwarded.has(port));
}

async function forward(ports: number[]): Promise<void> {
  for (const [port, server] of forwarded) {
    if (ports.includes(port)) continue;
    server.close();
    forwarded.delete(port);
  }
  for (const port of ports.filter((each) => !forwarded.has(each))) {
    const server = createServer({ allowHalfOpen: true }, (client) => joinSockets(client, dial({ kind: "out", port })));
    await once(server.listen(port, "127.0.0.1"), "listening").then(
      () => forwarded.set(port, server),
      // A command has the port already.
      () => {},
    );
  }
}

async function connectInside(port: number, id: string): Promise<void> {
  for (const host of ["127.0.0.1", "::1"]) {
    const server = connect({ host, port, allowHalfOpen: true, noDelay: true });
    if (await once(server, "connect").catch(() => undefined)) return joinSockets(server, dial({ kind: "in", id }));
  }
  dial({ kind: "in", id })
    .on("error", () => {})
    .end();
}

function runCommand([file = "", ...args]: string[]): void {
  // The command gets the signal too, and the sandbox must last until it has cleaned up.
  process.on("SIGTERM", () => {});
  launch(file, args, { stdio: "inherit" }).on("exit", (code, signal) => {
    process.exit(code ?? 128 + constants.signals[signal ?? "SIGKILL"]);
  });
}

const control = dial({ kind: "control" }).on("close", () => process.exit(1));
for await (const line of createInterface(control.on("error", () => {}))) {
  const order: Order = JSON.parse(line);
  if ("connect" in order) void connectInside(order.connect, order.id);
  else {
    await forward(order.forward);
    control.write(`${JSON.stringify(order.report ? listeningPorts() : null)}\n`);
    if (command.length > 0) runCommand(command.splice(0));
  }
}
