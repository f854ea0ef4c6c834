// Values under secret-like keys. Patterns serve here, not parsers: they give offsets, and they also work on a template,
// a file with a syntax error and a hunk of a diff.

import type { Format } from "./names.js";
import { MASK, type Span, spansOf } from "./secret-shapes.js";

export interface Setting extends Span {
  key: string;
  value: string;
}

/** Any value of a `password` is secret, a `token` unless it is a plain word, and a `weak` key's only if it looks random. */
type KeyKind = "password" | "token" | "weak";

const HINT = /pass|pw|secret|token|key|cred|auth|salt|pepper|dsn|hook|cookie|licen|signature/i;
const QUALIFIERS = /(?:_(?:prod|production|live|dev|staging|test|base|value|data|hash|b64|base64|old|new)|_?\d+)+$/;
const PASSWORD_KEY = /(?:passw(?:or)?d|passphrase|(?:^|_|require|store|key|db|bind|root)(?:pass|pwd?))$/;
const TOKEN_KEY =
  /(?:secret|token|credential|salt|pepper|(?:^|_)auth|masterauth|authorization|(?:api|access|secret|private|signing|encryption|master|auth|app|account|client|license|session|shared|service|admin|jwt|hmac)_?key)$|(?:password|token|api_?key)s$/;
const WEAK_KEY = /(?:^|_)(?:keys?|secrets?|tokens?|passwords?|credentials?|dsn|webhook|cookie|signature)(?:_|$)/;
const HARMLESS_KEY =
  /(?:^|_)(?:existing|from|sort|partition|primary|routing|object|project|public|pub|publishable|cache|page|pull|continuation|next|gpg)_|_(?:ids?|name|file|path|ref|arn|sha\d*|fingerprint|zone|selector)$/;

const REFERENCE =
  /^(?:\$+[{(]|\$[A-Za-z_.]+\w?$|\$[A-Z_][A-Z_\d]*$|\$\d$|\$env:|%[({]|%\w+%$|#\{|@[\w.-]+@$|__\w+__$|<[^>]*>$|[!*&][a-z][\w-]*(?:\s|$)(?<!\d)|!(?:Ref|Sub|GetAtt)|ENC[[(]|(?:env|file|vault|op|arn|secret|ssm|classpath):|[~.]{0,2}\/[a-z_.-]+\/[\w./-]+$|\.{1,2}\/)|\{\{|<%|\$\{/;
const PLACEHOLDER =
  /^(?:true|false|yes|no|on|off|null|nil|none|undefined|string|required|optional|(?:my|test|the)?[_-]?(?:password|passwd|pass|secret|token)|postgres|mysql|root|admin|guest|user|test|example|dummy|todo|change[_ -]?(?:me|it|this)\w*|your[_ a-z-]*(?:password|token|secret|key|here)|x+|\W+|\d{1,3}|[~^<>=v ]*\d+\.[\dx*]+(?:\.[\dx*]+[\w.+-]*)?)$/i;
const IDENTIFIER = /^(?:[a-z]+(?:[_.#][a-z]+)+|[A-Z_]+|[A-Za-z][a-z]*(?:[A-Z][a-z]+)+)$|^\/|\$/;
/** The name of a resource or a file, such as `shop-db-v2` or `prod/terraform.tfstate`. */
const NAME = /^(?:[a-z]+\d*|\d+|k8s)(?:[-_./:](?:[a-z]+\d*|\d+|k8s))*$/i;
const PROSE = /^\p{Lu}[\p{L}'’]*(?:[,.:]? [^\s]+)+$|^[\p{L} ]*[^\0-\x7f][\p{L} ]*$/u;

export function isSecretKey(key: string): KeyKind | undefined {
  if (!HINT.test(key)) return undefined;
  const name = key
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[^A-Za-z\d]+/g, "_")
    .toLowerCase()
    .replace(QUALIFIERS, "");
  if (HARMLESS_KEY.test(name) || name === "key") return undefined;
  if (PASSWORD_KEY.test(name)) return "password";
  // An environment variable that ends in _KEY is nearly always an API key.
  if (TOKEN_KEY.test(name) || /^[A-Z\d_]+_KEY$/.test(key)) return "token";
  return WEAK_KEY.test(name) ? "weak" : undefined;
}

export function looksRandom(value: string): boolean {
  return /^[\w+/=-]{16,}$/.test(value) && /\d/.test(value) && /[A-Za-z0-9]{12}/.test(value);
}

/** Unlikely to turn up in code by chance: letters and digits mixed, and not just a word with a number after it. */
export function isDistinctive(value: string): boolean {
  return (
    value.length >= 8 && !/\s/.test(value) && /[A-Za-z]/.test(value) && /\d[^\d]*[A-Za-z]|^(?=.*\d).{14}/.test(value)
  );
}

/** How secret a value must look: in a `sample` it must be distinctive, and in `code` it must at least be no identifier. */
export type Context = "config" | "code" | "sample";

export function isSecretValue(value: string, kind: KeyKind | undefined, context: Context): boolean {
  if (!kind || !value || value === MASK || REFERENCE.test(value) || PLACEHOLDER.test(value)) return false;
  if (/^(?:Bearer|Basic|Token) \S{8,}$/i.test(value)) return true;
  if (value.includes("://")) return /hook|sentry/i.test(value) && /\/(?=[a-z]*\d)[\w-]{20}/i.test(value);
  if (kind === "weak") return context === "config" ? isDistinctive(value) && !NAME.test(value) : looksRandom(value);
  if (context === "sample") return isDistinctive(value);
  if (context === "code") return isDistinctive(value) || (/^\S{12,}$/.test(value) && !IDENTIFIER.test(value));
  if (PROSE.test(value)) return false;
  return (
    kind === "password" || (value.length >= 6 && !/^(?:[A-Za-z]{1,11}|[a-z]+(?:[. ][a-z-]+)+|\d{1,7})$/.test(value))
  );
}

const LONG_VALUE = 2000;
const KEY = /(?<![\w.-])([\w.-]{2,120})(?:\\?["'])?\]?[ \t]{0,40}(=>|[:?]=|=(?!=)|:(?!:|\/\/))[ \t]{0,40}/g;
const QUOTED =
  /"""([\s\S]{0,16384}?)"""|'''([\s\S]{0,16384}?)'''|"((?:\\.|[^"\\\r\n])*)"|'((?:''|[^'\r\n])*)'|<<[-~]?(?:\w+)\r?\n([\s\S]{0,16384}?)\r?\n[ \t]*[A-Z]+$/dmy;
const QUOTED_LIST = /\[(?:\s*(?:"[^"\r\n]*"|'[^'\r\n]*'),?){1,100}/y;

const SECRET_MAP =
  /(?:^([ \t]{0,99})(?:\w{1,40}_)?(?:secrets|passwords|credentials|tokens|api_?keys):$|(?:secrets|passwords|credentials|tokens|api_?keys|\bauth)"? {0,9}[:=] {0,9}\{)/gim;

/** Ways to write a setting besides `key = value`. The first group is the key, and the last that matches is the value. */
const PAIRS: [Format[], RegExp][] = [
  // Kubernetes, ECS and the like: a name, and then its value.
  [
    ["yaml", "code"],
    /\b(?:name|key|ParameterKey)"?[ \t]{0,9}[:=][ \t]{0,9}["']?([\w.-]{1,99})["']?,?\s{1,99}"?(?:Parameter)?value"?[ \t]{0,9}[:=][ \t]{0,9}(?:"([^"\r\n]*)"|'([^'\r\n]*)'|([^\s|>]\S*))/dgi,
  ],
  [["code"], /\b(?:variable|output) "([\w-]{1,99})" \{[^{}]{0,500}?\b(?:default|value) *= *"([^"\r\n]*)"/dg],
  // PHP's define, and the default of a variable from the environment.
  [
    ["code"],
    /(?:define|env|getenv|get|fetch)\( *["']([\w.]{1,99})["'] *, *(?:default *= *)?(?:"([^"\r\n]*)"|'([^'\r\n]*)')/dg,
  ],
  [["code"], /\benv\.(\w{1,99}) *(?:\|\||\?\?) *(?:"([^"\r\n]*)"|'([^'\r\n]*)')/dg],
  [
    ["xml"],
    /<([\w.:-]{1,99})(?: [^<>]{0,200})?>\s{0,99}(?:<!\[CDATA\[(.{1,999}?)\]\]>|([^<\s](?:[^<\r\n]*[^<\s])?))\s{0,99}<\//dg,
  ],
  [
    ["xml"],
    /\b(?:name|key)="([^"]{1,99})"(?:[^<>]{0,200}?\bvalue="([^"]*)"|[^<>]{0,200}>(?:\s{0,99}<value>)?([^<\r\n]+)<\/)/dg,
  ],
  [["xml"], /<(?:key|name)>([^<]{1,99})<\/\w+>\s{0,99}<(?:string|value)>([^<]*)</dg],
  // redis.conf, .netrc and a Dockerfile's ENV.
  [
    ["lines", "shell"],
    /(?:^[ \t]{0,40}|\bENV |\blogin \S{1,99} )([\w-]{1,99})[ \t]{1,40}["']?([^\s"';=:][^\s"';]*)["']?;?[ \t]{0,40}$/dgm,
  ],
  [["yaml", "lines", "shell"], /\s--([\w-]{1,99})(?: |", ?")["']?([^\s"'-][^\s"']*)/dg],
];

/** The secret values of a configuration file. */
export function secretSettings(text: string, format: Format, context: Context): Setting[] {
  const found: Setting[] = [];
  const consider = (key: string, { start, end }: Span, kind = isSecretKey(key)) => {
    const value = text.slice(start, end);
    if (isSecretValue(value.trim().slice(0, LONG_VALUE), kind, context)) found.push({ key, value, start, end });
  };
  let skipTo = 0;
  for (const { 0: match, 1: key = "", 2: sign = "", index } of text.matchAll(KEY)) {
    if (index < skipTo || !isSecretKey(key)) continue;
    for (const span of valuesAt(text, index, index + match.length, sign, format)) {
      consider(key, span);
      // Reading a long value again for each key in it would take quadratic time.
      if (span.end - span.start > LONG_VALUE) skipTo = span.end;
    }
  }
  for (const [formats, pattern] of PAIRS) {
    for (const match of formats.includes(format) ? text.matchAll(pattern) : [])
      consider(match[1] ?? "", lastGroup(match));
  }
  // The entries of a map such as `secrets` have names of their own.
  for (const { 0: match, 1: indent = "", index } of context === "config" ? text.matchAll(SECRET_MAP) : []) {
    const at = index + match.length;
    const end = match.endsWith("{")
      ? at + (matchAt(/[^{}]{0,9999}/y, text, at)?.[0].length ?? 0)
      : indentedBlock(text, at, indent.length).end;
    for (const entry of text.slice(at, Math.min(end, at + 9999)).matchAll(KEY)) {
      if (/(?:user|name|host|id|file|path|type|region)$/i.test(entry[1] ?? "")) continue;
      const [keyAt, sign] = [at + entry.index, entry[2] ?? ""];
      for (const span of valuesAt(text, keyAt, keyAt + entry[0].length, sign, format)) consider("entry", span, "weak");
    }
  }
  // In a configuration file, even a plain word in a URL is the real password.
  for (const span of spansOf(text, /:\/\/[^\s:/@'"]{0,100}:([^\s/'"]{1,200})(?=@[\w[])/g)) consider("password", span);
  if (format === "yaml" || format === "code")
    for (const span of kubernetesData(text)) consider("data", span, "password");
  return found;
}

function lastGroup(match: RegExpMatchArray): Span {
  const [start = 0, end = 0] = match.indices?.findLast(Boolean) ?? [];
  return { start, end };
}

function matchAt(pattern: RegExp, text: string, at: number) {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The value or values that start at `at`, after the key at `keyAt`. */
function valuesAt(text: string, keyAt: number, at: number, sign: string, format: Format): Span[] {
  const upTo = (pattern: RegExp, start = at) => [
    { start, end: start + (matchAt(pattern, text, start)?.[0].trimEnd().length ?? 0) },
  ];
  const before = text.slice(Math.max(0, keyAt - 200), keyAt).replace(/^[\s\S]*[\r\n]/, "");
  // A variable of a Go template.
  if (sign === ":=" && before.endsWith("$")) return [];
  // The default in ${NAME:-default} or ${name:default}.
  if (before.endsWith("${")) return text[at] === "?" ? [] : upTo(/[^}\r\n]*/y, text[at] === "-" ? at + 1 : at);
  // Part of a connection string, a query or a list item in quotes.
  const isInString =
    sign === "=" && /^[\w.-]+=(?!["'])/.test(text.slice(keyAt, at + 1)) && /(?:["'?&]|;\s?)$/.test(before);
  if (isInString) return upTo(/["']$/.test(before) ? /[^"';\r\n]*/y : /[^"';&<\s]*/y);
  if (sign === "=" && /^[^"]*(?:"[^"]*"[^"]*)*"[^"]* $/.test(before) && !/["\\']/.test(text[at] ?? ""))
    return upTo(/[^"\s]*/y);
  const quoted = matchAt(QUOTED, text, at) ?? matchAt(/\\"([^"\\]*)\\"/dy, text, at);
  if (quoted) return [lastGroup(quoted)];
  const list = matchAt(QUOTED_LIST, text, at)?.[0];
  if (list) return shifted(spansOf(list, /(?:\[|,)\s*["']([^"'\r\n]*)/g), at);
  if (format === "code") return upTo(/\d+(?=[,\s}]|$)/y);
  if (format === "xml") return [];
  if (format === "shell") return sign === ":" ? [] : upTo(/[^\s;&|"'`()]*/y);
  if (sign === ":" && format === "yaml" && !/\s/.test(text[at - 1] ?? "") && !/\s/.test(text[at] ?? " ")) return [];
  if (!/^[\s#;/"'-]*(?:export )?$/.test(before)) return upTo(/[^\s,;"'}\]]*/y);
  if (format !== "yaml") return upTo(/(?:\\\r?\n|(?![ \t][#;] ).)*/y);
  const block = indentedBlock(text, at, before.length);
  if (matchAt(/[|>][-+\d]*[ \t]*$/my, text, at)) return [block];
  if (!matchAt(/$/my, text, at))
    return /[[{]/.test(text[at] ?? "")
      ? []
      : upTo(/(?:(?![ \t]#).)*/y, at + (matchAt(/&[\w-]+ +|!!\w+ +/y, text, at)?.[0].length ?? 0));
  // A list of values, or one value on the next line.
  const below = text.slice(block.start, block.end);
  return /:(?:\s|$)/.test(below) || /^auth\b/.test(text.slice(keyAt, at))
    ? []
    : shifted(spansOf(below, /^[ \t]+(?:- +)?["']?([^\s#"'][^\r\n"']*)/gm), block.start);
}

function shifted(spans: Span[], by: number): Span[] {
  return spans.map(({ start, end }) => ({ start: start + by, end: end + by }));
}

/** The lines after the one at `at` that are indented by more than `indent`. */
function indentedBlock(text: string, at: number, indent: number): Span {
  const start = at + (matchAt(/.*/y, text, at)?.[0].length ?? 0);
  const lines = new RegExp(`(?:[\\r\\n]+[ \\t]{${indent + 1}}.*)*`, "y");
  return { start, end: start + (matchAt(lines, text, start)?.[0].length ?? 0) };
}

/** Every value of a Kubernetes Secret is secret, whatever its key. */
function kubernetesData(text: string): Span[] {
  if (!/\bkind"?: *["']?Secret\b/.test(text)) return [];
  return spansOf(text, /(?:^(?!---).*[\r\n]*)+/gm, (document) =>
    /\bkind"?: *["']?Secret\b(?!\w)/.test(document),
  ).flatMap(({ start, end }) =>
    [...text.slice(start, end).matchAll(/^([ \t]*)"?(?:data|stringData)"?:/gm)].flatMap(
      ({ 0: match, 1: indent = "", index }) => {
        const at = start + index + match.length;
        const block = indentedBlock(text, at, indent.length);
        const entries = text.slice(at, block.end).matchAll(/(?:^|[{,])[ \t]*"?([\w.-]+)"?:[ \t]*/dgm);
        return [...entries].flatMap((entry) =>
          valuesAt(text, at + lastGroup(entry).start, at + entry.index + entry[0].length, ":", "yaml"),
        );
      },
    ),
  );
}
