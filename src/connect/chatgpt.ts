import type { Settings } from "../base/settings-schema.js";
import { lines, paragraphs } from "../base/wording.js";
import type { ServerRecord } from "./servers.js";

/** The clicks that add a running server to ChatGPT, for each tunnel or public address that it has. */
export function chatgptSteps(
  { publicOrigins }: ServerRecord,
  { tunnels }: Settings,
  pairingCode: () => string,
): string {
  const tunnelId = tunnels.find((tunnel) => tunnel.kind === "openai")?.tunnelId;
  if (!tunnelId && publicOrigins.length === 0) return "";
  const steps = (title: string, connection: string, ...rest: string[]) =>
    lines(
      title,
      ...[
        'On the web, open https://chatgpt.com/plugins, press +, and choose "Add custom MCP server".',
        `Name it Trestle. ${connection}`,
        'Press "Create as a plugin".',
        ...rest,
      ].map((step, index) => `  ${index + 1}. ${step}`),
    );
  return paragraphs(
    tunnelId &&
      steps(
        "Add Trestle to ChatGPT, through OpenAI's tunnel:",
        `Choose "Tunnel" and ${tunnelId}, with no authentication.`,
      ),
    publicOrigins.length > 0 &&
      steps(
        `${tunnelId ? "Or add it" : "Add Trestle to ChatGPT"} by its address:`,
        `Give ${publicOrigins.map((origin) => `${origin}/mcp`).join(" or ")}, with OAuth.`,
        `On the page that opens, enter ${pairingCode()}. It lasts five minutes; trestle pair gives another.`,
      ),
    'Then, in a new chat with Trestle switched on, say: "Use Trestle on my project NAME."',
  );
}
