// What the scripted model does in place of a real one. It proves the harness, and says nothing about any model.

import { filesOf } from "./task.mjs";

const DONE = { text: "IMPLEMENTATION COMPLETE" };

/** A step of the chat model, in the session that its `init` opened. */
export const inSession =
  (call, input) =>
  ({ text }) => ({ call, input: { session_token: /session_token: ([\w-]+)/.exec(text)[1], ...input } });

export const init = ({ text }) => ({ call: "init", input: { project: /project at (.+?), which/.exec(text)[1] } });

/** The steps that write the task's solution, or with `isWrong` its mistake too, and run the project's tests. */
export function stepsFor({ task, way }, isWrong) {
  const files = filesOf(task, task.solution, isWrong ? task.mistake : {});
  const paths = Object.keys(task.solution);
  const sections = paths.map((path) => `*** Add File: ${path}\n${files[path].trimEnd().replace(/^/gm, "+")}\n`);
  const patch = `*** Begin Patch\n${sections.join("")}*** End Patch`;
  const edits = paths.map((path) => ({ op: path in task.files ? "overwrite" : "create", path, content: files[path] }));
  const verify = [["npm", "test"]];
  return {
    codex: [{ patch }, { shell: "npm test" }, DONE],
    chat: [init, inSession("edit_pack", { edits, verify }), DONE],
    both: [init, inSession("implement", { task: task.request, verify, max_repairs: 0 }), { patch }, DONE, DONE],
  }[way];
}
