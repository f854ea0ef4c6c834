import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { splitLines } from "../base/text.js";
import { lines } from "../base/wording.js";
import { Document, withoutEnding } from "../edit/document.js";
import type { Editor } from "../edit/editor.js";
import { type Journal, stampOf } from "../edit/journal.js";
import { refuseNewMasks } from "../edit/planner.js";
import { excerpt } from "../policy/excerpt.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { readAllowed } from "./instructions.js";

export const PLAN_FILES = ["PLAN.md", "SPEC.md", "TASKS.md"] as const;
export const TASK_STATES = ["todo", "in-progress", "done", "blocked"] as const;
export const MAX_PLAN_LENGTH = 200_000;

type PlanFile = (typeof PLAN_FILES)[number];
type TaskState = (typeof TASK_STATES)[number];

const BOXES: Record<TaskState, string> = { todo: "[ ]", "in-progress": "[~]", done: "[x]", blocked: "[!]" };
const TASK_START = /^([ \t]*(?:[-*+]|\d+[.)]|#+)[ \t]+|[ \t]*)(?:\[[ xX~!-]?\][ \t]*)?/;
const NOTE = " -- note: ";

/** A link here could turn a write that needs no approval into one to any file, so none is followed. */
function planPath(project: Project, name: string): string {
  const { absolute } = project.files.resolve(`${PLAN_FOLDER}/${name}`);
  if (absolute === join(project.root, PLAN_FOLDER, name)) return absolute;
  throw new TrestleError(
    "refused",
    `${PLAN_FOLDER}/${name} is, or lies behind, a link.`,
    "Ask the user to remove the link.",
  );
}

/** Those that have text. One that is private or behind a link counts as missing, so that it cannot stop `init`. */
export function readPlans(project: Project): { file: PlanFile; text: string }[] {
  return PLAN_FILES.flatMap((file) => {
    const isLinked = [PLAN_FOLDER, join(PLAN_FOLDER, file)].some((path) =>
      entryAt(join(project.root, path))?.isSymbolicLink(),
    );
    const text = isLinked ? undefined : readAllowed(project, `${PLAN_FOLDER}/${file}`);
    return text?.trim() ? { file, text } : [];
  });
}

export function openTasks(tasks: string): string[] {
  return splitLines(tasks).filter((line) => /^\s*(?:[-*+]|\d+[.)]|#+)?\s*\[[ ~!]\]/.test(line));
}

/** The plan files are not the project's work, so checkpoints leave them out and a rollback keeps them. */
export class Plans {
  constructor(
    private readonly editor: Editor,
    private readonly journal: Journal,
  ) {}

  /** The user may have edited what this replaces, so that is kept as `NAME.previous`. */
  write(project: Project, file: PlanFile, content: string): Promise<void> {
    return this.editor.exclusively(project, () => {
      const path = planPath(project, file);
      const old = entryAt(path)?.isFile() ? readFileSync(path) : undefined;
      refuseNewMasks(file, old, Buffer.from(content));
      return this.save(project, { [file]: Buffer.from(content), ...(old && { [`${file}.previous`]: old }) });
    });
  }

  /** Sets the box of the one line that holds `task`, and returns that line. */
  updateTask(project: Project, task: string, state: TaskState, note?: string): Promise<string> {
    return this.editor.exclusively(project, async () => {
      const path = planPath(project, "TASKS.md");
      if (!entryAt(path)?.isFile())
        throw new TrestleError("not_found", "There is no TASKS.md.", "Write it with plan_write.");
      const document = Document.of(readFileSync(path));
      const all = document.lines();
      const readable = (line: string) => excerpt(document.readable(withoutEnding(line)), project.masker, 200);
      const matches = all.filter((line) => `${withoutEnding(line)}\n`.includes(document.encode(task)));
      const [line] = matches;
      if (line === undefined) {
        const open = openTasks(all.map(readable).join("\n")).slice(0, 20);
        throw new TrestleError(
          "not_found",
          lines(`No line of TASKS.md holds "${task}".`, ...open),
          "Quote a task exactly.",
        );
      }
      if (matches.length > 1) {
        const cause = lines(
          `${matches.length} lines of TASKS.md hold "${task}":`,
          ...matches.slice(0, 10).map(readable),
        );
        throw new TrestleError(
          "ambiguous_edit",
          cause,
          "Quote more of the one you mean; a closing \\n matches the end of its line.",
        );
      }

      const [start = "", bullet = ""] = TASK_START.exec(line) ?? [];
      const text = withoutEnding(line).slice(start.length);
      const noted =
        note === undefined ? text : text.split(NOTE)[0] + (note && NOTE + document.encode(note.replace(/\s+/g, " ")));
      const updated = `${bullet.trim() ? bullet : `${bullet}- `}${BOXES[state]} ${noted}${line.slice(withoutEnding(line).length)}`;
      await this.save(project, { "TASKS.md": document.with(all.with(all.indexOf(line), updated).join("")).bytes });
      return readable(updated);
    });
  }

  private save(project: Project, files: Record<string, Buffer>): Promise<void> {
    const writes = Object.entries({ ".gitignore": Buffer.from("*\n"), ...files }).map(([name, content]) => {
      const path = planPath(project, name);
      return { path, content, expected: stampOf(path) };
    });
    return this.journal.write(project.root, writes);
  }
}
