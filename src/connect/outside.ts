import { Agent, fetch, ProxyAgent } from "undici";
import type { Settings } from "../base/settings-schema.js";
import { size } from "../base/wording.js";

/** The body at `url`, through the configured proxy, on a connection of its own. Any status but success is an error. */
export async function getOutside(
  url: string,
  proxy: Settings["proxy"],
  { timeoutMs, maxBytes }: { timeoutMs: number; maxBytes: number },
): Promise<Buffer> {
  const dispatcher = proxy.url && new URL(url).hostname !== "127.0.0.1" ? new ProxyAgent(proxy.url) : new Agent();
  try {
    const response = await fetch(url, { dispatcher, signal: AbortSignal.timeout(timeoutMs) });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw new Error(`the reply is larger than ${size(maxBytes)}`);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } finally {
    await dispatcher.destroy();
  }
}

/** `fetch` says only "fetch failed", and keeps the reason in `cause`. */
export function failureOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error.cause ? failureOf(error.cause) : error.message) || error.name;
}
