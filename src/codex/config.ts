import { askUser } from "../base/errors.js";
import type { AppServer } from "./app-server.js";
import { withNextStep } from "./failures.js";
import type { v2 } from "./protocol.js";

/** The owner's settings for Codex. It throws if those cannot be read. */
export async function readConfig(server: AppServer): Promise<v2.Config> {
  const { config } = await server.request("config/read", {}).catch((error) => {
    throw withNextStep(error, askUser("correct Codex's config.toml."));
  });
  return config;
}

export async function configuredServers(server: AppServer): Promise<string[]> {
  return Object.keys((await readConfig(server)).mcp_servers ?? {});
}
