/** The text of a download. As in a browser, a byte-order mark beats the header, which beats the page's own declaration. */
export async function textOf(body: Uint8Array, type: string): Promise<string> {
  const { legacyHookDecode, normalizeEncoding } = await import("@exodus/bytes/encoding.js");
  const labelled = (pattern: RegExp, text: string) => normalizeEncoding(pattern.exec(text)?.[1] ?? "");
  const start = /html|xml|^$/i.test(type) ? Buffer.from(body.subarray(0, 4096)).toString("latin1") : "";
  const declared = labelled(/<(?:meta\b[^>]*?charset|\?xml\b[^>]*?encoding)\s*=\s*["']?([\w:.-]+)/i, start);
  // A page whose declaration could be read as ASCII is not in UTF-16, whatever it says.
  const own = declared?.replace(/^utf-16.*/, "utf-8");
  return legacyHookDecode(body, labelled(/charset\s*=\s*["']?([\w:.-]+)/i, type) ?? own ?? "utf-8");
}

/** Whether a Content-Type may be text. Servers send text of a kind that they do not know as `octet-stream`. */
export function mayBeText(type: string): boolean {
  const [essence = ""] = type.toLowerCase().split(";");
  return /^text\/|[/+-](?:(?:nd)?json|xml|javascript|ecmascript|yaml|toml|sql|sh|octet-stream)$|^$/.test(
    essence.trim(),
  );
}
