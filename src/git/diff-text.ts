import { linesThatFit } from "../base/budget.js";
import { asTrestleError } from "../base/errors.js";
import { count, lines } from "../base/wording.js";
import { excerpt } from "../policy/excerpt.js";
import type { Masker } from "../policy/masker.js";
import type { Diff, FileDiff } from "./diff.js";
import { shownPath } from "./git.js";

const LONGEST_LINE = 2000;

export function diffTotals({ files, withheld }: Diff): string {
  const sum = (key: "added" | "removed") => files.reduce((total, file) => total + file[key], 0);
  const changed = files.length
    ? `${count(files.length, "file")} changed, +${sum("added")} -${sum("removed")}.`
    : "No changes.";
  return withheld ? `${changed} ${count(withheld, "private file")} left out.` : changed;
}

export function summaryLine({ path, from, change, added, removed, remark }: FileDiff): string {
  const name = from ? `${shownPath(from)} -> ${shownPath(path)}` : shownPath(path);
  const lineCounts = added + removed > 0 ? ` +${added} -${removed}` : "";
  return `${change[0]?.toUpperCase()} ${name}${lineCounts}${remark ? ` (${remark})` : ""}`;
}

export function patchText(file: FileDiff): string {
  if (!file.hunks) return summaryLine(file);
  return lines(
    `--- ${file.change === "added" ? "/dev/null" : shownPath(`a/${file.from ?? file.path}`)}`,
    `+++ ${file.change === "deleted" ? "/dev/null" : shownPath(`b/${file.path}`)}${file.remark ? `\t(${file.remark})` : ""}`,
    file.hunks,
  );
}

export interface DiffPage {
  bytes: number;
  /** Lines to skip. */
  offset?: number;
  /** Lists the files and shows no hunks. */
  stat?: boolean;
  /** The call that shows the page at an offset. */
  callFor: (offset: number) => string;
}

/** One page of a diff. When the whole does not fit, the first page opens with the list of files. */
export function diffText(diff: Diff, masker: Masker, { bytes, offset = 0, stat, callFor }: DiffPage): string {
  const summary = diff.files.map(summaryLine);
  const sections = stat ? [summary] : diff.files.map((file) => patchText(file).split("\n"));
  const all = sections.flat();
  if (offset > 0 && offset >= all.length) return `${diffTotals(diff)} The diff ends at line ${all.length}.`;
  const ending = (next: number) => `[${count(all.length - next, "more line")}. Continue: ${callFor(next)}]`;
  let room = bytes - Buffer.byteLength(ending(0)) - 20;
  const head = [diffTotals(diff)];
  if (!stat && offset === 0 && linesThatFit([...head, ...all], room) <= all.length) {
    const listed = linesThatFit(summary, bytes / 3);
    head.push(...summary.slice(0, listed));
    if (listed < summary.length) head.push(`[${count(summary.length - listed, "more file")}; stat: true lists all.]`);
    head.push("");
  }
  const resumed = !stat && diff.files[sectionCutAt(sections, offset)];
  if (resumed) head.push(`[${shownPath(resumed.path)}, continued]`);

  const page: string[] = [];
  room -= Buffer.byteLength(head.join("\n"));
  for (const line of all.slice(offset, offset + bytes)) {
    const text = line.replace(/\r$/, "");
    const cut = text.length > LONGEST_LINE ? ` [a line of ${text.length - 1} characters]` : "";
    const shown = excerpt(text, masker, LONGEST_LINE) + cut;
    room -= Buffer.byteLength(shown) + 1;
    if (room < 0 && page.length > 0) break;
    page.push(shown);
  }
  const next = offset + page.length;
  return lines([...head, ...page].join("\n"), next < all.length && ending(next));
}

/** The section that `offset` falls into the middle of, or -1. */
function sectionCutAt(sections: string[][], offset: number): number {
  let end = 0;
  return sections.findIndex(({ length }) => {
    end += length;
    return end - length < offset && offset < end;
  });
}

/** All of a diff, with its secrets: for the owner only. */
export function wholeDiff({ files, withheld }: Diff): string {
  return wholeMaskedDiff({ files: files.map((file) => ({ ...file, hunks: file.unmasked ?? file.hunks })), withheld });
}

export function wholeMaskedDiff({ files }: Diff): string {
  return [files.map(summaryLine).join("\n"), ...files.filter(({ hunks }) => hunks).map(patchText)].join("\n\n");
}

/** For a decision that must stay possible when git's patch is over the limit. */
export async function diffForOwner(making: Promise<Diff>): Promise<{ diff: string; remark?: string }> {
  try {
    return { diff: wholeDiff(await making) };
  } catch (error) {
    if (asTrestleError(error).code !== "over_limit") throw error;
    return { diff: "", remark: "The diff is too large to show." };
  }
}
