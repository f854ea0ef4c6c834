import { type Span, spansOf } from "./secret-shapes.js";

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

const NOT_ASCII = /\P{ASCII}+/u;
/** With fewer ASCII characters than this, a value's other spellings could be any text. */
const TELLING_ASCII = 8;

/** Matches `value` also where a wrong encoding has garbled its other letters, as in a diff of a Latin-1 file. */
function garbledPattern({ value, prefix }: KnownSecret): string[] {
  const parts = value.split(NOT_ASCII);
  if (prefix || parts.length === 1 || parts.join("").length < TELLING_ASCII) return [];
  return [parts.map((part) => part.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join(`\\P{ASCII}{1,${3 * value.length}}`)];
}

/** The value as source code, JSON, a URL, XML, SQL and a shell write it, and as a type checker quotes it. */
function spellingsOf(value: string): string[] {
  if (/^[\w.-]*$/.test(value)) return [value];
  const slashed = [/[\\]/g, /[\\']/g, /[\\"]/g, /[\\'"]/g, /[\\"/]/g, /[\\"$`]/g].map((marks) =>
    value.replace(marks, "\\$&"),
  );
  const json = JSON.stringify(value).slice(1, -1);
  const asCode = (letter: string) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const xml = value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return [
    ...[value, ...slashed, json, json.replace(/[^ -~]/g, asCode), json.replace(/[&<>]/g, asCode)],
    ...[xml, xml.replaceAll('"', "&quot;"), value.replaceAll("'", "''"), value.replaceAll("'", "'\\''")],
    new URLSearchParams({ "": value }).toString().slice(1),
    encodeURIComponent(Buffer.from(value).toString()),
  ];
}

/** Finds the values that a project's own files call secret. One pass over a text serves any number of them. */
export class KnownSecrets {
  private readonly bySlot = new Map<number, KnownSecret[]>();
  private readonly garbled?: RegExp;

  constructor(secrets: Iterable<KnownSecret>) {
    const distinct = new Map([...secrets].map((secret) => [`${secret.prefix}\n${secret.value}`, secret]));
    for (const { value: plain, prefix } of distinct.values()) {
      if (plain.length < INDEXED) continue;
      for (const value of new Set(spellingsOf(plain))) {
        const key = slot(value, 0);
        this.bySlot.get(key)?.push({ value, prefix }) ?? this.bySlot.set(key, [{ value, prefix }]);
      }
    }
    const patterns = [...distinct.values()].flatMap(garbledPattern);
    if (patterns.length > 0) this.garbled = new RegExp(patterns.join("|"), "gu");
  }

  spans(text: string): Span[] {
    const spans: Span[] = this.garbled ? spansOf(text, this.garbled) : [];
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
