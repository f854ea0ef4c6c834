import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import { moveFile } from "../base/files.js";
import type { Home } from "../base/home.js";
import { digest } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { entryAt, isInside, pathFrom, upwards } from "../base/paths.js";
import { platform } from "../base/platform/index.js";
import { capture } from "../base/programs.js";
import { readSmallText } from "../base/text.js";
import { firstLine } from "../base/wording.js";
import { isEnvFile, isIgnoreFile } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { type GitFolders, gitFoldersOf } from "./git-link.js";
import { buildView, type RunGit } from "./git-view-build.js";

export interface GitView {
  /** The owner's `.git`, which the mounts cover. */
  dotGit: string;
  /** The git folder that commands use in its place. */
  folder: string;
  mounts: { source: string; target: string; writable: boolean }[];
  /** Why the view is empty, if it is. */
  problem?: string;
}

/** What a view was made from. Each stamp changes when one of its paths does. */
interface Current {
  rules: string;
  source: Stamp;
  view: Stamp;
  isHidden(path: string): boolean;
  problem?: string;
}

interface Stamp {
  paths: string[];
  value: string;
}

const WATCHED = ["HEAD", "index", "packed-refs", "config", "shallow", "MERGE_HEAD", "info/exclude", "reftable"];

/** The files by which git decides what to ignore and how to convert, which a subfolder inherits. */
const INHERITED = /(?:^|\/)\.git(?:ignore|attributes)$/;

/**
 * What commands see in place of each `.git`: the same commits and index, without private blobs, credentials or hooks.
 * A view is writable and disposable. Git never runs on it outside the sandbox: it is only ever replaced by a copy of
 * a template that no command can reach.
 */
export class GitViews {
  private readonly current = new Map<string, Current>();

  constructor(
    private readonly home: Home,
    private readonly locks: Locks,
    private readonly git: RunGit,
  ) {}

  /** Brings the project's views up to date. `covered` lists the paths that commands see as stand-ins or masked. */
  async prepare(project: Project, covered: readonly string[] = []): Promise<GitView[]> {
    const { root, files, sensitive } = project;
    const enclosing = upwards(root)
      .slice(0, project.origin ? 1 : undefined)
      .map((folder) => join(folder, ".git"))
      .find((path) => entryAt(path)?.isFile() || existsSync(join(path, "HEAD")));
    const places = new Set([
      ...(enclosing ? [enclosing] : []),
      ...sensitive.repositories.map((path) => join(root, path)),
    ]);
    const ignoreFiles = sensitive.protected.filter(isIgnoreFile);
    const patterns = [".", ...ignoreFiles.map(dirname)].map((folder) => files.patternsIn(folder));
    const rules = digest(JSON.stringify([patterns, sensitive.private, sensitive.aliases.private, covered]));
    const views: GitView[] = [];
    for (const dotGit of places) {
      const stats = entryAt(dotGit);
      if (!stats || stats.isSymbolicLink()) continue;
      const base = this.home.path("sandbox", "git", digest(`${root}\0${dotGit}`).slice(0, 16));
      if (!this.isCurrent(base, rules)) {
        await this.locks.withLock(`git-view-${basename(base)}`, () =>
          this.update(base, dotGit, project, covered, rules),
        );
      }
      const [folder, objects] = [join(base, "view"), join(base, "store", "objects")];
      const mounts = [
        { source: objects, target: objects, writable: false },
        { source: folder, target: stats.isFile() ? folder : dotGit, writable: true },
        ...(stats.isFile() ? [{ source: join(base, "link"), target: dotGit, writable: false }] : []),
      ];
      views.push({ dotGit, folder, mounts, problem: this.current.get(base)?.problem });
    }
    return views;
  }

  private isCurrent(base: string, rules: string): boolean {
    const known = this.current.get(base);
    return known?.rules === rules && isUnchanged(known.source) && isUnchanged(known.view);
  }

  private async update(base: string, dotGit: string, project: Project, covered: readonly string[], rules: string) {
    if (this.isCurrent(base, rules)) return;
    const [view, template] = [join(base, "view"), join(base, "template")];
    if (!existsSync(join(base, "link"))) {
      await this.prune();
      for (const folder of [view, join(base, "store", "objects")]) mkdirSync(folder, { recursive: true });
      writeFileSync(join(base, "source"), dotGit);
      writeFileSync(join(base, "link"), `gitdir: ${view}\n`);
    }
    const scratch = mkdtempSync(join(base, "scratch-"));
    try {
      let known = this.current.get(base);
      if (known?.rules !== rules || !isUnchanged(known.source)) {
        const folders = gitFoldersOf(dotGit);
        const source = stamp(folders ? watchedIn(folders) : [dotGit]);
        const top = dirname(dotGit);
        const draft = join(scratch, "draft");
        const isHidden = known?.rules === rules ? known.isHidden : hiddenPaths(project, top, covered);
        let problem: string | undefined;
        try {
          if (!folders) throw new Error("it borrows from a repository that does not name it");
          const headOnly = Boolean(project.origin) && top === project.root;
          await buildView(this.git, {
            top,
            root: project.root,
            folders,
            base,
            draft,
            isHidden,
            headOnly,
            isSameRules: known?.rules === rules,
          });
        } catch (error) {
          problem = `Commands cannot use git in ${top}: ${firstLine(asTrestleError(error).message, 200)}`;
        }
        if (existsSync(template)) moveFile(template, join(scratch, "template"));
        if (problem) mkdirSync(template);
        else moveFile(draft, template);
        // After a failure the rules are judged afresh, and the next command tries again.
        known = { rules: problem ? "" : rules, source, view: source, isHidden, problem };
      }
      replaceContents(view, template, scratch);
      this.current.set(base, {
        ...known,
        view: stamp([view, ...watchedIn({ own: template, common: template }, view)]),
      });
    } finally {
      await remove(scratch);
    }
  }

  /** Removes the views of repositories that are gone, such as discarded worktrees. */
  private async prune(): Promise<void> {
    const all = this.home.path("sandbox", "git");
    for (const name of existsSync(all) ? readdirSync(all) : []) {
      const source = readSmallText(join(all, name, "source"));
      if (source && !existsSync(source)) await remove(join(all, name));
    }
  }
}

/** Whether a path of the repository at `top` is one whose content commands may not have. */
function hiddenPaths(
  { root, files, sensitive }: Project,
  top: string,
  covered: readonly string[],
): (path: string) => boolean {
  const coveredPaths = new Set(covered);
  const judge = (path: string) => {
    const absolute = join(top, path);
    if (!isInside(absolute, root)) return !(INHERITED.test(path) && isInside(root, dirname(absolute)));
    const relative = pathFrom(root, absolute);
    // Only a fixture's present content has been judged, and an earlier version may have had secrets.
    const isFixture = sensitive.aliases.public?.has(relative) && isEnvFile(relative);
    return isFixture || coveredPaths.has(relative) || files.isPrivate(relative);
  };
  // Every path in the index is asked about again after each commit.
  const answers = new Map<string, boolean>();
  return (path) => answers.get(path) ?? answers.set(path, judge(path)).get(path) === true;
}

/** Git writes by renaming, so a folder's time shows a change of any ref in it. `as` names a copy to watch instead. */
function watchedIn({ own, common }: GitFolders, as?: string): string[] {
  const foldersUnder = (folder: string): string[] => [
    folder,
    ...(entryAt(folder)?.isDirectory() ? readdirSync(folder, { withFileTypes: true }) : [])
      .filter((entry) => entry.isDirectory())
      .flatMap((entry) => foldersUnder(join(folder, entry.name))),
  ];
  const paths = [...new Set([own, common])].flatMap((folder) => WATCHED.map((name) => join(folder, name)));
  return [...paths, ...foldersUnder(join(common, "refs"))].map((path) => (as ? as + path.slice(own.length) : path));
}

function stamp(paths: string[]): Stamp {
  const describe = (path: string) => {
    try {
      const stats = entryAt(path);
      return `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
    } catch {
      return "unreadable";
    }
  };
  return { paths, value: paths.map(describe).join() };
}

function isUnchanged({ paths, value }: Stamp): boolean {
  return stamp(paths).value === value;
}

/** Only renames touch the view, and only at its top, so no link that a command has left there is followed. */
function replaceContents(view: string, template: string, scratch: string): void {
  const [fresh, old] = [join(scratch, "fresh"), join(scratch, "old")];
  cpSync(template, fresh, { recursive: true, preserveTimestamps: true });
  mkdirSync(old);
  const names = readdirSync(fresh);
  for (const name of new Set([...readdirSync(view), ...names])) {
    if (entryAt(join(view, name))) moveFile(join(view, name), join(old, name));
    if (names.includes(name)) moveFile(join(fresh, name), join(view, name));
  }
}

/** Unlike Node's own removal, `rm` cannot be led elsewhere by a running command that swaps a folder for a link. */
async function remove(folder: string): Promise<void> {
  if (platform.sandbox === "windows") return rm(folder, { recursive: true, force: true, maxRetries: 5 });
  await capture("rm", ["-rf", "--", folder], { env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin" } });
}
