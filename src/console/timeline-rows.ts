import type { Store } from "../base/store.js";
import type { TimelineFilter, TimelineRow } from "./contract.js";

type StoredRow = Omit<TimelineRow, "steps" | "worktree">;

/** Enough for a whole error message that is pasted. */
const MOST_WORDS = 60;

/** An answer to a request stands with whoever asked. */
const GROUP = `coalesce(session, jobId,
  iif(kind = 'decision' AND approvalId IS NULL, 'owner', 'client ' || coalesce(client, channel)))`;
/** These decisions are made by a call, which has a row of its own, or are the opening of this page. */
const IS_REPEATED = `kind = 'decision' AND (tool IN ('worktree_finish', 'console_link') OR channel IN ('stdio', 'http', 'gateway') AND tool != 'pair')`;
/** The id under which the record has a step. */
const MADE_BY_STEPS =
  "SELECT made.value FROM steps, json_each(json_array(steps.id, iif(kind = 'outside', NULL, jobId))) made";

const SHOWN: Record<TimelineFilter["show"], string> = {
  all: "1",
  changes: `made IN (${MADE_BY_STEPS} WHERE endedAt)`,
  jobs: "jobStatus IS NOT NULL",
  failures: `(jobStatus IN ('failed', 'timed_out', 'interrupted')
    OR iif(kind = 'decision', outcome = 'denied', outcome NOT IN ('ok', 'approval_required')))`,
  decisions: "(kind = 'decision' OR outcome = 'approval_required')",
  checkpoints: "checkpointId IS NOT NULL AND (made IS NOT NULL OR tool = 'checkpoint')",
};

const SEARCHED = [
  "subject",
  "cause",
  "tool",
  "client",
  "outcome",
  "jobStatus",
  "made",
  "jobId",
  "checkpointId",
  "approvalId",
];

/** Reads the audit record as the owner's timeline. */
export class TimelineRows {
  constructor(private readonly store: Store) {}

  size(filter: TimelineFilter): { total: number; latest: number } {
    const { sql, values } = conditionOf(filter);
    const select = `SELECT count(*) AS total, coalesce(max(seq), 0) AS latest FROM audit WHERE ${sql}`;
    return this.store.get(select, ...values) ?? { total: 0, latest: 0 };
  }

  /** A row that started a job has the job's state as its outcome. When an interrupted job ended is not known. */
  page(filter: TimelineFilter, latest: number, offset: number, limit: number): StoredRow[] {
    const { sql, values } = conditionOf(filter);
    const select = `SELECT seq, time, kind, channel, client, session, ${GROUP} AS "group", tool, project, subject, cause,
        coalesce(jobStatus, outcome) AS outcome, made, jobId, checkpointId, approvalId,
        coalesce((SELECT iif(status = 'interrupted', 0, endedAt - createdAt) FROM jobs WHERE id = made), durationMs) AS durationMs
      FROM audit WHERE ${sql} AND seq <= ? ORDER BY seq DESC LIMIT ? OFFSET ?`;
    return this.store.all(select, ...values, latest, limit, offset);
  }
}

function conditionOf({ project, show, group, search = "" }: TimelineFilter): { sql: string; values: string[] } {
  const values: string[] = [];
  const bind = (value: string) => `?${values.push(value)}`;
  const words = search.normalize().split(/\s+/).filter(Boolean).slice(0, MOST_WORDS);
  const conditions = [
    `NOT (${IS_REPEATED})`,
    SHOWN[show],
    project && `project = ${bind(project)}`,
    group && `${GROUP} = ${bind(group)}`,
    ...words.map((word) => {
      const matches = matcherFor(word, bind);
      const files = `SELECT 1 FROM changes, json_each(files) file WHERE step = steps.seq AND file.value ->> 'path' ${matches}`;
      const steps = `${MADE_BY_STEPS} WHERE steps.id ${matches} OR EXISTS (${files})`;
      return `(${SEARCHED.map((column) => `${column} ${matches}`).join(" OR ")} OR made IS NOT NULL AND made IN (${steps}))`;
    }),
  ];
  return { sql: conditions.filter(Boolean).join(" AND "), values };
}

/** It takes the word literally, in either case. LIKE is faster, but knows the case of ASCII letters only. */
function matcherFor(word: string, bind: (value: string) => string): string {
  if (/^[!-~]+$/.test(word)) return `LIKE ${bind(`%${word.replace(/[%_\\]/g, "\\$&")}%`)} ESCAPE '\\'`;
  const pattern = word.replace(
    /[\p{L}*?[]/gu,
    (each) =>
      `[${each}${[each.toLowerCase(), each.toUpperCase()].filter(({ length }) => length === each.length).join("")}]`,
  );
  return `GLOB ${bind(`*${pattern}*`)}`;
}
