export const MASK = "«masked»";

/** Tokens that their issuers made recognisable. Every repeat is bounded or ends the pattern, so matching is linear. */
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
  /(secret_?access_?key["']?[ \t]{0,8}[=:][ \t]{0,8}["']?)[A-Za-z0-9/+]{40}(?<!EXAMPLEKEY)(?![A-Za-z0-9/+])/gi;
/** Only characters that a URL carries unescaped and that end no statement, so a mask cannot hide code from review. */
const URL_PASSWORD = /(:\/\/[^\s:/@'"`]{0,100}:)([\w%.~!*+=^#$-]{6,200})(?=@[\w[])/g;
/** In a URL that is an example, the password is a word or a variable. */
const NO_REAL_PASSWORD =
  /^(?:[a-z_-]+|[A-Z_]+|[*.x]+|\d+)$|^\$|^%[sv]|^(?:pass(?:word)?|key|token|secret)[_-]?\d{0,4}$/;

const KEY_BORDER = /-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** The longest private key, with room for quoting and indentation. */
export const KEY_SPAN = 16_384;
/** A line of a key, or the shorter padded line that ends it. The `n` of an escaped line break is not part of it. */
const KEY_LINE = /(?<!\\)(?:[A-Za-z0-9+/]{20,}={0,2}|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{6,}==?(?![\w"'=]))/g;

export function maskTokens(text: string): string {
  return text
    .replace(TOKEN, MASK)
    .replace(AWS_SECRET, `$1${MASK}`)
    .replace(URL_PASSWORD, (whole, start, password) => (NO_REAL_PASSWORD.test(password) ? whole : start + MASK));
}

/** Masks each of `keyLines`, also behind the plus of a diff or the `n` of an escaped line break. */
export function maskKeyLines(text: string, keyLines: ReadonlySet<string>): string {
  return text.replace(/[A-Za-z0-9+/]{6,}={0,2}/g, (run) => {
    const start = [0, 1, 2].find((skipped) => keyLines.has(run.slice(skipped)));
    return start === undefined ? run : run.slice(0, start) + MASK;
  });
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
    const lines = body.match(KEY_LINE) ?? [];
    // Code that handles keys names their borders too, but has no long run of base64 between them.
    if (!lines.some(mayBeKeyLine)) return [];
    // Letters alone are more likely a name in the code nearby, unless they end a run of full lines.
    return lines.filter((line, at) => /[\d+/=]/.test(line) || [line, lines[at - 1] ?? ""].some(mayBeKeyLine));
  });
}

export function mayBeKeyLine(line: string): boolean {
  return /[A-Za-z0-9+/]{60}/.test(line);
}
