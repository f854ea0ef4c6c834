import { existsSync } from "node:fs";
import type { Home } from "../base/home.js";
import type { Store } from "../base/store.js";
import { readSmallText } from "../base/text.js";
import type { Problem } from "./tunnels/tunnel.js";

/** The store's key for the command line in the login service. */
export const SERVICE_COMMAND = "service-command";

/** The login service and the plugin start Node and Trestle by full paths, which an upgrade can remove. */
export function missingPrograms({ store, home }: { store: Store; home: Home }): Problem[] {
  const plugin = JSON.parse(readSmallText(home.path("plugin", "trestle", ".mcp.json")) ?? "{}").mcpServers?.trestle;
  const recorded: [string, string[], string][] = [
    ["The login service", store.recall<string[]>(SERVICE_COMMAND) ?? [], "service install"],
    ["The plugin", plugin ? [plugin.command, ...plugin.args] : [], "plugin install"],
  ];
  return recorded.flatMap(([what, argv, command]) => {
    const missing = argv.slice(0, 2).find((path) => !existsSync(path));
    return missing ? { cause: `${what} starts ${missing}, which is gone.`, fix: `Run: trestle ${command}` } : [];
  });
}
