import { readFileSync } from "node:fs";
import { join } from "node:path";
import { TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { decode, readSmallText, splitLines } from "../base/text.js";
import { clip, lines } from "../base/wording.js";
import { Document, withoutEnding } from "../edit/document.js";
import type { Editor } from "../edit/editor.js";
import { type Journal, stampOf } from "../edit/journal.js";
import { refuseNewMasks } from "../edit/planner.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";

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

export function readPlans(project: Project): { file: PlanFile; text: string }[] {
  return PLAN_FILES.flatMap((file) => {
    const text = entryAt(join(project.root, PLAN_FOLDER, file)) && readSmallText(planPath(project, file));
    return text?.trim() ? { file, text: splitLines(text).join("\n") } : [];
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
      const files = {
        ".gitignore": Buffer.from("*\n"),
        [file]: Buffer.from(content),
        ...(old && { [`${file}.previous`]: old }),
      };
      return this.save(project, files);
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
      const readable = (line: string) => clip(document.readable(withoutEnding(line)), 200);
      const matches = all.filter((line) => line.includes(document.encode(task)));
      const [line] = matches;
      if (line === undefined) {
        const open = openTasks(decode(document.bytes)).slice(0, 20);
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
        throw new TrestleError("ambiguous_edit", cause, "Quote more of the one you mean.");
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
    const writes = Object.entries(files).map(([name, content]) => {
      const path = planPath(project, name);
      return { path, content, expected: stampOf(path) };
    });
    return this.journal.write(project.root, writes);
  }
}
