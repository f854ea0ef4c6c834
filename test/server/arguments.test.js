import { describe, expect, test } from "vitest";
import { parseArguments } from "../../src/server/arguments.js";
import { PROFILE_BY_NAME } from "../../src/server/profiles.js";
import { sharedServer } from "../support/fixtures.js";

const { server, armed } = await sharedServer();
const parse = (name, args) => parseArguments(PROFILE_BY_NAME.chat.tools.get(name), args).args;
const ALL = Object.values(PROFILE_BY_NAME).flatMap(({ name, tools }) =>
  [...tools.values()].map((tool) => [name, tool]),
);

test.for(["", [], null])("%j for an optional argument of any tool is the same as none", (empty) => {
  const outcome = (tool, args) => {
    try {
      return parseArguments(tool, args).args;
    } catch ({ message }) {
      return message;
    }
  };
  const differing = ALL.flatMap(([, tool]) =>
    Object.entries(tool.input.shape)
      .filter(([, type]) => type.safeParse(undefined).success)
      .filter(([key]) => JSON.stringify(outcome(tool, { [key]: empty })) !== JSON.stringify(outcome(tool, {})))
      .map(([key]) => `${tool.name}.${key}`),
  );
  expect(differing).toEqual([]);
});

test.for([
  ["read_file", { path: "a", limit: "20", redact_secrets: "True" }, { path: "a", limit: 20, redact_secrets: true }],
  ["read_file", { files: '[{"path":"a","offset":"3"}]' }, { files: [{ path: "a", offset: 3 }] }],
  ["git_commit", { message: "m", files: '["a","b"]' }, { message: "m", files: ["a", "b"] }],
  ["git_commit", { message: 12, files: "[id].ts" }, { message: "12", files: ["[id].ts"] }],
  ["git_commit", { message: "m", files: [""] }, { message: "m" }],
  ["run_command", { command: "echo", args: ["", 3000, "[1]"] }, { command: "echo", args: ["", "3000", "[1]"] }],
  ["implement", { task: "t", verify: ["npm", "test"] }, { task: "t", verify: [["npm", "test"]] }],
  [
    "edit_pack",
    { edits: { path: "a", search: "true", replace: "", hash: "" } },
    { edits: [{ path: "a", search: "true", replace: "" }] },
  ],
  ["task_update", { task: "t", status: "done", note: "" }, { task: "t", status: "done", note: "" }],
  ["data_query", { source: "s", query: "", params: [{ a: null }] }, { source: "s", query: "", params: [{ a: null }] }],
  ["data_query", { source: "s", query: "q", params: [null, ""] }, { source: "s", query: "q", params: [null, ""] }],
  ["read_file", { files: ["", "a", {}, { path: "" }] }, { files: ["a"] }],
  ["edit_pack", { patch: "p", writes: [{ path: "", content: "" }], edits: [{}], verify: [[]] }, { patch: "p" }],
  ["write_file", { path: "a", content: "", file: { download_url: "", file_id: "" } }, { path: "a", content: "" }],
  [
    "data_change",
    { change: { op: "update", table: "t", set: { a: "" }, where: { b: null }, values: {} } },
    { change: { op: "update", table: "t", set: { a: "" }, where: { b: null } } },
  ],
  ["grep", { patterns: "{}" }, { patterns: ["{}"] }],
  ["git_change", { action: "Branch" }, { action: "branch" }],
  ["task_update", { task: "t", status: "in_progress" }, { task: "t", status: "in-progress" }],
])("%s takes %j for what it plainly is", ([name, given, meant]) => {
  expect(parse(name, given)).toEqual(meant);
});

describe("an unknown argument is refused, with the one that was probably meant", () => {
  test.for([
    ["git_commit", { message: "m", paths: ["a"] }, "paths (use files)"],
    ["read_file", { path: "a", start_line: 1, end_line: 2 }, "start_line (use offset), end_line (use limit)"],
    ["read_file", { files: [{ path: "a", startLine: 1 }] }, "files[0].startLine (use offset)"],
    [
      "edit_file",
      { file_path: "a", old_string: "1", new_string: "2" },
      "(use path), old_string (use search), new_string (use replace)",
    ],
    ["grep", { patern: "a", ignoreCase: true }, "patern (use pattern), ignoreCase (use ignore_case)"],
    ["edit_pack", { edits: [{ path: "a", new_name: "b" }] }, "edits[0].new_name (use to).\nedits[0] takes: op, path"],
    ["rollback", { approved: true }, "argument approved."],
  ])("%s %j", async ([name, args, said]) => {
    const { chat } = await armed({ a: "1" });
    expect(await chat.call(name, args)).toMatchObject({
      error: "invalid_arguments",
      body: expect.stringContaining(said),
    });
  });
});

test("an argument that fits no other of the call is used or refused, and never passed over", async () => {
  const { chat } = await armed({ a: "1\n2\n3\n", b: "4\n5\n6\n" });
  const { body } = await chat.ok("read_file", { files: ["a", { path: "b", offset: 3 }], offset: 2, limit: 1 });
  expect(body.match(/^\d\t.*/gm)).toEqual(["2\t2", "3\t6"]);
  expect((await chat.call("git_change", { action: "branch", remote: "origin" })).body).toContain("takes no remote");
  for (const word of ["older", "newer"]) await chat.ok("run_command", { command: "echo", args: [word] });
  expect((await chat.ok("job_status", { offset: 1 })).body).toMatch(/^job_.*echo older$/);
});

test("waiting for the owner is no error, and an unknown tool is a protocol error", async () => {
  const { project, chat } = await armed({ a: "1" });
  project.write({ a: "2" });
  const { isError, fields } = await chat.call("git_commit", { message: "Second", files: [] });
  expect([isError, fields]).toEqual([false, { status: "approval_required", approval_id: expect.any(String) }]);
  await expect(server.call("no_such_tool", {})).rejects.toMatchObject({ code: -32602 });
});
