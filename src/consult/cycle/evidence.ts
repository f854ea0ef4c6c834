// What the records show of the project as it is now, and so whether a task is done.

import { clip, commandLine } from "../../base/wording.js";
import type { Diff } from "../../git/diff.js";
import { listPaths } from "../../git/git.js";
import type { Checkpoints } from "../../history/checkpoints.js";
import type { Project } from "../../policy/project.js";
import type { Check, Cycle } from "./cycle.js";
import type { Execution, Executions } from "./executions.js";
import { sanitize } from "./sanitize.js";
import { gitTreeOf, hasSameStamp, isSameTree, nameTree } from "./tree.js";

const WORDS = {
  passed: "passed",
  failed: "failed",
  disturbed: "passed, but files changed while it ran",
  stale: "has not run since the files changed",
  unrun: "has not been run by Trestle",
};

export interface Standing {
  check: Check;
  name: string;
  status: keyof typeof WORDS;
  /** Its latest run by Trestle. */
  record?: Execution;
}

/** A command as records and messages name it. Two that have the same name are the same check. */
export function nameOf({ argv, cwd }: Check, project: Project): string {
  const line = argv.length === 1 ? (argv[0] ?? "") : commandLine(argv);
  const flagged = line.replace(/(--[\w-]{0,30}(?:token|secret|password|key)) (?!-)/gi, "$1=");
  return clip(sanitize(flagged, project).text.replace(/\s+/g, " "), 500) + (cwd && cwd !== "." ? ` (in ${cwd})` : "");
}

export function describeStanding({ name, status, record }: Standing): string {
  return `${name}: ${WORDS[status]}${status === "failed" ? ` (${record?.outcome})` : ""}`;
}

export class Evidence {
  constructor(
    private readonly executions: Executions,
    private readonly checkpoints: Checkpoints,
  ) {}

  async tree(project: Project): Promise<string> {
    const snapshot = await this.checkpoints.snapshot(project);
    return nameTree(project.root, snapshot.tree, [...snapshot.private, ...snapshot.unsaved]);
  }

  /** How each check stands on `tree`. A self-reported run never counts. */
  standings(project: Project, cycle: Cycle, tree: string | undefined, checks = cycle.checks): Standing[] {
    const records = this.executions.of(cycle.id).filter(({ source }) => source === "trestle");
    return checks.map((check) => {
      const name = nameOf(check, project);
      const record = records.findLast(({ command, checks = [command] }) => checks.includes(name));
      if (!record) return { check, name, status: "unrun" };
      const status = !record.passed ? "failed" : record.disturbedBy?.length ? "disturbed" : "passed";
      return { check, name, record, status: isSameTree(record.tree, tree) ? status : "stale" };
    });
  }

  /** All that stands between a cycle and DONE, apart from the reviewer's word. */
  async obstacles(project: Project, cycle: Cycle): Promise<string[]> {
    const tree = await this.tree(project);
    const changed = cycle.reviewed && (await this.changedSince(project, cycle.reviewed, tree));
    if (changed) return [`The project has changed since the review was asked for${changed}`];
    const diff = await this.diffSince(project, cycle.start);
    const records = this.executions.of(cycle.id).filter((record) => isSameTree(record.tree, tree));
    const admitted = records.filter(
      ({ source, passed, command }, index) =>
        source === "told" &&
        passed === false &&
        !records.slice(index).some((later) => later.passed && (later.checks ?? [later.command]).includes(command)),
    );
    return [
      ...(diff?.files.length === 0 ? ["No file has changed since the cycle began."] : []),
      ...(cycle.checks.length === 0 ? ["The plan names no command as a check, and Trestle has run none."] : []),
      ...this.standings(project, cycle, tree).flatMap((each) =>
        each.status === "passed" ? [] : `${describeStanding(each)}.`,
      ),
      ...admitted.map(({ id, command = "a test" }) => `The agent has reported in ${id} that ${command} fails.`),
    ];
  }

  /** Nothing, if the cycle has outlived that checkpoint. */
  async diffSince(project: Project, checkpoint: string, context = 0): Promise<Diff | undefined> {
    const moment = this.checkpoints.list(project.root).find(({ id }) => id === checkpoint);
    return moment && this.checkpoints.diffSince(project, moment, context);
  }

  /** The end of a sentence that names the files, if the trees differ. */
  async changedSince(project: Project, then: string, now: string): Promise<string | undefined> {
    if (isSameTree(then, now)) return undefined;
    const paths = await this.pathsBetween(project, then, now);
    return paths.length > 0 ? `: ${listPaths(paths, 10)}.` : ".";
  }

  /** No checkpoint refers to these trees, so git may have pruned one. Then no file can be named. */
  async pathsBetween(project: Project, then: string, now: string): Promise<string[]> {
    const diff = await this.checkpoints.diff(project, gitTreeOf(then), gitTreeOf(now), 0).catch(() => undefined);
    const paths = diff?.files.map(({ path }) => path) ?? [];
    return hasSameStamp(then, now) ? paths : [...paths, "a private or very large file"];
  }
}
