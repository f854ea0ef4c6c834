export function count(amount: number, one: string, many = `${one}s`): string {
  return `${amount} ${amount === 1 ? one : many}`;
}

/** "a, b, c and 4 more". */
export function listSome(items: readonly string[], most: number): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KB` : `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
}

export function duration(ms: number): string {
  if (ms < 100_000) return `${Number((ms / 1000).toFixed(1))} s`;
  if (ms < 6_000_000) return `${Math.round(ms / 60_000)} min`;
  return ms < 172_800_000 ? `${Math.round(ms / 3_600_000)} h` : count(Math.round(ms / 86_400_000), "day");
}

export function ago(time: number): string {
  const elapsed = Date.now() - time;
  return elapsed < 5000 ? "just now" : `${duration(elapsed - (elapsed % 1000))} ago`;
}

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, "")}…` : text;
}

export function firstLine(text: string, length = 100): string {
  return clip(text.trim().split(/\r?\n/, 1)[0] ?? "", length);
}

type Part = string | false | 0 | null | undefined;

/** Joins the parts that are present, one to a line. */
export function lines(...parts: Part[]): string {
  return parts.filter(Boolean).join("\n");
}

/** Joins the parts that are present, with a blank line between them. */
export function paragraphs(...parts: Part[]): string {
  return parts.filter(Boolean).join("\n\n");
}

/** Text that is not Trestle's own is indented, so that none of it can pass for a line of Trestle's. */
export function indented(text: string): string {
  return text.replace(/^(?=.)/gm, "   ");
}

/** An argument list as one would type it, so that the border of each argument shows. */
export function commandLine(argv: readonly string[]): string {
  return argv.map((word) => (/^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : JSON.stringify(word))).join(" ");
}
