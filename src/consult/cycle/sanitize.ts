// Messages and logs for ChatGPT use the masker's strict setting: a false alarm here hides no code from review.

import { homedir } from "node:os";
import { endThatFits } from "../../base/budget.js";
import { TrestleError } from "../../base/errors.js";
import { count, size } from "../../base/wording.js";
import { Transcript } from "../../commands/transcript.js";
import { Masker } from "../../policy/masker.js";
import type { Project } from "../../policy/project.js";
import { KEY_REMOVED, MASK } from "../../policy/secret-shapes.js";

const KEPT_LOG_BYTES = 64 * 1024;
/** More than is kept, so that a key which lies across the cut is still seen whole. */
export const READ_LOG_BYTES = 4 * KEPT_LOG_BYTES;

const OTHER_HOME =
  /(?<![\w.~-])(?:\/(?:home|Users)\/[^\s/:"']{1,64}|[A-Z]:\\{1,2}Users\\{1,2}[^\\/:"'\n]{1,64}(?=\\))/g;
const CODE_OR_LOG = /```|^(?:diff --git |@@ -\d|[-+]{3} [ab]\/|Traceback \(|[ \t]{1,20}at .{1,300}:\d+:\d+)/m;
/** One such line may end a sentence about code. */
const CODE_LINE = /(?:[{}]|\);)$/gm;

export interface Cleaned {
  text: string;
  warnings: string[];
}

export function sanitize(raw: string, { root, masker }: Project): Cleaned {
  const masked = masker.mask(raw, { strict: true });
  const keys = masked.split(KEY_REMOVED).length - 1;
  const text = shortened(shortened(masked, root, "."), homedir(), "~").replace(OTHER_HOME, "~");
  const warnings = [
    keys > 0 && `${count(keys, "private key")} removed`,
    masked.includes(MASK) && "secrets masked",
  ].filter((warning) => warning !== false);
  return { text, warnings };
}

function shortened(text: string, folder: string, name: string): string {
  if (folder.length < 2) return text;
  const literal = folder.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return text.replace(new RegExp(`(?:file://|(?<![\\w.-]))${literal}(?![\\w-]|\\.\\w)`, "g"), name);
}

/** The end of a log, where failures are, as a terminal would show it. `isCut`: its start is missing already. */
export function sanitizeLog(raw: string, project: Project, isCut = false): Cleaned {
  const read = endThatFits(raw, READ_LOG_BYTES);
  let shown = "";
  const terminal = new Transcript(new Masker([], false), (lines) => {
    shown += lines;
  });
  terminal.write(read.replace(/^\uFEFF/, ""));
  terminal.end();
  const { text: whole, warnings } = sanitize(shown, project);
  const text = endThatFits(whole, KEPT_LOG_BYTES);
  if (isCut || read !== raw || text !== whole) warnings.push("only the end is kept");
  return { text, warnings };
}

/** A caller's own words for a message, on one line, so that none can pose as a header. */
export function prose(raw: string, what: string, maxBytes: number, project: Project): Cleaned {
  const typed = raw.trim().replace(/\r\n?/g, "\n");
  const bytes = Buffer.byteLength(typed);
  const next = "Say it in a few plain sentences. ChatGPT reads code, diffs and logs through Trestle.";
  if (bytes > maxBytes)
    throw new TrestleError("over_limit", `${what} has ${bytes} bytes; the limit is ${size(maxBytes)}.`, next);
  if (CODE_OR_LOG.test(typed) || [...typed.matchAll(CODE_LINE)].length > 1)
    throw new TrestleError("invalid_arguments", `${what} contains code, a diff or a log.`, next);
  const { text, warnings } = sanitize(typed, project);
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").replace(/\[(\/?C2C)\]/gi, "$1");
  if (!line.trim()) throw new TrestleError("invalid_arguments", `${what} is empty.`, next);
  return { text: line.trim(), warnings };
}
