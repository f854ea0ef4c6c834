import { fairShares, keepStart } from "../base/budget.js";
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
import { openTasks, readPlans } from "./plans.js";
import type { Ripgrep } from "./ripgrep.js";
import { languagesOf, packageManagers, packagesIn, scriptsOf } from "./stack.js";
import { fileEntries, isHidden, type TreeEntry, treeEntries, treePieces } from "./tree.js";

/** Each look gets this long, and they run side by side. What does not answer in time is said to be missing. */
const LOOK_MS = 3000;
const MAP_BYTES = 2200;
const MAP_DEPTH = 4;
const NO_GIT_ANSWER = "it failed or was slow; try git_status.";

interface Part {
  title: string;
  text: string;
  cut(text: string, bytes: number): string;
}

/** What a model needs to start work, in at most `bytes`. */
export async function projectBrief(
  project: Project,
  ripgrep: Ripgrep,
  repositories: Repositories,
  bytes: number,
): Promise<string> {
  const repository = await repositories.around(project).catch(() => null);
  const [listing, git] = await Promise.all([
    ripgrep.files(project, project.files.resolve("."), LOOK_MS),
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
    paths.length && lines("## Map (with the number of files below each folder)", map(project, paths)),
  );
  const shownFacts = keepStart(project.masker.mask(facts), Math.floor(bytes / 2), "See list_tree.");

  const parts = documents(project).map((part) => ({ ...part, text: project.masker.mask(part.text) }));
  const shares = fairShares(
    parts.map(({ text }) => Buffer.byteLength(text)),
    bytes / 2 - 30 * parts.length,
  );
  return paragraphs(shownFacts, ...parts.map(({ title, text, cut }, i) => `## ${title}\n${cut(text, shares[i] ?? 0)}`));
}

function documents(project: Project): Part[] {
  const fromFile = (title: string, path: string, text: string): Part => ({
    title,
    text,
    cut: (masked, bytes) =>
      path.startsWith("../")
        ? keepStart(masked, bytes, "It lies above the project; ask the user for the rest.")
        : opening(path, masked, bytes),
  });
  const plans = readPlans(project).map(({ file, text }): Part => {
    const open = file === "TASKS.md" ? openTasks(text) : [];
    if (open.length === 0) return fromFile(file, `${PLAN_FOLDER}/${file}`, text);
    const cut = (masked: string, bytes: number) => keepStart(masked, bytes, 'Read all: plan_read {"file":"TASKS.md"}');
    return { title: "Open tasks", text: open.join("\n"), cut };
  });
  return [...instructionsFor(project).map(({ file, text }) => fromFile(file, file, text)), ...plans];
}

async function gitState(project: Project, repository: Repository | undefined): Promise<string> {
  if (!repository) return "Git: not a repository; checkpoints and rollback work all the same.";
  const [state, commits] = await Promise.all([
    readStatus(repository, { timeout: LOOK_MS }).then(
      (status) => statusLine(project, status),
      () => NO_GIT_ANSWER,
    ),
    readLog(repository, { count: 3, timeout: LOOK_MS }).catch(() => []),
  ]);
  const part = repository.scope === "." ? "" : ` (the project is ${repository.scope} of its repository)`;
  return lines(`Git${part}: ${state}`, ...commits.map((each) => `  ${excerpt(each, project.masker, 120)}`));
}

function statusLine({ files }: Project, { branch, entries }: Status): string {
  const changes = entries
    .filter(({ path }) => !files.isPrivate(path))
    .map(({ code, path }) => `${code.trim()} ${shownPath(path)}`);
  return `${branch}; ${changes.length > 0 ? `uncommitted: ${listSome(changes, 12)}` : "clean"}`;
}

/** Every file of a small project. Of a larger one, the files at the top, and folders as deep as fits. */
function map(project: Project, paths: readonly string[]): string {
  const textOf = (entries: TreeEntry[]) => treePieces(entries).join("").trimStart();
  const visible = paths.filter((path) => !isHidden(path, "."));
  if (visible.join().length < MAP_BYTES / 2) return textOf(fileEntries(visible));
  let text = "";
  for (let depth = 1; depth <= MAP_DEPTH; depth++) {
    const entries = treeEntries(project, ".", visible, depth);
    const deeper = textOf(entries.filter(({ folder, holdsFiles }) => folder === "." || holdsFiles));
    if (deeper.length > MAP_BYTES) return text || keepStart(deeper, MAP_BYTES, "See list_tree.");
    text = deeper;
  }
  return text;
}
