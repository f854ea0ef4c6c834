import { rules } from "@secretlint/secretlint-rule-preset-recommend";

export const MASK = "«masked»";
export const KEY_REMOVED = "«private key removed»";

/** A part of a text, by offsets; `end` is not in it. */
export interface Span {
  start: number;
  end: number;
}

/**
 * The rules of secretlint that are left out. Five report a whole URL, key or file where the patterns below find the
 * secret alone, and the last lets a comment in the text switch the others off.
 */
const UNUSED_RULES = /-rule-(?:aws|gcp|basicauth|database-connection-string|privatekey|filter-comments)$/;
let reported: Span[] = [];
// secretlint's engine is asynchronous and keeps a profile of every scan. Its rules need no more than this context.
const scanners = rules
  .filter(({ meta }) => !UNUSED_RULES.test(meta.id))
  .map((rule) => {
    const report = ({ range: [start, end] }: { range: [number, number] }) => reported.push({ start, end });
    return rule.create({ createTranslator: () => () => "", report } as never, {});
  });

/** Tokens that secretlint misses, or knows at one length only. Every repeat is bounded or ends the pattern, so matching is linear. */
const TOKEN = new RegExp(
  `(?:(?<![A-Za-z0-9])|(?<=\\\\[nrt]))(?:${[
    /sk-(?:proj|svcacct|admin|ant|or)-[\w-]{20,}/,
    /sk-[A-Za-z0-9]{32,}/,
    /gh[pousr]_[A-Za-z0-9]{36,}/,
    /github_pat_\w{40,}/,
    /glpat-[\w-]{20,}/,
    /npm_[A-Za-z0-9]{36,}/,
    /pypi-AgE[\w-]{50,}/,
    /hf_[A-Za-z0-9]{34,}/,
    /xox[abeprs]-\d[\w-]{20,}/,
    /hooks\.slack\.com\/services\/T\w{8,12}\/B\w{8,12}\/\w{20,}/,
    /[sr]k_(?:live|test)_[A-Za-z0-9]{20,}/,
    /whsec_[A-Za-z0-9]{32,}/,
    /SG\.[\w-]{22}\.[\w-]{43}/,
    /shp(?:at|ca|pa|ss)_[a-f0-9]{32}/,
    /tskey-[a-z]{3,8}-[\w-]{20,}/,
    /AGE-SECRET-KEY-1[A-Z0-9]{58}/,
    /do[por]_v1_[a-f0-9]{64}/,
    /ya29\.[\w-]{50,}/,
    /GOCSPX-[\w-]{28}/,
    /AIza[\w-]{35}(?![\w+/-])/,
    /(?:AKIA|ASIA)[A-Z0-9]{16}(?<!EXAMPLE)(?![A-Za-z0-9+/])/,
    /(?<![_-])eyJ[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.[\w-]{20,}/,
  ]
    .map((shape) => shape.source)
    .join("|")})`,
  "g",
);

const AWS_SECRET =
  /secret_?access_?key["']?[ \t]{0,8}[=:][ \t]{0,8}["']?([A-Za-z0-9/+]{40})(?<!EXAMPLEKEY)(?![A-Za-z0-9/+])/gi;
/** Only characters that a URL carries unescaped and that end no statement, so a mask cannot hide code from review. */
const URL_PASSWORD = /:\/\/[^\s:/@'"`]{0,100}:([\w%.~!*+=^#$-]{6,200})(?=@[\w[])/g;
/** A token in the place of the user's name, as git remotes have it. */
const URL_TOKEN = /https?:\/\/((?=[\w-]{0,200}\d)[\w-]{20,200})(?=(?::(?:x-oauth-basic)?)?@\w)/g;
/** In a URL that is an example, the password is a word or a variable. */
const NO_REAL_PASSWORD =
  /^(?:[a-z_-]+|[A-Z_]+|[*.x]+|\d+)$|^\$|^%[sv]|^(?:pass(?:word)?|key|token|secret)[_-]?\d{0,4}$/;

const AUTHORIZATION = /(?:\bBearer|\bAuthorization["']?:[ \t]{0,8}["']?(?:Basic|Token))[ \t]{1,8}([\w.~+/=-]{8,})/gi;
const ASSIGNMENT =
  /(?:(?:api|access|secret|private)[_-]?key|_key|token|secret|passw(?:or)?d)["']?[ \t]{0,8}[=:][ \t]{0,8}("[^"\n]{1,500}"|'[^'\n]{1,500}'|[^\s"',;&=]{1,500})/gi;
/** All up to the end of the key or, if that is missing, its headers and lines of base64. */
const KEY_BLOCK =
  /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?:(?!-----)[\s\S]){0,16384}-----END [A-Z0-9 ]{1,40}-----|(?:(?:\s|\\n){0,99}(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n]{0,80}|[A-Za-z0-9+/=]{16,80})){0,400})/g;

const KEY_BORDER = /-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** The longest private key, with room for quoting and indentation. */
export const KEY_SPAN = 16_384;
/** Base64, also with `/`, `+` and `=` escaped as JSON writers do. The `n` of an escaped line break is not part of it. */
const BASE64_RUN = /(?<!\\)(?:[A-Za-z0-9+/]|\\\/|\\u002[bB]){6,16384}(?:=|\\u003[dD]){0,2}/g;

/** For each match that `wanted` accepts, its first group, which must end the match; without a group, all of it. */
export function spansOf(text: string, pattern: RegExp, wanted = (_value: string, _match: string) => true): Span[] {
  return [...text.matchAll(pattern)].flatMap(({ 0: match, 1: value = match, index }) =>
    wanted(value, match) ? { start: index + match.length - value.length, end: index + match.length } : [],
  );
}

/** Secrets that can be told by their shape, in any kind of text. */
export function tokenSpans(text: string): Span[] {
  reported = [];
  // Most short texts have no word that is long enough for a token.
  if (/[\w-]{20}/.test(text)) for (const { file } of scanners) file?.({ content: text, filePath: "text" } as never);
  return [
    // A row of one letter stands for a token in documentation.
    ...reported.filter(({ start, end }) => !/(.)\1{11}/.test(text.slice(start, end))),
    ...spansOf(text, TOKEN),
    ...spansOf(text, AWS_SECRET),
    ...spansOf(text, URL_TOKEN),
    ...spansOf(text, URL_PASSWORD, (password) => !NO_REAL_PASSWORD.test(password)),
  ];
}

/** Whatever might be a secret. These patterns also match ordinary code. */
export function suspectSpans(text: string): Span[] {
  // "Unexpected token: name" is a compiler's message.
  const isMessage = (value: string, match: string) =>
    /^(?!passw|secret)[^=:]*:/i.test(match) && !/^.{16}|^(?=.*\d).{8}/.test(value);
  return [...spansOf(text, AUTHORIZATION), ...spansOf(text, ASSIGNMENT, (value, match) => !isMessage(value, match))];
}

/** Takes out each private key with its borders, however short or incomplete it is. */
export function withoutKeys(text: string): string {
  return text.replace(KEY_BLOCK, KEY_REMOVED);
}

function unescaped(run: string): string {
  return run.includes("\\") ? JSON.parse(`"${run}"`) : run;
}

/** Each of `keyLines`, also behind the markers of a diff. */
export function keyLineSpans(text: string, keyLines: ReadonlySet<string>): Span[] {
  if (keyLines.size === 0) return [];
  const spans: Span[] = [];
  for (const { 0: run, index } of text.matchAll(BASE64_RUN)) {
    const value = unescaped(run);
    const skipped = [0, 1, 2].find((count) => keyLines.has(value.slice(count)));
    if (skipped !== undefined) spans.push({ start: index + skipped, end: index + run.length });
  }
  return spans;
}

/** Sorts and joins spans, and splits those that cross a line break, so that masking keeps every line and its indent. */
export function normalizeSpans(text: string, spans: Span[]): Span[] {
  const joined: Span[] = [];
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    const last = joined.at(-1);
    if (last && start < last.end) last.end = Math.max(last.end, end);
    else joined.push({ start, end });
  }
  return joined.flatMap(({ start, end }) =>
    spansOf(text.slice(start, end), /\S[^\r\n]*/g, (line) => line !== MASK).map((line) => ({
      start: start + line.start,
      end: start + line.end,
    })),
  );
}

/** `spans` are sorted and do not overlap. */
export function applySpans(text: string, spans: readonly Span[], replacement = (_span: Span): string => MASK): string {
  const parts = spans.map((span, index) => text.slice(spans[index - 1]?.end ?? 0, span.start) + replacement(span));
  return parts.join("") + text.slice(spans.at(-1)?.end ?? 0);
}

export function maskTokens(text: string): string {
  return applySpans(text, normalizeSpans(text, tokenSpans(text)));
}

/** The lines of every private key in `text`, also of one whose start or end is cut off. */
export function privateKeyLines(text: string): string[] {
  if (!text.includes("PRIVATE KEY")) return [];
  const borders = [...text.matchAll(KEY_BORDER)];
  return borders.flatMap((border, index) => {
    const end = border.index + border[0].length;
    const isCutAtStart = border[1] === "END" && index === 0;
    if (border[1] === "END" && !isCutAtStart) return [];
    const body = isCutAtStart
      ? text.slice(Math.max(0, border.index - KEY_SPAN), border.index)
      : text.slice(end, Math.min(borders[index + 1]?.index ?? text.length, end + KEY_SPAN));
    return linesOfKey(body, isCutAtStart || borders[index + 1]?.[1] === "END");
  });
}

/** `body` may hold code as well as a key. If it `hasEnd`, it runs up to the key's closing border. */
function linesOfKey(body: string, hasEnd: boolean): string[] {
  const runs = spansOf(body, BASE64_RUN)
    .filter(({ end }) => body[end] !== "(")
    .map(({ start, end }) => ({ value: unescaped(body.slice(start, end)), end }));
  const lastFull = runs.findLastIndex(({ value }) => mayBeKeyLine(value));
  // Code that handles keys names their borders too, but has no long run of base64 between them.
  if (lastFull === -1) return [];
  return runs
    .filter(({ value, end }, at) => {
      if (mayBeKeyLine(value)) return true;
      // The last line of a key has any length. After a key that is cut off, a plain word is not that line.
      if (at === lastFull + 1) return hasEnd || !/^[A-Z]?[a-z]+$/.test(value);
      // Elsewhere, letters alone are more likely a name in the code nearby, and `name="` is an attribute.
      return value.length >= 20 ? /[\d+/=]/.test(value) : value.endsWith("=") && !/[\w"'=]/.test(body[end] ?? "");
    })
    .map(({ value }) => value);
}

export function mayBeKeyLine(line: string): boolean {
  return /[A-Za-z0-9+/]{60}/.test(line);
}
