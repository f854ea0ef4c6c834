import { createRequire } from "node:module";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CLI } from "../test/support/world.js";
import { compare, timed } from "./timing.mjs";

const FILESYSTEM = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

export async function* startup(world) {
  const toFirstList = async (...args) => {
    const client = new Client({ name: "bench", version: "0" });
    const transport = new StdioClientTransport({ command: process.execPath, args, env: world.env, stderr: "ignore" });
    const ms = await timed(() => client.connect(transport).then(() => client.listTools()));
    await client.close();
    return ms;
  };
  yield compare("Start to first tool list, beside `@modelcontextprotocol/server-filesystem`", {
    ours: () => toFirstList(CLI, "stdio", world.root),
    theirs: () => toFirstList(FILESYSTEM, world.root),
    factor: 1,
  });
}
