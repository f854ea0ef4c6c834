import { parseEnv } from "node:util";
import { KEY_SPAN, MASK, maskKeyLines, maskTokens, privateKeyLines } from "./secret-shapes.js";

const SECRET_NAME = /secret|token|pass|pwd|key|credential|auth|salt|private|signature|dsn/i;
const SHORTEST_SECRET = 6;

/** The values of a `.env` file that are worth hiding: not the likes of `PORT=3000`, nor words that code is full of. */
export function secretValues(envFile: string): string[] {
  return Object.entries(parseEnv(envFile)).flatMap(([name, value = ""]) =>
    value.split(/\r?\n/).flatMap((line) => secretIn(name, line.trim()) ?? []),
  );
}

function secretIn(name: string, value: string): string | undefined {
  if (/^[a-z][\w+.-]*:\/\//i.test(value)) {
    const password = /^[^@]*?\/\/[^:/@]*:([^@]+)@/.exec(value)?.[1];
    if (password) return secretIn("password", password);
    return /secret|token|webhook|dsn/i.test(name) && /[\w-]{20}/.test(value) ? value : undefined;
  }
  const isOrdinary = /^(?:[a-z]{1,11}|\d{1,7}|[~.]*\/[\w./-]*\.\w+|\$\{?\w+\}?|-----.*-----)$/.test(value);
  if (value.length < SHORTEST_SECRET || isOrdinary) return undefined;
  const looksRandom = /^[\w+/=-]{16,}$/.test(value) && /\d/.test(value) && /[A-Za-z0-9]{12}/.test(value);
  return SECRET_NAME.test(name) || looksRandom ? value : undefined;
}

/** Hides secrets in text. It never adds or removes a line break, so line numbers stay true. */
export class Masker {
  private readonly values?: RegExp;
  private readonly keyLines = new Set<string>();

  /** With `enabled` false it changes nothing: the owner has approved a look at the secrets. */
  constructor(
    values: Iterable<string> = [],
    readonly enabled = true,
  ) {
    const longestFirst = [...new Set(values)].sort((a, b) => b.length - a.length);
    const literals = longestFirst.map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    if (literals.length > 0) this.values = new RegExp(literals.join("|"), "g");
  }

  /** Notes the private keys in `surroundings`, so that a line of one is known when it is shown without its borders. */
  learn(surroundings: string): void {
    for (const line of privateKeyLines(surroundings)) this.keyLines.add(line);
  }

  mask(text: string): string {
    this.learn(text);
    return this.hide(text, this.keyLines);
  }

  /** A function that masks one text arriving as whole lines, a few at a time. It remembers only the latest key. */
  lineByLine(): (lines: string) => string {
    let before = "";
    return (lines) => {
      const border = before.lastIndexOf("PRIVATE KEY");
      const sinceBorder = border === -1 ? "" : before.slice(Math.max(0, border - 40));
      before = (lines.length > KEY_SPAN ? lines : before + lines).slice(-KEY_SPAN);
      return this.hide(lines, new Set(privateKeyLines(sinceBorder + lines)));
    };
  }

  private hide(text: string, keyLines: ReadonlySet<string>): string {
    if (!this.enabled) return text;
    const withoutKeys = keyLines.size > 0 ? maskKeyLines(text, keyLines) : text;
    return maskTokens(this.values ? withoutKeys.replace(this.values, MASK) : withoutKeys);
  }
}
