import { count } from "../base/wording.js";
import type { Omissions, Reason } from "../workspace/omissions.js";
import { printable } from "../workspace/tree.js";

/** What each kind is called, how to get at it, and whether its paths are named. */
const WORDING: Record<Reason, { noun: string; remark?: string; isNamed?: true }> = {
  filtered: { noun: "matching file", remark: "by include or exclude" },
  hidden: { noun: "hidden file", remark: "see include_hidden" },
  encoding: { noun: "file", remark: "encoding in doubt, so pass encoding", isNamed: true },
  ignored: { noun: "ignored path", remark: "give one as path", isNamed: true },
  link: { noun: "link", remark: "give one as path", isNamed: true },
  unreadable: { noun: "unreadable path", isNamed: true },
  language: { noun: "source file", remark: "no outline for its language, so use grep", isNamed: true },
  binary: { noun: "binary file" },
  large: { noun: "large file", remark: "use grep", isNamed: true },
  private: { noun: "private path" },
};

/** Such as "; left out: 1 link (give one as path: lib), 2 binary files". The count of `cut` is only a lower bound. */
export function leftOutText(omissions: Omissions, cut?: Reason): string {
  const parts = Object.entries(WORDING).flatMap(([reason, { noun, remark, isNamed }]) => {
    const paths = omissions[reason as Reason] ?? [];
    if (paths.length === 0) return [];
    const details = [remark, isNamed && paths.slice(0, 3).map(printable).join(", ") + (paths.length > 3 ? ", …" : "")];
    const said = details.filter(Boolean).join(": ");
    return `${reason === cut ? "at least " : ""}${count(paths.length, noun)}${said && ` (${said})`}`;
  });
  return parts.length > 0 ? `; left out: ${parts.join(", ")}` : "";
}
