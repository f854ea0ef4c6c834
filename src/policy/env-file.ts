import { isSecretKey, isSecretValue, looksRandom, type Setting } from "./config-secrets.js";
import type { KnownSecret } from "./known-secrets.js";

/** A quoted value may run over several lines. Node's own parser gives no offsets, and knows no bare CR. */
const ENTRY =
  /^[ \t\uFEFF]*(#[# \t]*)?(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(?:=|:[ \t])[ \t]*(?:"((?:\\[\s\S]|[^"\\])*)"|'([^']*)'|`([^`]*)`|(.*))/dgm;
const SECRET_NAME = /secret|token|pass|pwd|key|credential|auth|salt|private|signature|dsn/i;
const ORDINARY = /^(?:[a-z]{1,11}|\d{1,7}|[~.]*\/[\w./-]*\.\w+|\$\{?\w+\}?|\$\(.*\)|-----.*-----)$/;
const SHORTEST_SECRET = 6;

/** The entries of a `.env` file. One that is commented out is often the real one, kept for later. */
export function envEntries(text: string): (Setting & { isComment: boolean })[] {
  return [...text.matchAll(ENTRY)].map((match) => {
    const group = [3, 4, 5].find((each) => match[each] !== undefined) ?? 6;
    const value = group === 6 ? (match[6] ?? "").replace(/(?:^|[ \t])#.*/, "").trimEnd() : (match[group] ?? "");
    const start = match.indices?.[group]?.[0] ?? 0;
    return { key: match[2] ?? "", value, start, end: start + value.length, isComment: match[1] !== undefined };
  });
}

/** The values that are worth hiding everywhere: not the likes of `PORT=3000`, nor words that code is full of. */
export function secretValues(envFile: string): string[] {
  const values = envEntries(envFile).flatMap(({ key, value, isComment }) => {
    if (isComment && !isSecretValue(value, isSecretKey(key) ?? "weak", "sample") && !value.includes("://")) return [];
    // Programs differ on escapes, and on whether a # ends the value.
    const readings = [value, value.replace(/\\n/g, "\n").replace(/\\(.)/g, "$1"), value.replace(/#.*/, "")];
    return readings.flatMap((reading) => reading.split(/[\r\n]+/)).flatMap((line) => secretsIn(key, line.trim()));
  });
  return [...new Set(values)];
}

export function envSecrets(envFile: string): KnownSecret[] {
  const words = envEntries(envFile).filter(({ key, value }) => isSecretValue(value, isSecretKey(key), "config"));
  return [
    ...secretValues(envFile).map((value) => ({ value })),
    ...words.map(({ key, value }) => ({ value, prefix: `${key}=` })),
  ];
}

function secretsIn(name: string, value: string): string[] {
  if (/^[a-z][\w+.:-]*:\/\//i.test(value) || /;\s*(?:password|pwd|\w*key)=/i.test(value)) {
    const passwords = value.matchAll(
      /\/\/[^:/@]{0,200}:(.{1,500})@|[?&;] ?\w{0,40}(?:password|pwd|token|secret|key|sig)=([^&;]+)/gi,
    );
    const found = [...passwords].flatMap((match) => secretsIn("password", match[1] ?? match[2] ?? ""));
    if (found.length > 0) return found.flatMap((each) => [each, percentDecoded(each)]);
    return /secret|token|webhook|dsn/i.test(name) && /[\w-]{20}/.test(value) ? [value] : [];
  }
  if (value.length < SHORTEST_SECRET || ORDINARY.test(value)) return [];
  return SECRET_NAME.test(name) || looksRandom(value) ? [value] : [];
}

export function percentDecoded(text: string): string {
  return text.replace(/%([2-7][0-9a-f])/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
}
