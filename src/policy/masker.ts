import { type Context, secretSettings } from "./config-secrets.js";
import { envEntries, secretValues } from "./env-file.js";
import { KnownSecrets } from "./known-secrets.js";
import { type Format, formatOf, isSample, isSourceCode } from "./names.js";
import {
  applySpans,
  KEY_SPAN,
  keyLineSpans,
  normalizeSpans,
  privateKeyLines,
  type Span,
  spansOf,
  suspectSpans,
  tokenSpans,
  withoutKeys,
} from "./secret-shapes.js";

export type { Span };

export interface MaskedText {
  text: string;
  /** What was replaced, as offsets in the original: in order, and none across a line break. */
  spans: Span[];
}

/** A line of a program's output that is one setting and nothing else, also as `grep` or a diff prints it. */
const PRINTED_SETTING =
  /^(?:[\w./-]{1,200}:(?:\d+:)?)?[ \t+-]{0,40}(?:export )?"?[\w.-]{2,99}"?(?:=|: +| += +(?=["']))(?:"[^"\s]+",?|'[^'\s]+'|[^\s"'(),;.[\]{}]+)$/gm;

/** Hides secrets in text. Unless it is strict, it never adds or removes a line break, so line numbers stay true. */
export class Masker {
  private known: KnownSecrets[];
  private readonly keyLines = new Set<string>();

  /** With `enabled` false it changes nothing: the owner has approved a look at the secrets. */
  constructor(
    values: Iterable<string> = [],
    readonly enabled = true,
  ) {
    this.known = [new KnownSecrets([...values].map((value) => ({ value })))];
  }

  /** A masker that also hides `secrets`. */
  with(secrets: KnownSecrets): Masker {
    const masker = new Masker([], this.enabled);
    masker.known = [...this.known, secrets];
    return masker;
  }

  /** This masker, switched off. */
  get disabled(): Masker {
    return Object.assign(new Masker([], false), { known: this.known });
  }

  /** This masker, switched on. */
  get enforced(): Masker {
    return this.enabled ? this : Object.assign(new Masker(), { known: this.known });
  }

  /** Notes the private keys in `surroundings`, so that a line of one is known when it is shown without its borders. */
  learn(surroundings: string): void {
    for (const line of privateKeyLines(surroundings)) this.keyLines.add(line);
  }

  /**
   * `strict` also hides whatever might be a secret, and takes out the lines of private keys. It is for logs and prose,
   * where a false alarm hides no code.
   */
  mask(text: string, { strict = false } = {}): string {
    this.learn(text);
    const keyless = strict && this.enabled ? withoutKeys(text) : text;
    return this.hide(keyless, this.keyLines, strict ? suspectSpans(keyless) : []).text;
  }

  /** The whole text of the file at `path`, masked also by the rules for its kind of file. */
  maskFile(path: string, text: string): MaskedText {
    this.learn(text);
    return this.hide(text, this.keyLines, this.enabled ? spansByPath(path, text) : []);
  }

  /** A function that masks a program's output, arriving as whole lines, a few at a time. It remembers the latest key. */
  lineByLine(): (lines: string) => string {
    let before = "";
    return (lines) => {
      const border = before.lastIndexOf("PRIVATE KEY");
      const sinceBorder = border === -1 ? "" : before.slice(Math.max(0, border - 40));
      before = (lines.length > KEY_SPAN ? lines : before + lines).slice(-KEY_SPAN);
      return this.hide(lines, new Set(privateKeyLines(sinceBorder + lines)), printedSettings(lines)).text;
    };
  }

  private hide(text: string, keyLines: ReadonlySet<string>, more: Span[]): MaskedText {
    if (!this.enabled) return { text, spans: [] };
    const known = this.known.flatMap((secrets) => secrets.spans(text));
    const spans = normalizeSpans(text, [...more, ...known, ...keyLineSpans(text, keyLines), ...tokenSpans(text)]);
    return { text: applySpans(text, spans), spans };
  }
}

/** The secrets that only the kind of file gives away. */
function spansByPath(path: string, text: string): Span[] {
  const format = formatOf(path);
  if (!format) return [];
  // A key in PEM form is found in any text. Any other key is the whole file.
  if (format === "key")
    return text.includes("-----BEGIN ") || !/\S{12}/.test(text) ? [] : [{ start: 0, end: text.length }];
  if (format !== "env") return secretSettings(text, format, contextOf(path, format));
  const values = new KnownSecrets(secretValues(text).map((value) => ({ value })));
  const starts = new Set(envEntries(text).map(({ start }) => start));
  return [...values.spans(text), ...secretSettings(text, "shell", "config").filter(({ start }) => starts.has(start))];
}

function contextOf(path: string, format: Format): Context {
  if (isSample(path)) return "sample";
  return isSourceCode(path) || format === "shell" ? "code" : "config";
}

/** A command can print a configuration file that no longer exists, such as an old revision. */
function printedSettings(lines: string): Span[] {
  return spansOf(lines, PRINTED_SETTING).flatMap(({ start, end }) =>
    secretSettings(lines.slice(start, end), "lines", "sample").map((span) => ({
      start: start + span.start,
      end: start + span.end,
    })),
  );
}
