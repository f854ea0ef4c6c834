import type { Span } from "./secret-shapes.js";

/** A secret value. One that could be an ordinary word counts only after `prefix`, the text that names it in its file. */
export interface KnownSecret {
  value: string;
  prefix?: string;
}

/** Values are indexed by this many characters at their start, and a shorter one is never looked for. */
const INDEXED = 4;

const slot = (text: string, at: number) =>
  (text.charCodeAt(at) * 29_791 +
    text.charCodeAt(at + 1) * 961 +
    text.charCodeAt(at + 2) * 31 +
    text.charCodeAt(at + 3)) &
  0xffff;

/** Finds the values that a project's own files call secret. One pass over a text serves any number of them. */
export class KnownSecrets {
  private readonly bySlot = new Map<number, KnownSecret[]>();

  constructor(secrets: Iterable<KnownSecret>) {
    const distinct = new Map([...secrets].map((secret) => [`${secret.prefix}\n${secret.value}`, secret]));
    for (const secret of distinct.values()) {
      if (secret.value.length < INDEXED) continue;
      const key = slot(secret.value, 0);
      this.bySlot.get(key)?.push(secret) ?? this.bySlot.set(key, [secret]);
    }
  }

  spans(text: string): Span[] {
    const spans: Span[] = [];
    if (this.bySlot.size === 0) return spans;
    for (let start = 0; start + INDEXED <= text.length; start++) {
      const candidates = this.bySlot.get(slot(text, start));
      if (!candidates) continue;
      for (const { value, prefix } of candidates) {
        const end = start + value.length;
        if (!text.startsWith(value, start)) continue;
        if (!prefix || (text.endsWith(prefix, start) && !/[\w(.]/.test(text[end] ?? ""))) spans.push({ start, end });
      }
    }
    return spans;
  }
}
