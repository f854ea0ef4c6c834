import { useContext, useState } from "preact/hooks";
import { visible, visibleLines } from "../../../base/visible.js";
import { count } from "../../../base/wording.js";
import type { TimelineRow } from "../../contract.js";
import { LiveContext } from "../live.js";
import { Badge, Disclosure, ProjectName, ProjectPath, took } from "../parts.js";
import { Checkpoint, Step } from "../undo.js";
import { WorktreeBadge } from "./job-changes.js";

/** Not the red or the amber of the series, which would read as a failure or a warning. */
const COLOURS = [0, 1, 3];
const CLOCK = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { weekday: "short", day: "numeric", month: "short", year: "numeric" });

const MCP_CHANNELS = ["stdio", "http", "gateway"];
const EVENT_AUTHORS: Record<string, string> = { outside: "Someone else", codex: "Codex" };

/** A client's name is its own claim, and so is quoted. */
function callerOf({ channel, client, session }: TimelineRow): string {
  if (client) return `“${visible(client)}”`;
  if (session === "owner" || channel === "console") return "You";
  if (session?.startsWith("cli-") || channel === "cli") return "Terminal";
  return session ? "Chat" : channel ? "Agent" : "Trestle";
}

function who(row: TimelineRow): string {
  const { kind, channel, tool } = row;
  if (kind === "decision" && channel !== "chat" && !MCP_CHANNELS.includes(channel)) return "You";
  return (kind === "event" && EVENT_AUTHORS[tool]) || callerOf(row);
}

export function startsGroup(row: TimelineRow, above?: TimelineRow): boolean {
  return row.group !== above?.group || row.project !== above.project || DAY.format(row.time) !== DAY.format(above.time);
}

function titleOf(row: TimelineRow): string {
  const { group, session, jobId } = row;
  if (group === "owner") return "You";
  if (session) return session.startsWith("cli-") ? "Terminal" : `Conversation ${session.slice(0, 4)}`;
  return jobId ? `Job ${jobId.replace("job_", "")}` : callerOf(row);
}

function colourOf({ group }: TimelineRow) {
  const sum = [...group].reduce((total, character) => total + character.charCodeAt(0), 0);
  return { "--colour": group === "owner" ? "var(--muted)" : `var(--series-${COLOURS[sum % COLOURS.length]})` };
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
        <time dateTime={new Date(time).toISOString()}>{CLOCK.format(time)}</time>
        <span class="who">{who(row)}</span>
        <span class="tool">{visible(tool)}</span>
        <span class="subject">{visibleLines(subject ?? "")}</span>
        <span class="marks">
          {checkpointId && (made || tool === "checkpoint") && <code class="id">{checkpointId}</code>}
          {files > 0 && <span class="badge busy">{count(files, "file")}</span>}
          {worktree && <WorktreeBadge state={worktree} />}
          <Outcome {...row} />
        </span>
        {cause && (
          <span class="cause">
            {row.outcome === "approval_required" && "Why: "}
            {visibleLines(cause)}
          </span>
        )}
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
function Outcome({ kind, outcome, approvalId }: TimelineRow) {
  const waits = useWaits(approvalId);
  if (outcome === "ok") return <span class="badge fine">ok</span>;
  if (outcome === "approval_required")
    return <span class={waits ? "badge wait" : "badge"}>{waits ? "waits for you" : "asked you"}</span>;
  if (outcome === "always") return <span class="badge good">always allowed</span>;
  const isAnswer = ["approved", "denied"].includes(outcome);
  return <Badge word={outcome} tone={kind === "decision" && !isAnswer ? "plain" : undefined} />;
}

function useWaits(approvalId: string | null): boolean {
  return useContext(LiveContext).overview.approvals.some(({ id }) => id === approvalId);
}

function Details({ row, sought }: { row: TimelineRow; sought?: string }) {
  const { channel, durationMs, project, made, jobId, checkpointId, approvalId, steps } = row;
  const waits = useWaits(approvalId);
  return (
    <div class="stack">
      <p class="about">
        {project && (
          <span>
            <ProjectPath path={project} />
          </span>
        )}
        {channel && <span>by {channel}</span>}
        {durationMs > 0 && <span>took {took(durationMs)}</span>}
        {steps.map(({ id }) => (
          <code key={id}>{id}</code>
        ))}
        {approvalId && (waits ? <a href={`#approvals/${approvalId}`}>Answer it</a> : <code>{approvalId}</code>)}
        {jobId && <a href={`#jobs/${jobId}`}>Open {jobId}</a>}
      </p>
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
