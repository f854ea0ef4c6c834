import { createHash, randomBytes, timingSafeEqual } from "node:crypto";

/** A short handle, such as `job_3f9a1c20`. It names a thing and is no secret. */
export function newId(prefix: string): string {
  return `${prefix}_${randomBytes(5).toString("hex")}`;
}

export function newSecret(bytes = 32): string {
  return randomBytes(bytes).toString("hex");
}

export function digest(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Takes the same time wherever the two differ. */
export function isSameSecret(given: string, secret: string): boolean {
  return timingSafeEqual(Buffer.from(digest(given)), Buffer.from(digest(secret)));
}

/** Equal for equal values, whatever the order of their keys. */
export function fingerprint(value: unknown): string {
  const sortKeys = (_key: string, inner: unknown) =>
    inner && typeof inner === "object" && !Array.isArray(inner)
      ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1)))
      : inner;
  return digest(JSON.stringify(value, sortKeys));
}

/** The `hash` that a read gives and an edit may demand: the start of the file's SHA-256. */
export function shortHash(sha256: string): string {
  return sha256.slice(0, 12);
}
