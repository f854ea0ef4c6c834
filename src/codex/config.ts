import * as z from "zod";
import { askUser } from "../base/errors.js";
import type { AppServer } from "./app-server.js";
import { withNextStep } from "./failures.js";
import type { v2 } from "./protocol.js";

const localServer = z.object({ command: z.string(), args: z.array(z.string()).nullish() });

/** The owner's settings for Codex. It throws if those cannot be read. */
export async function readConfig(server: AppServer): Promise<v2.Config> {
  const { config } = await server.request("config/read", {}).catch((error) => {
    throw withNextStep(error, askUser("correct Codex's config.toml."));
  });
  return config;
}

/** The command line of each of the owner's MCP servers, by its name. One that is reached over HTTP has none. */
export async function serverCommands(server: AppServer): Promise<Map<string, string[] | undefined>> {
  const configured = Object.entries((await readConfig(server)).mcp_servers ?? {});
  return new Map(
    configured.map(([name, entry]) => {
      const local = localServer.safeParse(entry).data;
      return [name, local && [local.command, ...(local.args ?? [])]];
    }),
  );
}

export async function configuredServers(server: AppServer): Promise<string[]> {
  return Object.keys((await readConfig(server)).mcp_servers ?? {});
}
