import { isAscii, isUtf8 } from "node:buffer";
import { getBOMEncoding } from "@exodus/bytes/encoding.js";
import { TrestleError } from "../base/errors.js";
import { digest, shortHash } from "../base/ids.js";
import type { KnownSecrets } from "../policy/known-secrets.js";
import type { MaskedText, Span } from "../policy/masker.js";
import type { Project } from "../policy/project.js";
import { type Declaration, declarationOf } from "./declarations.js";
import { decoderFor, encodingNamed, isUtf16 } from "./encodings.js";

/** A larger file is read in blocks, and is not edited. */
export const MAX_EDITED_BYTES = 16 * 2 ** 20;

/** Masking takes far longer than hashing, so files found to have no secret are remembered while the known ones stay the same. */
const cleanVersions = new WeakMap<KnownSecrets, Set<string>>();
const VERSIONS_KEPT = 20_000;

/** Why the text may not be what the file's author sees. */
export type EncodingDoubt =
  /** It is not UTF-8, and nothing says what it is. */
  | "undeclared"
  /** It has bytes that are not valid in its encoding. */
  | "invalid"
  /** It is valid UTF-8, though another encoding is declared or given. */
  | "looks_utf8"
  /** The declared encoding is not supported. */
  | "unsupported";

/** A file's bytes as text. Reads, searches and edits all work on `masked`, so none of them knows more than a read shows. */
export class TextFile {
  /** The byte-order mark's, else the call's, else the project's, else UTF-8. */
  readonly encoding: string;
  readonly declared: Declaration;
  readonly hasMark: boolean;
  /** The edit that made this version removed a masked value. */
  lostSecret = false;
  private digested?: string;
  private decoded?: string;
  private masking?: MaskedText;

  /** `given` is the call's `encoding`. With `showsMark`, a byte-order mark is the first character of the text. */
  constructor(
    readonly project: Project,
    readonly name: string,
    readonly bytes: Buffer,
    readonly given?: string,
    readonly showsMark = false,
  ) {
    const marked = getBOMEncoding(bytes);
    this.hasMark = Boolean(marked);
    this.declared = declarationOf(project, name);
    this.encoding = marked ?? encodingNamed(given ?? this.declared.label ?? "") ?? "utf-8";
  }

  /** Git's rule, a NUL in the first 8,000 bytes, except for UTF-16, which is full of them. */
  get isBinary(): boolean {
    return !isUtf16(this.encoding) && this.bytes.subarray(0, 8000).includes(0);
  }

  /** The bytes that `text` comes from: all but a byte-order mark, and the odd last byte of damaged UTF-16. */
  get body(): { start: number; end: number } {
    const { length } = this.bytes;
    const wide = isUtf16(this.encoding);
    return { start: this.hasMark && !this.showsMark ? (wide ? 2 : 3) : 0, end: wide ? length - (length % 2) : length };
  }

  /** With its secrets. */
  get text(): string {
    this.decoded ??= decoderFor(this.encoding).decode(this.bytes.subarray(this.body.start, this.body.end));
    return this.decoded;
  }

  get masked(): string {
    return this.mask().text;
  }

  /** Where the secrets are in `text`. */
  get secrets() {
    return this.mask().spans;
  }

  /** What identifies these bytes. It is never shown. */
  get version(): { name: string; digest: string } {
    this.digested ??= digest(this.bytes);
    return { name: this.name, digest: this.digested };
  }

  /** A hash of the bytes would let guesses at a secret be tried offline, so then it is of the masked text. */
  get hash(): string {
    const { masker } = this.project;
    if (this.isBinary) return shortHash(digest(this.bytes));
    const { text, spans } = masker.enabled ? this.mask() : masker.enforced.maskFile(this.name, this.text);
    return shortHash(digest(spans.length > 0 ? text : this.bytes));
  }

  get doubt(): EncodingDoubt | undefined {
    const { bytes, encoding, given, hasMark } = this;
    const declared = this.declared.label && (encodingNamed(this.declared.label) ?? "unsupported");
    if (encoding === "utf-8" && !hasMark && !given) {
      if (declared === "unsupported") return declared;
      // ISO-2022-JP consists of ASCII bytes, and opens each run of Japanese with this escape.
      return isUtf8(bytes) && !bytes.includes("\x1b$B") ? undefined : "undeclared";
    }
    if (encoding === "utf-8") return isUtf8(bytes) ? undefined : "invalid";
    if (!isUtf16(encoding) && !isAscii(bytes) && isUtf8(bytes) && !(given && declared === encoding))
      return "looks_utf8";
    return !hasMark && this.text.includes("\uFFFD") ? "invalid" : undefined;
  }

  /** In Shift-JIS, GBK or Big5, the second byte of a character can equal a letter, a digit or a backslash. */
  static readonly POSSIBLE_SECOND_BYTE = /(?<=[^\0-\x7f»\uFFFC])[0-9@-~]/g;

  /** Masks the text, and throws if that cannot be done safely. */
  mask(): MaskedText {
    if (this.masking) return this.masking;
    const { masker, sensitive, origin } = this.project;
    const clean = (masker.enabled && !origin && cleanVersions.get(sensitive.secrets)) || new Set<string>();
    const version = `${this.version.digest} ${this.encoding} ${this.name}`;
    const masking = clean.has(version) ? { text: this.text, spans: [] } : masker.maskFile(this.name, this.text);
    if (!clean.has(version) && !this.hasMark && this.encoding !== "utf-8") this.refuseGarbledSecrets(masking.spans);
    if (masking.spans.length === 0 && masker.enabled && !origin) {
      if (clean.size >= VERSIONS_KEPT) clean.clear();
      cleanVersions.set(sensitive.secrets, clean.add(version));
    }
    this.masking = masking;
    return masking;
  }

  /** Read in the wrong encoding, a secret turns into text that no rule knows and that can be turned back. */
  private refuseGarbledSecrets(spans: readonly Span[]): void {
    const known = spans.map(({ start, end }) => this.text.slice(start, end)).join("\n");
    const others = isUtf16(this.encoding) ? ["utf-8", "utf-16le", "utf-16be"] : ["utf-8"];
    for (const other of others.filter((each) => each !== this.encoding)) {
      const text = decoderFor(other).decode(this.bytes);
      const secrets = this.project.masker
        .maskFile(this.name, text)
        .spans.map(({ start, end }) => text.slice(start, end));
      // Bytes that are not valid UTF-8 are only this file's own letters, which the rules have just seen as they are.
      const isOwnText = (secret: string) => !isUtf16(this.encoding) && secret.includes("\uFFFD");
      if (secrets.every((secret) => isOwnText(secret) || known.includes(secret))) continue;
      const cause = `Read as ${this.encoding}, ${this.name} would show a secret that is masked in ${other}.`;
      throw new TrestleError("masked_text", cause, `Use encoding "${other}".`);
    }
  }
}
