import { useContext, useState } from "preact/hooks";
import { visible } from "../../../base/visible.js";
import { count } from "../../../base/wording.js";
import type { TimelineRow } from "../../contract.js";
import { LiveContext } from "../live.js";
import { Badge, Disclosure, Facts, ProjectName, ProjectPath, took, When } from "../parts.js";
import { Checkpoint, Step } from "../undo.js";
import { WorktreeBadge } from "./job-changes.js";

const COLOURS = 5;
const CLOCK = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short", year: "numeric" });

/** For a client that has not given its name. A name is its own claim, and so is quoted. Any other channel is one of the owner's. */
const CALLERS: Record<string, string> = {
  stdio: "Agent",
  http: "Client",
  gateway: "Client",
  chat: "Chat",
  cli: "Terminal",
};

function who({ kind, channel, client, tool, session }: TimelineRow): string {
  if (kind === "event")
    return { outside: "Someone else", codex: "Codex" }[tool] ?? (session === "owner" ? "You" : "Trestle");
  if (kind === "decision" && channel === "cli") return "You";
  return client ? `“${visible(client)}”` : (CALLERS[channel] ?? "You");
}

export function startsGroup(row: TimelineRow, above?: TimelineRow): boolean {
  return row.group !== above?.group || row.project !== above.project || DAY.format(row.time) !== DAY.format(above.time);
}

function titleOf(row: TimelineRow): string {
  const { group, session, jobId } = row;
  if (group === "owner") return "You";
  if (session) return session.startsWith("cli-") ? "Terminal" : `Conversation ${session.slice(0, 4)}`;
  return jobId ? `Job ${jobId.replace("job_", "")}` : who(row);
}

function colourOf({ group }: TimelineRow) {
  const sum = [...group].reduce((total, character) => total + character.charCodeAt(0), 0);
  return { "--colour": group === "owner" ? "var(--muted)" : `var(--series-${sum % COLOURS})` };
}

export function Heading({ row, only }: { row: TimelineRow; only?(): void }) {
  const day = DAY.format(row.time);
  return (
    <div class="group" style={colourOf(row)}>
      <h2>{titleOf(row)}</h2>
      {row.project && <ProjectName path={row.project} />}
      <span>{day === DAY.format(Date.now()) ? "Today" : day}</span>
      {only && (
        <button type="button" class="link" aria-label={`Only this: ${titleOf(row)}`} onClick={only}>
          Only this
        </button>
      )}
    </div>
  );
}

/** It starts open if `sought` is the id of its step or checkpoint. */
export function Row({ row, sought }: { row: TimelineRow; sought?: string }) {
  const { time, tool, subject, cause, made, checkpointId, steps, worktree } = row;
  const isSought = made !== null && [made, checkpointId, ...steps.map(({ id }) => id)].includes(sought ?? "");
  const [isOpen, setOpen] = useState(isSought);
  const files = steps.reduce((sum, step) => sum + step.files, 0);
  return (
    <details
      class="row"
      style={colourOf(row)}
      open={isOpen}
      onToggle={({ currentTarget }) => setOpen(currentTarget.open)}
    >
      {/* biome-ignore lint/a11y/noStaticElementInteractions: a summary takes the focus by itself */}
      <summary onKeyDown={moveFocus}>
        <time>{CLOCK.format(time)}</time>
        <span class="who">{who(row)}</span>
        <span class="tool">{visible(tool)}</span>
        <span class="subject">{visible(subject ?? "")}</span>
        <span class="marks">
          {checkpointId && (made || tool === "checkpoint") && <code class="id">{checkpointId}</code>}
          {files > 0 && <span class="badge busy">{count(files, "file")}</span>}
          {worktree && <WorktreeBadge state={worktree} />}
          <Outcome {...row} />
        </span>
        {cause && <span class="cause">{visible(cause)}</span>}
      </summary>
      {isOpen && <Details row={row} sought={sought} />}
    </details>
  );
}

/** The arrow keys go from row to row. */
function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const rows = [...document.querySelectorAll<HTMLElement>(".row > summary")];
  rows[rows.indexOf(event.currentTarget) + step]?.focus();
}

/** What went well is the rule, so it stays quiet. */
function Outcome({ kind, outcome }: TimelineRow) {
  if (outcome === "ok") return <span class="badge fine">ok</span>;
  if (outcome === "approval_required") return <span class="badge wait">asked you</span>;
  const isAnswer = ["approved", "always", "denied"].includes(outcome);
  return <Badge word={outcome} tone={kind === "decision" && !isAnswer ? "plain" : undefined} />;
}

function Details({ row, sought }: { row: TimelineRow; sought?: string }) {
  const { time, channel, durationMs, project, made, jobId, checkpointId, approvalId, steps } = row;
  const waits = useContext(LiveContext).overview.approvals.some(({ id }) => id === approvalId);
  return (
    <div class="stack">
      <Facts
        facts={{
          When: (
            <>
              <When time={time} />
              {durationMs > 0 && `, took ${took(durationMs)}`}
              {channel && `, by ${channel}`}
            </>
          ),
          Project: project && <ProjectPath path={project} />,
          Job: jobId && <a href={`#jobs/${jobId}`}>{jobId}</a>,
          Step: steps.map(({ id }) => id).join(", "),
          Approval: approvalId && (waits ? <a href={`#approvals/${approvalId}`}>Answer {approvalId}</a> : approvalId),
        }}
      />
      {project && steps.map(({ id }) => <Step key={id} project={project} id={id} />)}
      {made?.startsWith("step_") && steps.length === 0 && <p class="muted">The history no longer keeps its changes.</p>}
      {project && checkpointId && (
        <Disclosure
          title={`Checkpoint ${checkpointId}`}
          open={checkpointId === sought || !made || made === checkpointId}
        >
          <Checkpoint project={project} id={checkpointId} />
        </Disclosure>
      )}
    </div>
  );
}
