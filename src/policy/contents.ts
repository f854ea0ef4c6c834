// Judges the files that may keep secrets by what they contain.

import { readFileSync, type Stats } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToEvents } from "node:timers/promises";
import { isReadable } from "../base/files.js";
import { stampOf } from "../base/stamp.js";
import { decode, isBinary, readGuardText, readTextIfPossible, targetAt } from "../base/text.js";
import { isDistinctive } from "./config-secrets.js";
import { envSecrets, secretValues } from "./env-file.js";
import type { FilePolicy } from "./files.js";
import { type KnownSecret, KnownSecrets } from "./known-secrets.js";
import { Masker } from "./masker.js";
import { formatOf, isCredentialName, isSample } from "./names.js";
import { privateKeyLines, tokenSpans } from "./secret-shapes.js";

export interface Contents {
  stamp: number;
  /** `key` is a private key and nothing else, `certificate` only public PEM blocks, and `secrets` any other file with some. */
  kind?: "key" | "certificate" | "secrets";
  /** Nothing but the name of a key makes this file private. */
  isKeyFile?: boolean;
  /** If git tracks this key or `.env` file, it is taken for a test's. */
  mayBeFixture?: boolean;
  /** What must be masked wherever else it appears. */
  secrets: KnownSecret[];
}

const MAX_INSPECTED_BYTES = 2 ** 20;
const GIT_CRYPT_KEY = "\0GITCRYPTKEY";
/** A value that can be masked wherever it appears. Any other is masked only after its key, as code may use the word. */
const UNUSUAL = /^(?:\S{12,}|(?=.*\d)(?=.*[A-Za-z])\S{8,})$/;
const COMMON = /:\d*$|^(?:password|secret|admin|test)\d+$/i;
const TEST_FOLDER = /(?:^|\/)_*(?:tests?|specs?|fixtures?|test-?data)_*\//i;
const MADE_UP_KEY = /(?:^|[/._-])(?:test(?:ing)?|dummy|fake|mock|debug|localhost|snakeoil)[/._-]/i;
const PUBLIC_BLOCK =
  /-----BEGIN ((?:[A-Z0-9]+ )*(?:CERTIFICATE(?: REQUEST)?|PUBLIC KEY(?: BLOCK)?|CRL|PARAMETERS))-----/;
const WHOLE_PUBLIC_BLOCK = new RegExp(`${PUBLIC_BLOCK.source}[^-]*-----END \\1-----`, "g");

/** Build tools rewrite these folders, and could not if a file in one were covered by a copy. */
const GENERATED =
  /(?:^|\/)(?:dist|build|out|target|bin|obj|coverage|vendor|Pods|__pycache__|\.(?:next|nuxt|svelte-kit|turbo|cache|gradle|tox|venv|yarn|\w+_cache))\//;
/** Certificates, notes, files without an ending, and whatever is named after a secret. */
const MAY_KEEP_SECRETS =
  /\.(?:pem|crt|cer|asc|txt|http|tfplan)$|(?:^|\/)(?:\.?[^./]+|(?:notes?|todo)[^/]*\.md)$|(?:key|secret|credential|token)s?[^/]*\.(?:csv|bin|gpg|md|dat)$/i;

export function isWorthInspecting(path: string): boolean {
  if (GENERATED.test(path) || (isSample(path) && !/local|secret|credential|\.(?:pem|crt|cer)$/i.test(path)))
    return false;
  return formatOf(path) !== undefined || MAY_KEEP_SECRETS.test(path);
}

/** Commands get a masked copy only of a file that passes this, so an edit must not make such a file fail it. */
export function isInspectable(bytes: Buffer): boolean {
  return bytes.length <= MAX_INSPECTED_BYTES && !isBinary(bytes);
}

/** Inspects one project's files, and reads a file again only when it has changed. */
export class Inspector {
  /** As of the last inspection. */
  contents = new Map<string, Contents>();
  private env = { id: "[]", masker: new Masker() };
  /** Renaming or deleting a file, or the key in it, must not unmask the value. */
  private readonly everSeen = new Map<string, KnownSecret>();
  private readonly envValues = new Map<string, KnownSecret>();

  constructor(private readonly root: string) {}

  get secrets(): KnownSecret[] {
    return [...this.everSeen.values()];
  }

  /** After `deadline`, only `.env` files are still read. Those in `envAbove` lie outside the project, and are absolute. */
  async inspectAll(
    files: Record<"envFile" | "envAbove" | "inspected", string[]>,
    policy: FilePolicy,
    deadline: number,
  ) {
    let before = this.contents;
    const contents = new Map(
      files.envFile.map((path) => [path, inspect(this.root, path, policy, this.env.masker, before.get(path))]),
    );
    const above = files.envAbove.flatMap((path) => envSecrets(readTextIfPossible(path) ?? ""));
    if (above.length > 0 || files.envFile.some((path) => contents.get(path) !== before.get(path))) {
      remember([...above, ...[...contents.values()].flatMap(({ secrets }) => secrets)], this.everSeen, this.envValues);
      const values = [...this.envValues.values()].filter(({ prefix }) => !prefix);
      const id = JSON.stringify(values);
      // Any other file may contain one of the new values.
      if (id !== this.env.id) before = new Map();
      this.env = { id, masker: new Masker().with(new KnownSecrets(values)) };
    }
    let pausedAt = Date.now();
    for (const path of files.inspected) {
      const known = before.get(path);
      const result = pausedAt > deadline ? known : inspect(this.root, path, policy, this.env.masker, known);
      if (result) contents.set(path, result);
      if (result === known) continue;
      remember(result?.secrets ?? [], this.everSeen);
      if (Date.now() - pausedAt > 20) pausedAt = await yieldToEvents().then(Date.now);
    }
    this.contents = contents;
    return contents;
  }
}

function remember(secrets: KnownSecret[], ...maps: Map<string, KnownSecret>[]): void {
  for (const map of maps) for (const secret of secrets) map.set(`${secret.prefix}\n${secret.value}`, secret);
}

/** `masker` knows the values of the `.env` files. `known` is the last result for this file, which stands while the file is unchanged. */
function inspect(root: string, path: string, policy: FilePolicy, masker: Masker, known?: Contents): Contents {
  const absolute = `${root}/${path}`;
  const stats = targetAt(absolute);
  const stamp = stampOf(stats);
  if (known?.stamp === stamp) return known;
  const format = formatOf(path);
  const isKeyFile = format === "key" && !isCredentialName(absolute);
  if (format !== "env")
    return {
      stamp,
      isKeyFile,
      mayBeFixture: isSample(path) || MADE_UP_KEY.test(path),
      secrets: [],
      ...(stats && judge(absolute, path, stats, masker)),
    };
  // An owner who cannot make the file readable can list it in .trestleignore.
  const text = policy.isDenied(path) && !isReadable(absolute) ? "" : (readGuardText(join(root, path)) ?? "");
  const kind = hasSecrets(path, text) ? "secrets" : undefined;
  const mayBeFixture =
    TEST_FOLDER.test(path) && secretValues(text.replace(WHOLE_PUBLIC_BLOCK, "")).length + tokenSpans(text).length === 0;
  return { stamp, secrets: envSecrets(text), kind, mayBeFixture };
}

function hasSecrets(path: string, text: string): boolean {
  return new Masker().maskFile(path, text).spans.length > 0;
}

function judge(absolute: string, path: string, stats: Stats, masker: Masker): Partial<Contents> {
  // What Trestle cannot read, a command cannot read either.
  if (!stats.isFile() || stats.size > MAX_INSPECTED_BYTES || !isReadable(absolute)) return {};
  const bytes = readFileSync(absolute);
  if (isBinary(bytes))
    return bytes.toString("latin1", 0, GIT_CRYPT_KEY.length) === GIT_CRYPT_KEY ? { kind: "key" } : {};
  const text = decode(bytes);
  const format = formatOf(path);
  const keyLines = privateKeyLines(text).filter((line) => line.length >= 20);
  const secrets = keyLines.map((value) => ({ value }));
  if (/\.(?:pem|crt|cer)$/i.test(path) || format === "key") {
    if (text.includes("PRIVATE KEY")) return { kind: "key", secrets };
    if (PUBLIC_BLOCK.test(text)) return { kind: "certificate" };
    // Such as the master.key of Rails.
    return format === "key" && isDistinctive(text.trim()) ? { secrets: [{ value: text.trim() }] } : {};
  }
  const { spans } = masker.maskFile(path, text);
  if (spans.length === 0) return {};
  if (isSample(path)) return { kind: "secrets" };
  const values = spans.flatMap(({ start, end }): KnownSecret[] => {
    const value = text.slice(start, end);
    if (UNUSUAL.test(value) && !COMMON.test(value)) return [{ value }];
    const prefix = /\w[\w.-]*[^\w\r\n]*$/.exec(text.slice(Math.max(0, start - 60), start))?.[0];
    return prefix ? [{ value, prefix }] : [];
  });
  return { kind: "secrets", secrets: values };
}
