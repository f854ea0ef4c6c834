import * as z from "zod";
import { firstLine } from "../base/wording.js";
import { PROBE_AGENT } from "../server/endpoint.js";
import { causeOf } from "../sources/network.js";
import type { ServerRecord } from "./servers.js";

const reply = z.object({
  error: z.object({ message: z.string() }).optional(),
  result: z
    .object({ isError: z.boolean().optional(), content: z.array(z.object({ text: z.string() })).optional() })
    .optional(),
});

/** For each profile, a tool that needs no argument and changes nothing. */
const HARMLESS_TOOL = {
  chat: "find_projects",
  delegate: "job_status",
  review: "workspace_info",
  consult: "consult_status",
  "delegate,consult": "job_status",
} as const;

/** Sends a request to a running server as a client would. Returns why it failed, if it did. */
export async function probe(
  { origin, profile }: ServerRecord,
  token: string,
  kind: "ping" | "call",
): Promise<string | undefined> {
  const request =
    kind === "ping" ? { method: "ping" } : { method: "tools/call", params: { name: HARMLESS_TOOL[profile] } };
  try {
    const response = await fetch(`${origin}/mcp`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json", "user-agent": PROBE_AGENT },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...request }),
      signal: AbortSignal.timeout(20_000),
    });
    const { error, result } = reply.parse(await response.json());
    if (!result) return error?.message ?? `HTTP ${response.status}`;
    return result.isError ? firstLine(result.content?.[0]?.text.replace(/\s+/g, " ") ?? "", 300) : undefined;
  } catch (error) {
    return causeOf(error);
  }
}
