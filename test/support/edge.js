import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { createServer as createTlsServer } from "node:tls";
import { onTestFinished } from "vitest";
import { selfSigned } from "./certificate.js";
import { newWorld } from "./fixtures.js";
import { freePorts, listenOnLoopback } from "./network.js";
import { endProcessesOf } from "./processes.js";

/** A world whose servers may be detached, on ports of its own. Codex is left out, which setup and doctor would start. */
export async function detachedWorld(settings, { withCodex = false } = {}) {
  const [port, gatewayPort] = await freePorts(2);
  const world = await newWorld();
  if (!withCodex) world.env.TRESTLE_CODEX_BIN = join(world.folder, "no-codex");
  onTestFinished(() => endProcessesOf(world.folder));
  world.configure({ roots: [world.root], port, gateway: { port: gatewayPort }, ...settings });
  const json = async (...args) => JSON.parse((await world.cli([...args, "--json"])).stdout);
  return Object.assign(world, { port, gatewayPort, json, settingsFile: join(world.env.TRESTLE_HOME, "config.json") });
}

/** The text of a program that runs one of the stand-ins beside this file. */
export function standInProgram(name) {
  return `#!${process.execPath}\nimport(${JSON.stringify(new URL(`stand-ins/${name}.js`, import.meta.url).href)});\n`;
}

export function installStandIn(world, name) {
  const bin = join(world.folder, "bin");
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, name), standInProgram(name));
  chmodSync(join(bin, name), 0o755);
  world.env.PATH = bin + delimiter + world.env.PATH;
}

/**
 * Stands in for the internet between Trestle and a tunnel's maker. It is a proxy on loopback that ends TLS for the
 * makers' names, and passes each connection to the port that a stand-in has announced for that name.
 */
export async function startEdge(world) {
  const identity = selfSigned("*.trycloudflare.com", "*.tailnet.ts.net", "*.example.com");
  world.env.NODE_EXTRA_CA_CERTS = join(world.folder, "edge-cert.pem");
  writeFileSync(world.env.NODE_EXTRA_CA_CERTS, identity.cert);

  const tls = createTlsServer(identity, (socket) => {
    socket.on("error", () => {});
    const port = announced(world, socket.servername);
    if (!port) return socket.end("HTTP/1.1 530 No tunnel\r\ncontent-length: 0\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1").on("error", () => socket.destroy())).pipe(socket);
  });
  const proxy = createServer().on("connect", (_request, socket) => {
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    tls.emit("connection", socket);
  });
  return `http://127.0.0.1:${await listenOnLoopback(proxy.unref())}`;
}

/** The loopback port at which a stand-in takes what arrives for `name`. */
export function announced(world, name) {
  const file = join(world.env.HOME, `edge-${name}`);
  return existsSync(file) ? Number(readFileSync(file, "utf8")) : undefined;
}
