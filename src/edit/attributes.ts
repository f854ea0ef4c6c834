import { createRequire } from "node:module";
import type * as Xattr from "@napi-rs/xattr";

/** These sign the old bytes, or give them privileges. */
const BOUND_TO_CONTENT = /^(?:security\.(?:capability|ima|evm)$|com\.apple\.cs\.)/;

let library: typeof Xattr | null | undefined;

/**
 * Gives the file that replaces another its extended attributes, such as Finder tags and Linux's access control lists.
 * The package is missing on Windows, some file systems have no attributes, and some attributes are only root's to set.
 */
export function copyAttributes(from: string, to: string): void {
  if (library === undefined) library = attempt(() => createRequire(import.meta.url)("@napi-rs/xattr"));
  const xattr = library;
  if (!xattr) return;
  for (const name of attempt(() => xattr.listAttributesSync(from)) ?? []) {
    if (BOUND_TO_CONTENT.test(name)) continue;
    attempt(() => xattr.setAttributeSync(to, name, xattr.getAttributeSync(from, name) ?? ""));
  }
}

function attempt<T>(work: () => T): T | null {
  try {
    return work();
  } catch {
    return null;
  }
}
