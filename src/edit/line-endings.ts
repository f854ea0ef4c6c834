import type { TextFile } from "./text-file.js";

export function withLineFeeds(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

export function withoutEnding(line: string): string {
  return line.replace(/\r?\n$/, "");
}

/** The ending of the line that contains `index`; else that of the line before; else the declared one. */
export function endingAt({ masked, declared }: TextFile, index: number): string {
  const next = masked.indexOf("\n", index);
  const feed = next === -1 ? masked.lastIndexOf("\n") : next;
  return (feed === -1 ? declared.crlf : masked[feed - 1] === "\r") ? "\r\n" : "\n";
}
