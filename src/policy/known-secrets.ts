import { EscapedSecret } from "./escaped-secret.js";
import { type Span, spansOf } from "./secret-shapes.js";

/** A secret value. One that could be an ordinary word counts only after `prefix`, the text that names it in its file. */
export interface KnownSecret {
  value: string;
  prefix?: string;
}

/** With `escaped`, `value` is only the part of a secret that is looked for first. */
type Entry = KnownSecret & { escaped?: EscapedSecret };

/** Values are indexed by this many characters at their start, and a shorter one is never looked for. */
const INDEXED = 4;

const slot = (text: string, at: number) =>
  (text.charCodeAt(at) * 29_791 +
    text.charCodeAt(at + 1) * 961 +
    text.charCodeAt(at + 2) * 31 +
    text.charCodeAt(at + 3)) &
  0xffff;

const NOT_ASCII = /\P{ASCII}+/u;
/** With fewer ASCII characters than this, a value's other spellings could be any text. */
const TELLING_ASCII = 8;

/** Matches `value` also where a wrong encoding has garbled its other letters, as in a diff of a Latin-1 file. */
function garbledPattern({ value, prefix }: KnownSecret): string[] {
  const parts = value.split(NOT_ASCII);
  if (prefix || parts.length === 1 || parts.join("").length < TELLING_ASCII) return [];
  return [parts.map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join(`\\P{ASCII}{1,${3 * value.length}}`)];
}

/** Finds the values that a project's own files call secret. One pass over a text serves any number of them. */
export class KnownSecrets {
  private readonly bySlot = new Map<number, Entry[]>();
  private readonly garbled?: RegExp;

  constructor(secrets: Iterable<KnownSecret>) {
    const distinct = new Map([...secrets].map((secret) => [`${secret.prefix}\n${secret.value}`, secret]));
    for (const secret of distinct.values()) {
      if (secret.value.length < INDEXED) continue;
      this.index(secret);
      const escaped = secret.prefix ? undefined : EscapedSecret.of(secret.value);
      if (escaped) this.index({ value: escaped.anchor, escaped });
    }
    const patterns = [...distinct.values()].flatMap(garbledPattern);
    if (patterns.length > 0) this.garbled = new RegExp(patterns.join("|"), "gu");
  }

  private index(entry: Entry): void {
    const key = slot(entry.value, 0);
    this.bySlot.get(key)?.push(entry) ?? this.bySlot.set(key, [entry]);
  }

  spans(text: string): Span[] {
    const spans: Span[] = this.garbled ? spansOf(text, this.garbled) : [];
    if (this.bySlot.size === 0) return spans;
    for (let start = 0; start + INDEXED <= text.length; start++) {
      const candidates = this.bySlot.get(slot(text, start));
      if (!candidates) continue;
      for (const { value, prefix, escaped } of candidates) {
        const end = start + value.length;
        if (!text.startsWith(value, start)) continue;
        if (escaped) spans.push(...escaped.spansAround(text, start));
        else if (!prefix || (text.endsWith(prefix, start) && !/[\w(.]/.test(text[end] ?? "")))
          spans.push({ start, end });
      }
    }
    return spans;
  }
}
