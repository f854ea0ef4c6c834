import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { listenOnLoopback } from "../support/network.js";

/** With plugins on, Codex calls GitHub and ChatGPT whatever its base URLs say. A proxy on loopback refuses that. */
export async function keepOnLoopback({ env }) {
  const proxy = createServer((_request, response) => response.writeHead(403).end());
  proxy.on("connect", (_request, socket) => socket.on("error", () => {}).end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  const url = `http://127.0.0.1:${await listenOnLoopback(proxy)}`;
  onTestFinished(() => proxy.close().closeAllConnections());
  for (const [name, value] of Object.entries({
    https_proxy: url,
    http_proxy: url,
    all_proxy: url,
    no_proxy: "127.0.0.1",
  }))
    Object.assign(env, { [name]: value, [name.toUpperCase()]: value });
  Object.assign(env, { GIT_ALLOW_PROTOCOL: "file", CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" });
}

export function codexConfig({ env }, change = (config) => config) {
  const file = join(env.CODEX_HOME, "config.toml");
  writeFileSync(file, change(readFileSync(file, "utf8")));
  return readFileSync(file, "utf8");
}

export function turnPluginsOn(world) {
  codexConfig(world, (config) => config.replace("{ plugins = false", "{ plugins = true"));
}

export async function runIn({ env, folder }, [file, ...args], cwd = folder) {
  const child = spawn(file, args, { cwd, env, stdio: ["ignore"] });
  onTestFinished(() => child.kill());
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { stdout, stderr, code };
}

/** Packs Trestle and unpacks it under a prefix that is on no PATH. Returns its command. */
export function installPackage({ folder, env }) {
  const [source, prefix] = [join(folder, "source"), join(folder, "an ödd prefix")];
  for (const name of manifest.files) cpSync(name, join(source, name), { recursive: true });
  // Packing would run the build, and with it empty the dist/ that other tests run.
  writeFileSync(join(source, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const tarball = execFileSync("npm", ["pack", "--silent", "--offline"], { cwd: source, env, encoding: "utf8" }).trim();
  mkdirSync(prefix);
  execFileSync("tar", ["-xzf", join(source, tarball), "-C", prefix]);
  symlinkSync(resolve("node_modules"), join(prefix, "node_modules"));
  return [process.execPath, join(prefix, "package", "dist", "cli.js")];
}
