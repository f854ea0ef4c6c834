import { type Body, type List, lazy, list, sections } from "../base/body.js";
import { linesThatFit } from "../base/budget.js";
import { asTrestleError } from "../base/errors.js";
import type { ShownDiff } from "../base/shown-diff.js";
import { count, lines } from "../base/wording.js";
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
  return file.hunks ? lines(patchHeader(file), file.hunks) : summaryLine(file);
}

function patchHeader({ change, from, path, remark }: FileDiff): string {
  return lines(
    `--- ${change === "added" ? "/dev/null" : shownPath(`a/${from ?? path}`)}`,
    `+++ ${change === "deleted" ? "/dev/null" : shownPath(`b/${path}`)}${remark ? `\t(${remark})` : ""}`,
  );
}

export interface DiffPage extends Pick<List, "offset" | "next"> {
  /** Lists the files and shows no hunks. */
  stat?: boolean;
}

/** A diff, paged by line. When the whole does not fit, the first page opens with the list of files. */
export function diffBody(diff: Diff, { offset = 0, stat, next }: DiffPage = {}): Body {
  const summary = diff.files.map(summaryLine);
  const patches = stat ? [summary] : diff.files.map((file) => patchText(file).split("\n"));
  const items = patches.flat();
  const line = (text: string) => text.replace(/\r$/, "");
  const resumed = !stat && diff.files[sectionCutAt(patches, offset)];
  const page = [
    resumed && `[${shownPath(resumed.path)}, continued]`,
    list({ items, line, offset, next, unit: "line", longestLine: LONGEST_LINE }),
  ];
  const withFileList = lazy((bytes) => {
    if (linesThatFit(items, bytes) === items.length) return page;
    const limit = Math.max(1, linesThatFit(summary, bytes / 3));
    return sections(list({ items: summary, limit, unit: "file", next: () => "stat: true lists all." }), page);
  });
  return [diffTotals(diff), stat || offset > 0 ? page : withFileList];
}

/** The section that `offset` falls into the middle of, or -1. */
function sectionCutAt(patches: string[][], offset: number): number {
  let end = 0;
  return patches.findIndex(({ length }) => {
    end += length;
    return end - length < offset && offset < end;
  });
}

/** All of a diff, with its secrets unless `mask` is given: for the owner only. */
export function wholeDiff({ files }: Pick<Diff, "files">, mask = (text: string) => text): ShownDiff {
  const suffixes: Partial<Record<FileDiff["change"], string>> = { added: " (new)", deleted: " (deleted)" };
  return {
    summary: files.map((file) => mask(summaryLine(file))),
    files: files
      .filter((file) => file.unmasked ?? file.hunks)
      .map((file) => ({
        name: mask(`${shownPath(file.path)}${file.remark ? ` (${file.remark})` : ""}${suffixes[file.change] ?? ""}`),
        header: mask(patchHeader(file)),
        hunks: mask(file.unmasked ?? file.hunks),
        masked: file.unmasked && file.hunks,
      })),
  };
}

export function wholeMaskedDiff({ files }: Diff): string {
  return [files.map(summaryLine).join("\n"), ...files.filter(({ hunks }) => hunks).map(patchText)].join("\n\n");
}

/** For a decision that must stay possible when git's patch is over the limit. */
export async function diffForOwner(making: Promise<Diff>): Promise<{ diff?: ShownDiff; remark?: string }> {
  try {
    return { diff: wholeDiff(await making) };
  } catch (error) {
    if (asTrestleError(error).code !== "over_limit") throw error;
    return { remark: "The diff is too large to show." };
  }
}
