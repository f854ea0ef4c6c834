import { diffAsText } from "../base/shown-diff.js";
import { splitLines } from "../base/text.js";
import { visible } from "../base/visible.js";
import { count, lines, paragraphs } from "../base/wording.js";
import type { Approval } from "./approvals.js";
import type { Masker } from "./masker.js";

/** A request's texts for a page that is reached through someone else's server. `isMasked`: the owner will not see all. */
export function maskedRequest({ action, reason, detail, loadDiff }: Approval, masker: Masker) {
  const diff = loadDiff();
  let isMasked = false;
  // Some secrets are known only from the whole file, so a diff comes with its masked form.
  const mask = (text: string, premasked = text) => {
    const result = masker.mask(premasked);
    isMasked ||= result !== text;
    return result;
  };
  const texts = {
    action: mask(action),
    reason: mask(reason),
    detail: mask(detail),
    diff: diff && {
      summary: diff.summary.map((line) => mask(line)),
      files: diff.files.map(({ name, header, hunks, masked }) => ({
        name: mask(name),
        header: mask(header),
        hunks: mask(hunks, masked),
      })),
    },
  };
  return { ...texts, isMasked };
}

export function wholeDetail({ detail, loadDiff }: Approval): string {
  return paragraphs(detail, diffAsText(loadDiff()));
}

/**
 * An approval as the owner reads it. The detail comes first and is set off by a bar, so the lines that sum it up are
 * the last on the screen however long it is. Whatever `maxDetailLines` leaves out is counted.
 */
export function describeApproval(approval: Approval, maxDetailLines = Number.POSITIVE_INFINITY): string {
  const detail = splitLines(wholeDetail(approval));
  const missing = detail.length - maxDetailLines;
  const action = visible(approval.action);
  return lines(
    detail
      .slice(0, maxDetailLines)
      .map((line) => `│ ${visible(line)}`)
      .join("\n"),
    missing > 0 && `NOT SHOWN: ${count(missing, "more line")}. See all with: trestle approvals ${approval.id}`,
    `${approval.id}: ${action}`,
    action.length > 400 && `  Mind the length: that is ${action.length} characters, starting ${action.slice(0, 60)}`,
    `  Project: ${visible(approval.project)}`,
    `  Asked by: ${visible(approval.client)}`,
    `  Why it asks: ${visible(approval.reason)}`,
    ...approval.risks.map(({ level, text }) => `  Risk (${level}): ${text}`),
  );
}
