// Conflicts between a worktree and its project are resolved in the worktree. Nothing here writes to the project.

import { isUtf8 } from "node:buffer";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { count } from "../base/wording.js";
import type { Shadows } from "../history/shadows.js";
import type { Snapshots } from "../history/snapshots.js";
import { saveFiles } from "../history/state.js";
import { type Change, idOf, permissionsOf, treeEntry, type Version, versionOf } from "../history/version.js";
import type { Work, WorktreeConflict, Worktrees } from "../history/worktrees.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { bytesIn, countSeparators, hasMarker, hunkPattern, mergeWithMarkers, type Side } from "./conflict-markers.js";
import type { FileChange } from "./file-change.js";
import { type Journal, stampOf } from "./journal.js";
import { fileChanges, isFree } from "./merge.js";
import { mergeVersions } from "./three-way.js";

export interface Resolution {
  path: string;
  keep?: Side;
  /** What takes the place of each conflict, in order. */
  hunks?: string[];
}

type Versions = Map<string, Version | undefined>;

const isSame = (a?: Version, b?: Version) => (a && treeEntry(a)) === (b && treeEntry(b));

export class WorktreeConflicts {
  private readonly recorded: Map<string, WorktreeConflict>;
  private readonly shadow;

  constructor(
    private readonly services: { shadows: Shadows; snapshots: Snapshots; worktrees: Worktrees; journal: Journal },
    private readonly project: Project,
    private readonly copy: Project,
    private readonly work: Work,
  ) {
    this.recorded = new Map(services.worktrees.conflicts(copy).map((conflict) => [conflict.path, conflict]));
    this.shadow = services.shadows.of(project);
  }

  /**
   * The work that was shown. A conflict that nobody has touched counts as the change that it was before, so it applies
   * cleanly once the project takes its own change back.
   */
  get changes(): Change[] {
    return this.work.shown.map((change) => {
      const open = this.untouched(change);
      return open ? { path: change.path, before: open.base, after: open.marked ? open.work : change.after } : change;
    });
  }

  has(path: string): boolean {
    return this.recorded.has(path);
  }

  /** The files to which these changes would add a marker. */
  leftMarked(changes: readonly FileChange[]): string[] {
    const adds = ({ path, before, after }: FileChange) => {
      const own = this.recorded.get(path.relative)?.separators;
      const hasSeparator = own !== undefined && countSeparators(after?.bytes) > own + countSeparators(before?.bytes);
      return hasSeparator || hasMarker(this.copy, after?.bytes);
    };
    return changes.filter(adds).map(({ path }) => path.relative);
  }

  /**
   * Merges all that the project has changed into the worktree, with markers where the two conflict, so that a check can
   * run on the whole result. It leaves the paths in `skipped`, and any that has changed since its diff was shown.
   */
  async mergeProject(skipped: ReadonlySet<string>): Promise<void> {
    const { project, copy, shadow, recorded } = this;
    const own = new Map(this.changes.map((change) => [change.path, change]));
    const incoming = (await this.services.worktrees.incoming(project, copy)).filter(({ path }) => !own.has(path));
    const shown: Versions = new Map([
      ...incoming.map(({ path, before }) => [path, before] as const),
      ...this.work.shown.map(({ path, after }) => [path, after] as const),
    ]);
    const stamps = new Map([...shown.keys()].map((path) => [path, stampOf(join(copy.root, path))]));
    const inCopy = await saveFiles(shadow, copy.root, shown.keys());
    const inProject = await saveFiles(shadow, project.root, own.keys());
    const isAsShown = (path: string) => !skipped.has(path) && isSame(inCopy.get(path), shown.get(path));
    const deleted = new Set(incoming.filter(({ path, after }) => !after && isAsShown(path)).map(({ path }) => path));
    const [base, merged]: [Versions, Versions] = [new Map(), new Map()];

    for (const { path, after } of incoming) {
      if (!isAsShown(path) || !isFree(copy, path, after, deleted)) continue;
      base.set(path, after);
      merged.set(path, after);
    }
    for (const { path, before, after } of own.values()) {
      const present = inProject.get(path);
      const isUnchanged = isSame(present, before) && after === shown.get(path) && !recorded.has(path);
      if (isUnchanged || !isAsShown(path) || !isFree(copy, path, present, deleted)) continue;
      base.set(path, present);
      const result = await mergeVersions(shadow, before, present, after);
      const conflict = { path, base: before, project: present, work: after };
      const marked = "cause" in result ? await mergeWithMarkers(shadow, copy, conflict) : undefined;
      if ("cause" in result)
        recorded.set(path, { ...conflict, marked: marked?.version, separators: marked?.separators });
      else if (this.untouched({ path, after: shown.get(path) })) recorded.delete(path);
      merged.set(path, "cause" in result ? (marked?.version ?? after) : result.version);
    }
    const rewritten = new Map([...merged].filter(([path, version]) => !isSame(version, inCopy.get(path))));
    await this.write(await fileChanges(shadow, copy, rewritten, stamps), base, merged);
  }

  /** Resolves all of these conflicts or none. The caller has spelled the result out, so it counts as shown. */
  async resolve(resolutions: readonly Resolution[]): Promise<void> {
    const { copy, shadow } = this;
    const stamps = new Map(resolutions.map(({ path }) => [path, this.stampOfConflict(path)]));
    const inCopy = await saveFiles(shadow, copy.root, stamps.keys());
    const resolved: Versions = new Map();
    for (const { path, keep, hunks } of resolutions) {
      const change = this.work.shown.find((each) => each.path === path);
      if (!change || !isSame(inCopy.get(path), change.after)) {
        const cause = `${path} is resolved already, or has changed since it was shown.`;
        throw new TrestleError("stale_edit", cause, "See the worktree's diff.");
      }
      const open = this.untouched(change);
      if (resolved.has(path) || Boolean(keep) === Boolean(hunks))
        throw new TrestleError("invalid_arguments", `${path} needs one of keep and hunks, once.`, "Correct the call.");
      if (hunks) resolved.set(path, await this.withHunks(change, hunks));
      else if (keep && open) resolved.set(path, await this.keeping(open, keep, change));
      else throw new TrestleError("stale_edit", `${path} has been edited since its conflict.`, "Give hunks for it.");
      if (open) this.recorded.set(path, { ...open, isResolved: true });
    }
    await this.write(await fileChanges(shadow, copy, resolved, stamps), new Map(), resolved);
  }

  /** The conflicts that nobody has resolved or begun to. */
  get open(): WorktreeConflict[] {
    return this.work.shown.flatMap((change) => this.untouched(change) ?? []);
  }

  private untouched({ path, after }: Change): WorktreeConflict | undefined {
    const conflict = this.recorded.get(path);
    if (!conflict?.marked) return conflict?.isResolved ? undefined : conflict;
    return after && idOf(after) === idOf(conflict.marked) ? conflict : undefined;
  }

  private stampOfConflict(path: string) {
    if (this.recorded.has(path)) return stampOf(join(this.copy.root, path));
    throw new TrestleError("not_found", `${path} has no conflict to resolve.`, "Action apply lists the conflicts.");
  }

  private async keeping(conflict: WorktreeConflict, side: Side, { after }: Change): Promise<Version | undefined> {
    const { marked, project, work } = conflict;
    if (marked && project && work) return (await mergeWithMarkers(this.shadow, this.copy, conflict, side))?.version;
    return side === "project" ? project : marked ? work : after;
  }

  private async withHunks({ path, after }: Change, hunks: readonly string[]): Promise<Version> {
    const bytes = bytesIn(this.copy, path) ?? Buffer.alloc(0);
    const found = bytes.toString("latin1").match(hunkPattern(this.copy))?.length ?? 0;
    if (!after || found === 0 || found !== hunks.length) {
      const cause = `${path} has ${count(found, "marked conflict")}, and hunks has ${count(hunks.length, "text")}.`;
      throw new TrestleError("invalid_arguments", cause, "Give one text for each, in order, or use keep.");
    }
    const instead = "Use keep, or have Codex resolve it.";
    if (hunks.some((text) => text.includes(MASK)))
      throw new TrestleError("masked_text", `A text for ${path} contains ${MASK}, in the place of a secret.`, instead);
    if (!isUtf8(bytes) && hunks.some((text) => /\P{ASCII}/u.test(text)))
      throw new TrestleError("unsupported_file", `${path} is not UTF-8, so only ASCII can be added.`, instead);
    const texts = hunks.values();
    const content = bytes.toString("latin1").replace(hunkPattern(this.copy), (hunk) => {
      const whole = (texts.next().value ?? "").replace(/[^\n]$/, "$&\n");
      return Buffer.from(whole.replace(/\r?\n/g, hunk.endsWith("\r\n") ? "\r\n" : "\n")).toString("latin1");
    });
    return versionOf(await this.shadow.writeBlob(Buffer.from(content, "latin1")), permissionsOf(after));
  }

  private write(changes: readonly FileChange[], base: Versions, shown: Versions): Promise<void> {
    const writes = changes.map(({ path, stamp, after }) => ({
      ...{ path: path.absolute, expected: stamp, mode: after?.mode, isAnotherFile: true },
      content: after?.link ? { linkTo: after.bytes } : after?.bytes,
    }));
    const { worktrees, journal } = this.services;
    const write = writes.length > 0 ? () => journal.write(this.copy.root, writes) : undefined;
    return worktrees.update(this.copy, { base, shown, conflicts: [...this.recorded.values()] }, write);
  }
}
