import { visible, visibleLines } from "../../../base/visible.js";
import { listSome } from "../../../base/wording.js";
import type { ChecksStanding, Entry, JobDetail, Round } from "../../contract.js";
import { Output } from "../output.js";
import { Badge, Disclosure, Section, Text, took } from "../parts.js";

const MOST_NAMED = 8;

const KINDS: Record<Entry["kind"], string> = {
  command: "ran",
  input: "typed",
  patch: "patch",
  tool: "called",
  message: "said",
  steering: "was told",
  check: "check",
};

const STANDINGS = {
  current: "No file has changed since they ran.",
  stale: "Files have changed since they started, so they may no longer hold.",
  discarded: "They ran in a worktree that was discarded, so they say nothing about the project.",
  unknown: "It is not known whether files have changed since they ran.",
};

const checksOf = ({ entries }: Round) => entries.filter(({ kind }) => kind === "check");

function changedIn(standing: ChecksStanding): string {
  const changed = standing.state === "stale" ? standing.changed : [];
  return changed.length > 0 ? `Changed: ${visible(listSome(changed, MOST_NAMED))}` : "";
}

/** Any command may be a check, so each says whether its result still holds. */
export function CommandStanding({ standing }: { standing: ChecksStanding }) {
  if (standing.state === "current") return <p class="muted">No file has changed since it ended.</p>;
  if (standing.state !== "stale")
    return <p class="muted">It is not known whether files have changed since it ended.</p>;
  return (
    <p class="verdict wait">
      <strong>Stale result.</strong> Files have changed since it started. {changedIn(standing)}
    </p>
  );
}

/** How the latest checks ended, and whether that still holds. */
export function Checks({ rounds, standing }: { rounds: Round[]; standing: ChecksStanding }) {
  const checks = rounds.map(checksOf).findLast(({ length }) => length > 0) ?? [];
  const passed = checks.filter(({ outcome }) => outcome === "exit 0").length;
  const tone = standing.state !== "current" ? "wait" : passed === checks.length ? "good" : "bad";
  return (
    <p class={`verdict ${tone}`}>
      <strong>
        {standing.state === "stale" ? "Stale checks" : "Checks"}: {passed} of {checks.length} passed.
      </strong>{" "}
      {STANDINGS[standing.state]} {changedIn(standing)}
    </p>
  );
}

/** Codex's answer, and all that led to it. */
export function Rounds({ job }: { job: JobDetail }) {
  // After a repair the job's answer repeats that of each round, and those stand in their rounds.
  const last = job.rounds.flatMap(({ entries }) => entries).findLast(({ kind }) => kind === "message");
  const closing = last && job.answer.endsWith(last.text) ? last : undefined;
  const lacksOutput = job.rounds.some(({ entries }) => entries.some((each) => each.kind === "command" && !each.output));
  return (
    <>
      {job.answer && (
        <Section title="What Codex says">
          <Text prose text={closing?.text ?? job.answer} />
        </Section>
      )}
      {job.rounds.map(({ title, entries }, round) => (
        <Section key={round} title={title}>
          <ol class="entries">
            {entries.map(
              (entry, index) =>
                entry !== closing && (
                  <li key={index}>
                    <EntryView job={job.id} {...entry} />
                  </li>
                ),
            )}
          </ol>
        </Section>
      ))}
      {lacksOutput && <p class="more">An earlier release ran this job, and did not keep the output of its commands.</p>}
    </>
  );
}

function EntryView({ job, kind, text, outcome, durationMs, output }: Entry & { job: string }) {
  const line = (
    <>
      <span class="muted">{KINDS[kind]}</span>
      {kind === "message" || kind === "steering" ? (
        <div>
          <Text prose text={text} />
        </div>
      ) : (
        <code>{visibleLines(text)}</code>
      )}
      <span class="marks">
        {durationMs !== undefined && <span class="muted">{took(durationMs)}</span>}
        {outcome && <Badge word={outcome} />}
      </span>
    </>
  );
  if (output === undefined) return <div class="entry">{line}</div>;
  return (
    <Disclosure title={line} kind="entry" open={outcome !== "exit 0" && outcome !== "refused"}>
      {typeof output === "string" ? (
        <Text text={output} />
      ) : (
        <Output job={job} entry={output} isRunning={outcome === "running"} />
      )}
    </Disclosure>
  );
}
