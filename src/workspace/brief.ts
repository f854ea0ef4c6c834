import { fairShares, keepStart } from "../base/budget.js";
import { count, lines, listSome, paragraphs } from "../base/wording.js";
import { readLog } from "../git/log.js";
import type { Repositories } from "../git/repositories.js";
import { readStatus } from "../git/status.js";
import type { Project } from "../policy/project.js";
import { instructionsFor, isNestedInstructions, isSkill } from "./instructions.js";
import { openTasks, readPlans } from "./plans.js";
import type { Ripgrep } from "./ripgrep.js";
import { languagesOf, packageManagers, scriptsOf } from "./stack.js";
import { isHidden, treeEntries, treeText } from "./tree.js";

/** Each look gets this long, and they run side by side. What does not answer in time is said to be missing. */
const LOOK_MS = 3000;
const MAP_BYTES = 2200;

/** What a model needs to start work, in at most `bytes`. */
export async function projectBrief(
  project: Project,
  ripgrep: Ripgrep,
  repositories: Repositories,
  bytes: number,
): Promise<string> {
  const [listing, git] = await Promise.all([
    ripgrep.files(project, project.files.resolve("."), LOOK_MS),
    gitState(project, repositories).catch(() => "Git: no answer in time; try git_status."),
  ]);
  const paths = listing.paths.filter((path) => !project.files.isPrivate(path));
  const nested = repositories.nested(project);
  const [tools, scripts] = [packageManagers(project), scriptsOf(project)];
  const [instructions, skills] = [paths.filter(isNestedInstructions), paths.filter(isSkill)];
  const languages = languagesOf(paths);
  const facts = paragraphs(
    lines(
      `Project ${project.root}: ${listing.complete ? "" : "over "}${count(paths.length, "file")}${languages && ` (${languages})`}`,
      tools.length && `Package manager: ${tools.join(", ")}`,
      git,
      nested.length && `Repositories inside, for the repo argument: ${listSome(nested, 100)}`,
      instructions.length && `Instructions to read before working in their folder: ${listSome(instructions, 20)}`,
      skills.length && `Skills: ${listSome(skills, 20)}`,
    ),
    scripts.length && lines("## Scripts", ...scripts),
    paths.length && lines("## Map (files in each folder)", map(project, paths)),
  );

  const plans = readPlans(project).map(({ file, text }) => {
    const open = file === "TASKS.md" && openTasks(text);
    const next = `Read it all: plan_read {"file":"${file}"}`;
    return open && open.length > 0 ? { title: "Open tasks", text: open.join("\n"), next } : { title: file, text, next };
  });
  const documents = [
    ...instructionsFor(project).map(({ file, text }) => ({
      title: file,
      text,
      next: `Read it all: read_file {"path":"${file}"}`,
    })),
    ...plans,
  ].map((document) => ({ ...document, text: project.masker.mask(document.text) }));
  const room = Math.min(bytes - Buffer.byteLength(facts) - 30 * documents.length, bytes / 2);
  const shares = fairShares(
    documents.map(({ text }) => Buffer.byteLength(text)),
    room,
  );
  return paragraphs(
    facts,
    ...documents.map(({ title, text, next }, i) => `## ${title}\n${keepStart(text, shares[i] ?? 0, next)}`),
  );
}

async function gitState(project: Project, repositories: Repositories): Promise<string> {
  const repository = await repositories.around(project);
  if (!repository) return "Git: not a repository; checkpoints and rollback work all the same.";
  const [{ branch, entries }, commits] = await Promise.all([
    readStatus(repository, { timeout: LOOK_MS }),
    readLog(repository, { count: 3, timeout: LOOK_MS }),
  ]);
  const changes = entries
    .filter(({ path }) => !project.files.isPrivate(path))
    .map(({ code, path }) => `${code.trim()} ${path}`);
  const part = repository.scope === "." ? "" : ` (the project is ${repository.scope} of its repository)`;
  const state = changes.length > 0 ? `uncommitted: ${listSome(changes, 12)}` : "clean";
  return lines(`Git${part}: ${branch}; ${state}`, ...commits.map((commit) => `  ${commit.slice(0, 120)}`));
}

/** The files at the top, and folders with their sizes as deep as fits. */
function map(project: Project, paths: readonly string[]): string {
  const visible = paths.filter((path) => !isHidden(path, "."));
  if (visible.join().length < MAP_BYTES / 2)
    return treeText(treeEntries(project, ".", visible, Number.POSITIVE_INFINITY));
  let text = keepStart(treeText(treeEntries(project, ".", visible, 1)), MAP_BYTES, "See list_tree.");
  for (let depth = 2; depth <= 4; depth++) {
    const folders = treeEntries(project, ".", visible, depth).filter(({ label }) => /\/ \(\d+\)$/.test(label));
    const deeper = lines(text, treeText(folders));
    if (deeper.length > MAP_BYTES) break;
    text = deeper;
  }
  return text;
}
