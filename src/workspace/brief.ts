import { type Body, callTo, list, sections, text } from "../base/body.js";
import { isInside, upwards } from "../base/paths.js";
import { count, lines, listSome, paragraphs } from "../base/wording.js";
import { shownPath } from "../git/git.js";
import { readLog } from "../git/log.js";
import type { Repositories, Repository } from "../git/repositories.js";
import { readStatus, type Status } from "../git/status.js";
import { excerpt } from "../policy/excerpt.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { instructionsFor, isNestedInstructions, isSkill, opening } from "./instructions.js";
import { readPlans } from "./plans.js";
import type { Ripgrep } from "./ripgrep.js";
import { languagesOf, packageManagers, packagesIn, scriptsOf } from "./stack.js";
import { openTasks } from "./tasks.js";
import { fileEntries, isHidden, treeEntries, treePieces } from "./tree.js";

/** The time limit of the file listing and of each git call. They run in parallel, and the brief says which one was too slow. */
const TIMEOUT_MS = 3000;
const MAP_BYTES = 2200;
const MAP_DEPTH = 4;
const NO_GIT_ANSWER = "it failed or was slow; try git_status.";

/** What a model needs to start work. */
export async function projectBrief(project: Project, ripgrep: Ripgrep, repositories: Repositories): Promise<Body> {
  const repository = await repositories.around(project).catch(() => null);
  const [listing, git] = await Promise.all([
    ripgrep.files(project, project.files.resolve("."), TIMEOUT_MS),
    repository === null ? `Git: ${NO_GIT_ANSWER}` : gitState(project, repository),
  ]);
  const paths = listing.paths.filter((path) => !project.files.isPrivate(path));
  const nested = repositories.nested(project);
  const withinRepository = upwards(project.root).filter((folder) => isInside(folder, repository?.top ?? project.root));
  const languages = languagesOf(paths);
  const scripts = scriptsOf(project);
  const listed = (title: string, items: string[], most: number) => items.length && `${title}: ${listSome(items, most)}`;
  const facts = paragraphs(
    lines(
      `Project ${project.root}: ${listing.complete ? "" : "over "}${count(paths.length, "file")}${languages && ` (${languages})`}`,
      listed("Package manager", packageManagers(project, withinRepository), 10),
      git,
      listed("Repositories inside, for the repo argument", nested, 100),
      listed(
        "Packages inside",
        packagesIn(paths).filter((folder) => !nested.includes(folder)),
        12,
      ),
      listed("Instructions to read before working in their folder", paths.filter(isNestedInstructions), 20),
      listed("Skills", paths.filter(isSkill), 20),
    ),
    scripts.length && lines("## Scripts", ...scripts),
  );
  return sections(
    text({ text: facts, next: () => "See list_tree." }),
    paths.length && [
      "## Map (with the number of files below each folder)",
      list({ items: map(project, paths), separator: "", maxBytes: MAP_BYTES, next: () => "See list_tree." }),
    ],
    ...instructionsFor(project).map(({ file, text }) => [`## ${file}`, opening(file, text)]),
    ...readPlans(project).map(({ file, text }) => {
      const open = file === "TASKS.md" ? openTasks(text) : [];
      return open.length > 0
        ? ["## Open tasks", list({ items: open, unit: "task", next: () => callTo("plan_read", { file }) })]
        : [`## ${file}`, opening(`${PLAN_FOLDER}/${file}`, text)];
    }),
  );
}

async function gitState(project: Project, repository: Repository | undefined): Promise<string> {
  if (!repository) return "Git: not a repository; checkpoints and rollback work all the same.";
  const [state, commits] = await Promise.all([
    readStatus(repository, { timeout: TIMEOUT_MS }).then(
      (status) => statusLine(project, status),
      () => NO_GIT_ANSWER,
    ),
    readLog(repository, { count: 3, timeout: TIMEOUT_MS }).catch(() => []),
  ]);
  const part = repository.scope === "." ? "" : ` (the project is ${repository.scope} of its repository)`;
  return lines(`Git${part}: ${state}`, ...commits.map((each) => `  ${excerpt(each, project.masker, 120)}`));
}

function statusLine({ files }: Project, { branch, entries }: Status): string {
  const changes = entries
    .filter(({ path }) => !files.isPrivate(path))
    .map(({ code, path }) => `${code.trim()} ${shownPath(path)}`);
  const withheld = entries.length - changes.length;
  const listed = [listSome(changes, 12), withheld > 0 && count(withheld, "private file")].filter(Boolean);
  return `${branch}; ${entries.length > 0 ? `uncommitted: ${listed.join("; ")}` : "clean"}`;
}

/** Every file of a small project. Of a larger one, the files at the top, and folders as deep as fits. */
function map(project: Project, paths: readonly string[]): string[] {
  const visible = paths.filter((path) => !isHidden(path, "."));
  if (visible.join().length < MAP_BYTES / 2) return treePieces(fileEntries(visible));
  let pieces: string[] | undefined;
  for (let depth = 1; depth <= MAP_DEPTH; depth++) {
    const entries = treeEntries(project, ".", visible, depth);
    const deeper = treePieces(entries.filter(({ folder, hasFiles }) => folder === "." || hasFiles));
    if (Buffer.byteLength(deeper.join("")) > MAP_BYTES) return pieces ?? deeper;
    pieces = deeper;
  }
  return pieces ?? [];
}
