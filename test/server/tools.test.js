// The rules that every tool record keeps, and the public names.

import { join } from "node:path";
import { expect, test } from "vitest";
import { Store } from "../../src/base/store.ts";
import { newWorld, sharedServer } from "../support/fixtures.js";

const { world, server, armed } = await sharedServer();
const chatTools = (await server.client.listTools()).tools;
const delegate = await world.stdio({ args: [world.root, "--profile", "delegate"], modern: true });
const delegateTools = (await delegate.client.listTools()).tools;
const toolsOf = async (profile) => {
  const { client } = await world.stdio({ args: [world.root, "--profile", profile] });
  return (await client.listTools()).tools;
};
const [reviewTools, consultTools] = await Promise.all([toolsOf("review"), toolsOf("consult")]);

const JOB_TOOLS = {
  job_status: "job_id wait_sec offset",
  job_cancel: "job_id",
  worktree_finish: "job_id action",
  resume_call: "approval_id withdraw",
};

/** Arguments may be added. None that is listed here may go. */
const PUBLIC = {
  chat: {
    find_projects: "query",
    init: "project",
    create_project: "project",
    get_settings: "",
    set_approval_mode: "mode",
    list_tree: "path depth glob include_hidden max_entries offset",
    read_file: "path offset limit symbol column files redact_secrets",
    find_code: "query path limit",
    outline: "path symbol offset",
    grep: "pattern path include exclude literal ignore_case context max_results offset redact_secrets",
    git_status: "repo",
    git_diff: "path cached since stat context offset repo redact_secrets",
    git_log: "path count ref lines symbol blame offset repo",
    git_change: "action ref files remote repo",
    git_commit: "message files amend repo",
    write_file: "path content",
    edit_file: "path search replace replace_all hash",
    edit_pack: "edits writes patch preview confirm",
    checkpoint: "note",
    checkpoints: "offset",
    rollback: "id",
    plan_read: "file",
    plan_write: "file content",
    task_update: "task status note",
    run_command: "command args cwd env timeout_sec wait_sec wait_for network unsandboxed redact_secrets",
    view_page: "url width height actions",
    implement: "task target_files verify model effort use_worktree max_turns wait_sec",
    deep_explore: "question path model effort wait_sec",
    codex_reply: "thread_id prompt wait_sec",
    consult_question: "run_id offset",
    consult_answer: "run_id answer",
    executions: "task_id id limit offset",
    ...JOB_TOOLS,
  },
  delegate: {
    codex_delegate:
      "prompt model effort sandbox working_dir add_dirs use_worktree context system_instructions target_files acceptance_criteria verify output_schema web_search timeout_sec label wait_sec",
    codex_review: "base focus model effort working_dir wait_sec",
    codex_reply: "thread_id prompt model effort sandbox output_schema wait_sec",
    codex_models: "task priority",
    codex_doctor: "refresh",
    codex_usage: "since_hours group_by",
    ...JOB_TOOLS,
  },
  review: {
    workspace_info: "project",
    list_tree: "project path depth glob include_hidden max_entries offset",
    read_file: "project path offset limit symbol column files",
    find_code: "project query path limit",
    outline: "project path symbol offset",
    grep: "project pattern path include exclude literal ignore_case context max_results offset",
    git_status: "project repo",
    git_diff: "project path cached since stat context offset repo",
    git_log: "project path count ref repo",
    plan_read: "project file",
    executions: "task_id id limit offset project",
    search: "query",
    fetch: "id",
    consult_question: "run_id offset project",
  },
  consult: {
    consult_ask: "follows question task_kind mode files diff repo adapter open_browser working_dir wait_sec",
    consult_status: "run_id wait_sec show offset",
    consult_step: "run_id step observation text",
    cycle_set: "run_id state iteration task_id message adapter observation working_dir",
    cycle_record:
      "run_id iteration command args cwd timeout_sec wait_sec network unsandboxed changed_files tests exit_status output",
    resume_call: "approval_id withdraw",
  },
};

test.each([
  ["chat", chatTools],
  ["delegate", delegateTools],
  ["review", reviewTools],
  ["consult", consultTools],
])("profile %s has its public tools and arguments", (profile, tools) => {
  expect(tools.map(({ name }) => name).sort()).toEqual(Object.keys(PUBLIC[profile]).sort());
  for (const { name, inputSchema } of tools) {
    expect(Object.keys(inputSchema.properties), name).toEqual(
      expect.arrayContaining(PUBLIC[profile][name].match(/\w+/g) ?? []),
    );
  }
});

test("every tool has a short description, all its hints, and a plain object for a schema", () => {
  for (const { name, description, annotations, inputSchema } of [
    ...chatTools,
    ...delegateTools,
    ...reviewTools,
    ...consultTools,
  ]) {
    expect(description.length, name).toBeLessThan(500);
    expect(Object.keys(annotations).sort()).toEqual([
      "destructiveHint",
      "idempotentHint",
      "openWorldHint",
      "readOnlyHint",
    ]);
    expect(JSON.stringify(inputSchema), name).not.toMatch(/"(?:anyOf|oneOf|allOf|\$ref)"/);
  }
});

test("the list of profile chat stays under 22 KB, and its instructions under 512 characters", () => {
  expect(Buffer.byteLength(JSON.stringify(chatTools))).toBeLessThan(22_000);
  expect(server.client.getInstructions().length).toBeLessThan(512);
});

test("exactly the tools that change nothing are marked read-only", () => {
  expect(chatTools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name)).toEqual(
    "find_projects init get_settings list_tree read_file outline grep git_status git_diff git_log checkpoints plan_read job_status deep_explore find_code consult_question executions"
      .split(" ")
      .sort(),
  );
});

test("every tool of profile review is read-only, and none can unmask", () => {
  for (const { name, annotations, inputSchema } of reviewTools) {
    expect(annotations.readOnlyHint, name).toBe(true);
    expect(inputSchema.properties, name).not.toHaveProperty("redact_secrets");
  }
});

test("all but four tools of a chat need its token", async () => {
  const needing = chatTools.filter(({ inputSchema }) => inputSchema.required?.includes("session_token"));
  const free = chatTools.filter((tool) => !needing.includes(tool)).map(({ name }) => name);
  expect(free).toEqual(["create_project", "find_projects", "get_settings", "init"]);
  for (const { name } of needing) {
    expect((await server.call(name, { session_token: "ts_made_up" })).error, name).toBe("invalid_session");
  }
  expect((await server.call("git_status", {})).text).toBe(
    "error: invalid_session\n\nThis tool needs session_token.\nCall init on the project to get one.",
  );
});

test("a session expires after 30 idle days, and ends when its project leaves the roots", async () => {
  const own = await newWorld();
  const { token } = await (await own.stdio()).arm(own.project("app"));
  const elsewhere = await own.stdio({ args: [own.project("other").root] });
  expect((await elsewhere.session(token).call("git_status")).error).toBe("outside_project");

  const chat = (await own.stdio()).session(token);
  const store = new Store(join(own.env.TRESTLE_HOME, "store", "trestle.db"));
  const idleFor = (days) => store.run("UPDATE sessions SET usedAt = usedAt - ?", days * 86_400_000);
  for (const days of [29, 29]) {
    idleFor(days);
    await chat.ok("git_status");
  }
  idleFor(31);
  expect((await chat.call("git_status")).error).toBe("invalid_session");
});

test("a wrong argument is named, and null means left out", async () => {
  const { chat } = await armed({ "a.txt": "a\n" });
  expect((await chat.call("git_log", { count: "many" })).text).toBe(
    "error: invalid_arguments\n\ncount: Invalid input: expected number, received string\ngit_log takes: path, count, ref, lines, symbol, blame, offset, repo.",
  );
  expect((await chat.ok("read_file", { path: null, files: [{ path: "a.txt", symbol: null }] })).body).toContain("1\ta");
});

test("a misspelt argument stops a tool that writes", async () => {
  const { project, chat } = await armed({ "a.txt": "a\n" });
  const result = await chat.call("edit_pack", { edits: [{ op: "delete", path: "a.txt" }], dry_run: true });
  expect(result.text).toContain(
    "error: invalid_arguments\n\nNothing was done: edit_pack has no argument dry_run (use preview)",
  );
  expect(project.read("a.txt")).toBe("a\n");
});

test("without Codex, its tools say how to get it and every other tool works", async () => {
  // In mode auto, whether the rollback asks would depend on whether this machine has bubblewrap.
  const own = await newWorld({
    env: { TRESTLE_CODEX_BIN: "no-such-codex" },
    settings: { approvals: { mode: "normal" } },
  });
  const project = own.project("app", { "a.txt": "a\n" });
  const connection = await own.stdio();
  const chat = await connection.arm(project);
  const refused = await chat.call("implement", { task: "Anything." });
  expect(refused.error).toBe("codex_missing");
  expect(refused.body).toContain("npm install -g @openai/codex");
  expect((await chat.ok("checkpoints")).body).toBe("No checkpoints yet.");

  expect((await connection.ok("get_settings")).body).toContain("is not on Trestle's PATH");
  await chat.ok("edit_file", { path: "a.txt", search: "a", replace: "b" });
  expect((await chat.approved("rollback")).isError).toBe(false);
  expect(project.read("a.txt")).toBe("a\n");
});
