import assert from "node:assert/strict";
import { rgPath } from "@vscode/ripgrep";
import { memoryOf } from "./memory.mjs";
import { launchers, peerRow, realProject } from "./servers.mjs";
import { inMs, medians, timed } from "./timing.mjs";

const FOLDER = "zod/src/v4/core";
const FILE = `${FOLDER}/errors.ts`;

/** The same work by each server, in the quickest way that it has, on a copy of its own. Every result is checked. */
export async function* peers(world) {
  const servers = await Promise.all((await launchers(world)).map((launch) => launch()));
  try {
    const projects = ["ours", "filesystem", "commander"].map((name) => realProject(world, name));
    const [ours, filesystem, commander] = [await servers[0].arm(projects[0]), ...servers.slice(1)];
    const [, inFilesystem, inCommander] = projects.map(({ path }) => path);
    const shell = (command) => () =>
      commander.ok("start_process", { command: `cd ${inCommander("")} && ${command}`, timeout_ms: 60_000 });
    /** Each call gets the number of its round. */
    const row = async (measure, isRight, ...calls) => {
      const runs = calls.map((call, index) => {
        let round = 0;
        return async () => {
          let text;
          const ms = await timed(async () => ({ text } = (await call?.(++round)) ?? {}));
          assert.ok(!call || isRight(text, projects[index], round), `${measure}:\n${text}`);
          return ms;
        };
      });
      return peerRow(
        measure,
        (await medians(runs)).map((ms, index) => calls[index] && inMs(ms)),
      );
    };
    const has = (part) => (text) => text.includes(part);

    yield row(
      "Read a file",
      has("function prettifyError"),
      () => ours.ok("read_file", { path: FILE }),
      () => filesystem.ok("read_text_file", { path: inFilesystem(FILE) }),
      () => commander.ok("read_file", { path: inCommander(FILE) }),
    );
    yield row(
      "List a folder",
      has("schemas.ts"),
      () => ours.ok("list_tree", { path: FOLDER, depth: 1 }),
      () => filesystem.ok("list_directory", { path: inFilesystem(FOLDER) }),
      () => commander.ok("list_directory", { path: inCommander(FOLDER), depth: 1 }),
    );
    yield row(
      "Find a file",
      has("number.test.ts"),
      () => ours.ok("list_tree", { glob: "number.test.ts" }),
      () => filesystem.ok("search_files", { path: inFilesystem(""), pattern: "**/number.test.ts" }),
      shell(`${rgPath} --files --glob number.test.ts .`),
    );
    yield row(
      "Search text",
      has("checks.ts"),
      () => ours.ok("grep", { pattern: "floatSafeRemainder", literal: true }),
      undefined,
      shell(`${rgPath} -nF floatSafeRemainder .`),
    );

    for (const project of projects) project.write({ [FILE]: `${project.read(FILE)}// round 0.\n` });
    const mark = (round) => `// round ${round}.`;
    yield row(
      "Edit a line",
      (_, project, round) => project.read(FILE).includes(mark(round)),
      (round) => ours.ok("edit_file", { path: FILE, search: mark(round - 1), replace: mark(round) }),
      (round) =>
        filesystem.ok("edit_file", {
          path: inFilesystem(FILE),
          edits: [{ oldText: mark(round - 1), newText: mark(round) }],
        }),
      (round) =>
        commander.ok("edit_block", {
          file_path: inCommander(FILE),
          old_string: mark(round - 1),
          new_string: mark(round),
        }),
    );
    yield row(
      "Run a command",
      has("node_modules"),
      () => ours.ok("run_command", { command: "sh", args: ["-c", "cat .gitignore"] }),
      undefined,
      shell("cat .gitignore"),
    );
    yield peerRow(
      "Memory after all that",
      servers.map(({ pid }) => `${memoryOf(pid).peak.toFixed(0)} MB`),
    );
  } finally {
    await Promise.all(servers.map((server) => server.close()));
  }
}
