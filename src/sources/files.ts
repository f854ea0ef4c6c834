import { accessSync, constants, statSync } from "node:fs";
import { askUser, systemCode, TrestleError } from "../base/errors.js";

/** The largest JSON file, or answer of an API. */
export const MAX_DOCUMENT_BYTES = 32 * 2 ** 20;

/** The size of a source's file. It throws with the cause, which SQLite would only call "unable to open". */
export function sourceFileSize(path: string): number {
  let problem = "is not a file";
  try {
    accessSync(path, constants.R_OK);
    const stats = statSync(path);
    if (stats.isFile()) return stats.size;
  } catch (error) {
    problem = systemCode(error) === "ENOENT" ? "does not exist" : `cannot be read (${systemCode(error)})`;
  }
  throw new TrestleError("source_failed", `${path} ${problem}.`, askUser("check the source's path."));
}
