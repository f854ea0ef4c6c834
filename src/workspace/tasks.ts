// Reads the tasks of TASKS.md as a person would count them.

export const TASK_STATES = ["todo", "in-progress", "done", "blocked"] as const;
export type TaskState = (typeof TASK_STATES)[number];

export const NOTE = " -- note: ";

export interface Task {
  state: TaskState | "dropped";
  text: string;
  note?: string;
  /** As the file has it. */
  line: string;
}

/** The marks that Trestle writes, and those of common editors. */
const STATES: Record<string, Task["state"]> = {
  ...{ "": "todo", "~": "in-progress", "/": "in-progress", "!": "blocked", "-": "dropped" },
  ...{ x: "done", X: "done", "✓": "done", "✔": "done", "✅": "done" },
};
/** A box that a bracket or a colon follows is a link. */
const ITEM = /^([\s>]*)(?:([-*+]|\d+[.)])\s+|#+\s+)?(?:\[\s*([~/!xX✓✔✅-]?)\uFE0F?\s*\](?![([:])\s*)?(.*)$/u;
const FENCED = /^[ \t]*(`{3,}|~{3,})[^`\n]*\n[\s\S]*?(?:^[ \t]*\1[`~]*[ \t]*$|$(?![\s\S]))/gm;
const COMMENT = /^[ \t]*<!--[\s\S]*?-->/gm;

/**
 * The lines that have a box, outside code blocks and comments. `task_update` gives a line its box only when it first sets
 * its state, so an item without one counts too if it stands in one list with an item that has.
 */
export function tasksOf(markdown: string): Task[] {
  const prose = markdown.replace(/\r\n?/g, "\n").replace(FENCED, "").replace(COMMENT, "");
  let list = 0;
  const items = prose.split("\n").map((line) => {
    const [, indent = "", bullet, mark, rest = ""] = ITEM.exec(line.replace(/^\uFEFF/, "")) ?? [];
    if (!bullet && !indent && rest) list++;
    return { line, mark, rest, level: bullet && `${list} ${indent}` };
  });
  const withBoxes = new Set(items.flatMap(({ mark, level }) => (mark !== undefined && level) || []));
  return items
    .filter(({ mark, level, rest }) => rest && (mark !== undefined || withBoxes.has(level ?? "")))
    .map(({ line, mark = "", rest }) => {
      const [text = "", ...note] = rest.split(NOTE);
      return { state: STATES[mark] ?? "todo", text, note: note.join(NOTE) || undefined, line };
    });
}

export function openTasks(markdown: string): string[] {
  return tasksOf(markdown).flatMap(({ state, line }) => (state === "done" || state === "dropped" ? [] : line));
}
