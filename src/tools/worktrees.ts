import * as z from "zod";
import { callTo, hint } from "../base/body.js";
import { TrestleError } from "../base/errors.js";
import { lines } from "../base/wording.js";
import type { Content } from "../edit/file-change.js";
import { diffBody } from "../git/diff-text.js";
import { listPaths } from "../git/git.js";
import type { Removal } from "../history/worktrees.js";
import { applyBatch, batchApproval } from "./batches.js";
import { defineServerTool, shared, type ToolResult } from "./tool.js";

import { conflictsBody, FINISHING, type FinishingContext, type OpenWorktree, prepareMerge } from "./worktree-call.js";

async function showWorktree(
  { copy, work }: OpenWorktree,
  call: FinishingContext,
  offset?: number,
): Promise<ToolResult> {
  const diff = await call.snapshots.diff(copy, work.all);
  // A later page may be of a worktree that has changed since the first.
  if (!offset) call.worktrees.markShown(copy, work.tree);
  const unsaved = work.unsaved.length > 0 && `Private or too large, so never applied: ${listPaths(work.unsaved, 10)}`;
  return { body: [diffBody(diff, { offset }), unsaved] };
}

async function applyWorktree(worktree: OpenWorktree): Promise<ToolResult> {
  const { jobId, project, copy, work, ignored, merge, batch, inProject } = worktree;
  const { worktrees, editor } = inProject;
  const { conflicts, marked, stale, skipped, changes } = await merge();
  const next = hint`To see it: ${callTo("worktree_finish", { job_id: jobId, action: "diff" })}`;
  const [lookAgain, resolve] = ["Look at it again.", `Resolve them in the worktree, ${copy.root}, then apply again.`];
  if (stale.length > 0) {
    const cause = `The worktree has changed since its diff was shown, in ${listPaths(stale, 10)}. Nothing was applied.`;
    return { error: "stale_edit", body: [cause, next], ownerBody: [cause, lookAgain] };
  }
  if (marked.length > 0) {
    const cause = `Conflict markers are left in ${listPaths(marked, 10)}. Nothing was applied.`;
    const rest = await conflictsBody(jobId, inProject);
    return { error: "conflict", body: [cause, rest ?? resolve], ownerBody: [cause, resolve] };
  }
  if (conflicts.length > 0) {
    const inTheWay = conflicts.filter(({ cause }) => cause === "in the way").map(({ path }) => path);
    await editor.exclusively(project, () => worktree.conflicts.mergeProject(new Set([...ignored, ...inTheWay])));
    const cause =
      "The project and the worktree have changed the same parts. Nothing was applied. The worktree now has the project's changes too, and these conflicts:";
    const body = [cause, await conflictsBody(jobId, inProject, conflicts)];
    const paths = conflicts.map(({ path }) => path);
    return { error: "conflict", body, ownerBody: [`${cause} ${listPaths(paths, 20)}`, resolve] };
  }
  const applied = work.shown.length > 0 ? await applyBatch(batch, inProject) : undefined;
  const looksMarked = (content?: Content) => content?.bytes.toString("latin1").match(/^[<>]{7} /gm)?.length ?? 0;
  const suspect = changes.filter(({ before, after }) => looksMarked(after) > looksMarked(before));
  const warning =
    suspect.length &&
    `Warning: this added lines that look like conflict markers to ${listPaths(
      suspect.map(({ path }) => path.relative),
      10,
    )}.`;
  const unseen = work.unseen.map(({ path }) => path);
  if (unseen.some((path) => !ignored.has(path))) {
    worktrees.markApplied(copy);
    const rest = `The worktree has changed since its diff was shown, in ${listPaths(unseen, 10)}. That is not applied, and the worktree is kept.`;
    if (!applied) return { error: "stale_edit", body: [rest, next], ownerBody: [rest, lookAgain] };
    const body = [`Applied what was shown of the worktree of ${jobId}.`, warning, rest, next, applied.body];
    return { ...applied, body, record: caveats(warning, rest) };
  }
  const removal = await worktrees.remove(copy, "applied");
  const left = [...skipped, ...unseen];
  const leftOut = lines(
    left.length &&
      `Not applied, as ignored files that the project has too or that no diff showed: ${listPaths(left, 10)}. They are saved in ${removal.checkpointId}.`,
    keptFiles(removal),
  );
  if (leftOut) worktrees.markPartlyApplied(copy);
  const body = [`Applied the worktree of ${jobId}.`, warning, leftOut, applied?.body ?? "It had changed no file."];
  return { ...applied, body, record: caveats(warning, leftOut) };
}

/** The owner is told these too, whoever has finished the worktree. */
function caveats(...all: (string | 0 | undefined)[]): ToolResult["record"] {
  return { cause: lines(...all).replaceAll("\n", " ") || undefined };
}

function keptFiles({ kept }: Removal): string | undefined {
  return (
    kept &&
    `Private or too large, so neither applied nor saved: ${listPaths(kept.paths, 10)}. They are kept in ${kept.folder}.`
  );
}

const resolution = z.object({
  path: shared.text,
  keep: z.enum(["project", "worktree"]).optional(),
  hunks: z.array(shared.mayBeEmpty).optional(),
});

export const worktreeFinish = defineServerTool({
  name: "worktree_finish",
  description: "Finish a Codex job's worktree. apply takes what was shown, all or nothing.",
  profiles: ["chat", "delegate"],
  uses: [...FINISHING],
  effect: "destructive",
  needs: "session",
  input: z.object({
    job_id: shared.text,
    action: z.enum(["diff", "apply", "resolve", "discard"]),
    files: z.array(resolution).optional(),
    offset: shared.offset,
  }),
  async approval({ job_id, action }, call) {
    if (action !== "apply") return undefined;
    const { merge, batch, inProject } = await prepareMerge(job_id, call);
    return (await merge()).isClean ? batchApproval(batch, inProject) : undefined;
  },
  async run({ job_id, action, files = [], offset }, call) {
    if ((action === "resolve") !== files.length > 0)
      throw new TrestleError("invalid_arguments", "files and action resolve go together.", "Give both or neither.");
    const worktree = await prepareMerge(job_id, call);
    const { jobId, project, copy } = worktree;
    if (action === "diff") return showWorktree(worktree, call, offset);
    if (action === "apply") return applyWorktree(worktree);
    if (action === "resolve") {
      await call.editor.exclusively(project, () => worktree.conflicts.resolve(files));
      const apply = hint`No conflict is left. Next: ${callTo("worktree_finish", { job_id: jobId, action: "apply" })}`;
      const resolved = `Resolved in the worktree: ${listPaths(
        files.map(({ path }) => path),
        10,
      )}.`;
      return { body: [resolved, (await conflictsBody(jobId, call)) ?? apply] };
    }
    const removal = await call.worktrees.remove(copy, "discarded");
    const body = lines(
      `Discarded the worktree of ${jobId}. Its files are saved in ${removal.checkpointId}.`,
      keptFiles(removal),
    );
    return { facts: { checkpoint_id: removal.checkpointId }, body, record: caveats(keptFiles(removal)) };
  },
});
