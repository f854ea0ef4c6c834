// What a new chat must know of earlier work on a project.

import { type Body, callTo, hint, list } from "../base/body.js";
import { ago, count, listSome } from "../base/wording.js";
import { parseFailures } from "../commands/failures.js";
import { waitingRequests } from "../consult/requests.js";
import { netChanges } from "../history/version.js";
import { isActive, type Job } from "../jobs/job.js";
import { excerpt } from "../policy/excerpt.js";
import { jobLine } from "./job-result.js";
import type { ProjectContext } from "./tool.js";

export const RESUMING = ["jobs", "steps", "worktrees", "approvals", "settings", "consultations", "cycles"] as const;
type Context = ProjectContext<(typeof RESUMING)[number]>;

const SECTION_BYTES = 2000;
const LOG_BYTES = 2 ** 18;
const CHECK =
  /\b(?:(?:py|vi|unit)?tests?|spec|jest|mocha|rspec|(?:type)?check|(?:es)?lint|tsc|mypy|ruff|clippy|vet|build|verify)\b/;
/** These may name a test or a test runner, and run none. */
const NO_CHECK = /^(?:git|ls|cat|grep|rg|head|tail|wc|echo|mv|cp|rm|mkdir|sed|find) |^\S+ (?:install|i|add|remove) /;

export function earlierWork(call: Context): Body[] {
  const { project, jobs, worktrees, approvals, settings } = call;
  const here = (item: { project: string }) => item.project === project.root;
  const all = jobs.list().filter(here);
  const ended = all.filter((job) => job.kind === "command" && !isActive(job));
  const check = ended.find(({ label }) => CHECK.test(label) && !NO_CHECK.test(label));
  const latest = [all.find(({ kind }) => kind === "codex"), ended[0] !== check && ended[0]];
  const open = [
    ...all.filter((job) => isActive(job) || latest.includes(job)).map(jobLine),
    ...worktrees
      .unfinished()
      .filter(here)
      .map(({ jobId }) => `${jobId} has a worktree that is neither applied nor discarded`),
    ...approvals
      .pending()
      .filter(here)
      .map(({ id, action }) => `${id} waits for the owner: ${excerpt(action, project.masker, 100)}`),
  ];
  const allowed = approvals.remembered().filter(here);
  const rule =
    settings.commands.access === "review"
      ? `Only read-only commands and usual tests and builds run${settings.commands.allow.map((words) => `, and ${words}`).join("")}.`
      : approvals.mode === "auto"
        ? "Commands in the sandbox run unasked; rm and network ask the owner."
        : "Commands that do more than read ask the owner.";
  const requests = waitingRequests(call).filter(
    (each) => here(each) && (each.taskId || each.adapter === "inbox" || each.adapter === "paste"),
  );
  return [
    requests.length > 0 && [
      "## Requests from a coding agent, to answer if the user asks",
      ...requests
        .slice(0, 5)
        .map(
          ({ id, title }) =>
            hint`${excerpt(title, project.masker, 100)}: ${callTo("consult_question", { run_id: id })}`,
        ),
      requests.length > 5 && `[And ${requests.length - 5} more.]`,
    ],
    check && ["## Last check", checkResult(check, call)],
    open.length > 0 && [
      "## Jobs and approvals",
      list({ items: open, maxBytes: SECTION_BYTES, next: () => "See job_status." }),
    ],
    [
      "## Commands allowed",
      rule,
      list({
        items: allowed,
        line: ({ action }) => `Always allowed: ${excerpt(action, project.masker, 120)}`,
        maxBytes: SECTION_BYTES / 2,
        next: () => "They run unasked too.",
      }),
    ],
  ];
}

function checkResult(job: Job, { project, jobs, steps }: Context): Body {
  const hasPassed = job.status === "completed";
  const outcome = hasPassed ? "passed" : `${job.status}${job.exitCode ? ` (exit ${job.exitCode})` : ""}`;
  const endedAt = job.endedAt ?? job.createdAt;
  // The owner let one chat see an unmasked log, and not the next.
  const failures = hasPassed || job.unmasked ? [] : parseFailures(jobs.output(job.id).tail(LOG_BYTES).text);
  const names = failures.map(({ name }) => excerpt(name, project.masker, 100));
  const later = steps.list(project.root).filter(({ startedAt, kind }) => startedAt > endedAt && kind !== "plan");
  const changed = netChanges(later.sort((a, b) => a.seq - b.seq).flatMap((step) => steps.changesOf(step))).length;
  return [
    `${job.label}: ${outcome}, ${ago(endedAt)}${changed > 0 ? `. Trestle has changed ${count(changed, "file")} since` : ""}.`,
    names.length > 0 && `Failing: ${listSome(names, 5)}`,
    !hasPassed && hint`Its output: ${callTo("job_status", { job_id: job.id })}`,
  ];
}
