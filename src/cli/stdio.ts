import { serveStdio } from "@modelcontextprotocol/server/stdio";
import type { Command } from "commander";
import { keepServing } from "../server/lifecycle.js";
import { serverFactory } from "../server/mcp.js";
import { PROFILE_BY_NAME } from "../server/profiles.js";
import { stdioTransport } from "../server/stdio.js";
import { Worker } from "../server/worker.js";
import { exitCleanly, openServices } from "./open.js";

export async function stdio(folders: string[], command: Command): Promise<void> {
  const projectDir = process.env.CLAUDE_PROJECT_DIR || undefined;
  const services = await openServices(command, folders, projectDir);
  // Folders on the command line say more than a working folder that lies outside them.
  const cwd = folders.length === 0 || services.roots.contain(process.cwd()) ? process.cwd() : undefined;
  keepServing(services);
  const exit = exitCleanly(services, 0);
  // Registered before the transport's own, so that a host that goes away interrupts commands rather than cancels them.
  process.stdin.once("end", () => exit());
  const onerror = (error: Error) => services.log.write("a stdio message failed", error.message);
  const newServer = serverFactory(services, PROFILE_BY_NAME[services.settings.profile], "stdio", {
    host: { projectDir, cwd },
    worker: new Worker(services),
  });
  serveStdio(() => newServer(), { onerror, transport: stdioTransport() });
}
