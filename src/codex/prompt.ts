import { fairShares, keepStart } from "../base/budget.js";
import { commandLine, lines, paragraphs } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { instructionsFor, readAllowed } from "../workspace/instructions.js";
import { readPlans } from "../workspace/plans.js";
import type { Verification } from "./checks.js";
import type { ThreadSettings } from "./threads.js";

/** The most text of instructions, plans and target files that goes into a first request: about 30,000 tokens. */
const ATTACHED_BYTES = 120_000;
/** The part of that which instructions and plans get before any target file does. */
const GUIDANCE_BYTES = 90_000;

export const COMPLETE = "IMPLEMENTATION COMPLETE";

const ROLES = {
  implement: `You carry out a plan that someone else has made. Follow it literally and design nothing. Run its checks, and fix what your changes break. If it cannot be followed, stop and say why. Close with what you changed and the real outcome of each check, and, only if all of it is done, a last line that reads ${COMPLETE}.`,
  explore: `Answer the question below from this project's code. Give the answer first, then the evidence as path:line. Say what you could not establish. Be brief.`,
  review: `Review the change below for faults that it brings in: wrong behaviour, lost data, security holes, missing handling. Leave out matters of style. Report only what you have confirmed in the code. For each finding give the file, the line, and as evidence the text of that line, copied exactly. For a line that the change deletes, give its old number and text. The verdict is changes_requested if any finding must be fixed first, and otherwise pass.`,
  delegate: `You are doing one task for another agent, who cannot answer questions. Do what is asked, no more and no less, and name whatever blocked you. Check before you claim, invent nothing, and report a failure with its real output. Follow the project's style and reuse what it has. Close with what changed, what you checked, and what is left to decide.`,
};

const THRIFT = `Each command that you run costs a model request. The files shown below are current: do not read them again, and explore no further than the task needs. Do not delegate. Make no git commits and no changes outside the project.`;

const RANKING = `# Where to start
A search for the task's words ranked these files. It can be wrong, and these are only single lines: read the ranges that you need.`;

export interface Assignment {
  role: keyof typeof ROLES;
  task: string;
  systemInstructions?: string;
  context?: string;
  targetFiles?: ProjectPath[];
  acceptanceCriteria?: string[];
  /** Ranks the project's files for the task. The job does that, since a large project takes a while. */
  rankFiles?(signal: AbortSignal): Promise<string>;
}

/** What a sandbox would otherwise leave Codex to find out by failing. */
function sandboxNotice({ sandbox, worktree, addDirs, onlyReads, network }: ThreadSettings): string {
  return lines(
    sandbox === "read-only" &&
      "The project is read-only to you. A check that fails because it cannot write means that you could not verify, not that there is a defect.",
    sandbox === "workspace-write" && "You may write the project, but not .git or the settings of other tools.",
    sandbox !== "danger-full-access" &&
      `You see only the project and its toolchains, and private files such as .env have no values. There is no network but ${["the project's own localhost", ...(network ? ["the package registries", ...network] : [])].join(", ")}.`,
    sandbox !== "danger-full-access" &&
      !onlyReads &&
      !network &&
      "An approved escalation stays in this sandbox, and adds the package registries.",
    `Secrets are shown to you as ${MASK}: leave those lines as they are.`,
    worktree &&
      "You work in a copy that has the project's uncommitted work and installed packages, but not its history or other ignored files.",
    addDirs.length && `You may also use: ${addDirs.join(", ")}`,
  );
}

/** A follow-up may run in another sandbox and with other checks than the turn before it, so it says again which. */
export function followUpPrompt(prompt: string, settings: ThreadSettings, newWorktree = false, marked: string[] = []) {
  const moved =
    "Your earlier copy was applied to the project or discarded. You are now in a new copy, in a new folder.";
  const conflicts = `The project changed meanwhile, and its changes were merged into your copy. These files now have conflict markers, with the project's lines first and yours last: ${marked.join(", ")}. Resolve each conflict so that both changes keep their intent, and remove the markers.`;
  return paragraphs(
    newWorktree && moved,
    marked.length && conflicts,
    sandboxNotice(settings),
    checksNotice(settings),
    prompt,
  );
}

export function repairPrompt(checks: readonly Verification[]): string {
  return paragraphs(
    "These checks failed when they were run on your work. Fix the cause. Do not weaken, skip or delete a test to make it pass. If the cause lies outside your task, change nothing and say so. Close as you were told to before.",
    ...checks
      .filter(({ passed }) => !passed)
      .map(({ command, outcome, output }) => `${outcome}: ${command}\n<output>\n${output}\n</output>`),
  );
}

function checksNotice({ verify }: ThreadSettings): string | undefined {
  return verify.length > 0 ? lines("# Checks that will be run on your work", ...verify.map(commandLine)) : undefined;
}

/** The first request of a thread. Codex loads no AGENTS.md from a project that it does not trust, so that goes here. */
export async function firstPrompt(
  project: Project,
  assignment: Assignment,
  settings: ThreadSettings,
  wantsJson: boolean,
  signal: AbortSignal,
): Promise<string> {
  const { role, task, systemInstructions, context, targetFiles = [], acceptanceCriteria = [] } = assignment;
  const paths = targetFiles.map(({ relative }) => relative);
  const plans = role === "implement" ? readPlans(project) : [];
  const guidance = attach(project, GUIDANCE_BYTES, [
    ...instructionsFor(project, paths).map((document) => ({ tag: "instructions", ...document })),
    ...plans.map(({ file, text }) => ({ tag: "plan", file: `.codex-bridge/${file}`, text })),
  ]);
  const files = targetFiles.map((path) => ({ tag: "file", file: path.relative, text: targetText(project, path) }));
  const ranking = paths.length === 0 && (await assignment.rankFiles?.(signal));
  return paragraphs(
    ROLES[role],
    THRIFT,
    sandboxNotice(settings),
    systemInstructions && `# Instructions from the caller\n${systemInstructions}`,
    context && `# Context\n${context}`,
    guidance,
    attach(project, ATTACHED_BYTES - Buffer.byteLength(guidance), files),
    ranking && lines(RANKING, `<ranking>\n${ranking}\n</ranking>`),
    acceptanceCriteria.length && lines("# Done when", ...acceptanceCriteria.map((criterion) => `- ${criterion}`)),
    checksNotice(settings),
    wantsJson && "Your last message is only the JSON that the output schema describes, with no summary around it.",
    `# Task\n${task}`,
  );
}

function attach({ masker }: Project, bytes: number, documents: { tag: string; file: string; text: string }[]): string {
  const texts = documents.map(({ file, text }) => masker.maskFile(file, text).text);
  const needs = texts.map((text) => Buffer.byteLength(text));
  const shares = fairShares(needs, bytes);
  return paragraphs(
    ...documents.map(({ tag, file }, index) => {
      const shown = keepStart(texts[index] ?? "", shares[index] ?? 0, "Read the rest from the file.");
      return `<${tag} path=${JSON.stringify(file)}>\n${shown}\n</${tag}>`;
    }),
  );
}

function targetText(project: Project, path: ProjectPath): string {
  const text = readAllowed(project, path.relative);
  return text === undefined || text.includes("\0") ? "[Not shown: it is a folder, binary or very large.]" : text;
}
