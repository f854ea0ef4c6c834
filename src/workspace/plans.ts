import { join } from "node:path";
import { hint } from "../base/body.js";
import { askUser, TrestleError } from "../base/errors.js";
import { entryAt } from "../base/paths.js";
import { lines } from "../base/wording.js";
import type { Editor } from "../edit/editor.js";
import { contentAt, isSame } from "../edit/file-change.js";
import { stampOf } from "../edit/journal.js";
import { refuseNewMasks, spliced } from "../edit/splice.js";
import { TextFile } from "../edit/text-file.js";
import { excerpt } from "../policy/excerpt.js";
import type { ProjectPath } from "../policy/files.js";
import { PLAN_FOLDER } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { readAllowed } from "./instructions.js";
import { NOTE, openTasks, type TaskState } from "./tasks.js";

export const PLAN_FILES = ["PLAN.md", "SPEC.md", "TASKS.md"] as const;
export const MAX_PLAN_LENGTH = 200_000;

type PlanFile = (typeof PLAN_FILES)[number];

const BOXES: Record<TaskState, string> = { todo: "[ ]", "in-progress": "[~]", done: "[x]", blocked: "[!]" };
const TASK_START = /^(\s*(?:[-*+]|\d+[.)]|#+)\s+|\s*)(?:\[[\sxX~!/✓✔✅-]?\](?![([:])\s*)?/;
const LONGEST_TASK = 200;

/** A link here could turn a write that needs no approval into one to any file, so none is followed. */
function planPath(project: Project, name: string): ProjectPath {
  const path = project.files.resolve(`${PLAN_FOLDER}/${name}`);
  if (path.absolute === join(project.root, PLAN_FOLDER, name)) return path;
  throw new TrestleError("refused", `${PLAN_FOLDER}/${name} is, or lies behind, a link.`, askUser("remove the link."));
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

/** The index of the one line that contains `task`. */
function lineOf({ masker }: Project, texts: readonly string[], task: string): number {
  // A model cannot see, and so cannot quote, a no-break space or the way an accent is stored.
  const asSeen = (text: string) => text.normalize().replace(/[^\S\n]/g, " ");
  const wanted = asSeen(task);
  const matches = texts.flatMap((text, index) => (`${asSeen(text)}\n`.includes(wanted) ? index : []));
  const [index] = matches;
  if (index !== undefined && matches.length === 1) return index;
  const some = (list: string[]) => list.slice(0, 20).map((text) => excerpt(text, masker, LONGEST_TASK));
  if (index === undefined) {
    const cause = lines(`No line of TASKS.md contains "${task}".`, ...some(openTasks(texts.join("\n"))));
    throw new TrestleError("not_found", cause, "Quote a task exactly.");
  }
  throw new TrestleError(
    "ambiguous_edit",
    lines(`${matches.length} lines of TASKS.md contain "${task}":`, ...some(matches.map((at) => texts[at] ?? ""))),
    "Quote more of the one you mean; a closing \\n matches the end of its line.",
  );
}

/** The plan files are not the project's work: git ignores them, and a rollback keeps them unless it is asked for them. */
export class Plans {
  constructor(private readonly parts: { editor: Editor }) {}

  /** The user may have edited what this replaces, so that is kept as `NAME.previous`. Returns its step. */
  write(project: Project, file: PlanFile, content: string): Promise<string | undefined> {
    return this.save(project, `writing ${file}`, () => {
      const old = contentAt(planPath(project, file).absolute)?.bytes;
      refuseNewMasks(file, old, Buffer.from(content));
      return { [file]: Buffer.from(content), ...(old && { [`${file}.previous`]: old }) };
    });
  }

  /** Sets the box of the one line that contains `task`, and returns that line with the step. */
  async updateTask(project: Project, task: string, state: TaskState, note?: string) {
    let line = "";
    const stepId = await this.save(project, "updating TASKS.md", () => {
      const bytes = contentAt(planPath(project, "TASKS.md").absolute)?.bytes;
      if (!bytes) throw new TrestleError("not_found", "There is no TASKS.md.", hint`Write it with plan_write.`);
      const file = new TextFile(project, `${PLAN_FOLDER}/TASKS.md`, bytes, "utf-8");
      // Lines at the even places, and their endings between them.
      const parts = file.masked.split(/(\r\n?|\n)/);
      const texts = parts.filter((_, at) => at % 2 === 0);
      const index = lineOf(project, texts, task);

      const [at, text = ""] = [parts.slice(0, 2 * index).join("").length, texts[index]];
      const [start = "", bullet = ""] = TASK_START.exec(text) ?? [];
      const box = `${bullet.trim() ? bullet : `${bullet}- `}${BOXES[state]} `;
      const noteAt =
        at + (note !== undefined && text.includes(NOTE, start.length) ? text.indexOf(NOTE, start.length) : text.length);
      const next = spliced(file, [
        { start: at, end: at + start.length, text: box },
        { start: noteAt, end: at + text.length, text: note ? NOTE + note.replace(/\s+/g, " ") : "" },
      ]);
      line = next.masked.split(/\r\n?|\n/)[index] ?? "";
      return { "TASKS.md": next.bytes };
    });
    return { line: excerpt(line, project.masker, LONGEST_TASK), stepId };
  }

  private async save(project: Project, label: string, files: () => Record<string, Buffer>) {
    const plan = () =>
      Object.entries({ ".gitignore": Buffer.from("*\n"), ...files() })
        .map(([name, bytes]) => {
          const path = planPath(project, name);
          const [stamp, before] = [stampOf(path.absolute), contentAt(path.absolute)];
          return { path, stamp, before, after: { bytes, mode: before?.mode }, isAnotherFile: true };
        })
        .filter(({ before, after }) => !isSame(before, after));
    return (await this.parts.editor.apply(project, { plan, step: { kind: "plan", label } })).stepId;
  }
}
