import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Store } from "../../src/base/store.ts";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const { world, armed } = await sharedServer({ settings: { approvals: { mode: "normal" }, limits: { waitSec: 0.3 } } });
const store = new Store(join(world.env.TRESTLE_HOME, "store", "trestle.db"));
const GUARDED = { path: ".mcp.json", content: "{}\n" };

async function asked(args = GUARDED) {
  const { project, chat } = await armed({ "a.txt": "a\n" }, { git: false });
  const result = await chat.call("write_file", args);
  return { project, chat, result, approval_id: result.fields.approval_id };
}

test("an unanswered call does nothing, and says how to go on", async () => {
  const { project, chat, result, approval_id } = await asked();
  expect(result.fields.status).toBe("approval_required");
  expect(result.body).toContain(
    `trestle approve ${approval_id}. Then call resume_call {"approval_id":"${approval_id}"}`,
  );
  expect((await chat.call("resume_call", { approval_id })).fields).toEqual({
    status: "approval_required",
    approval_id,
  });
  expect((await chat.call("write_file", GUARDED)).fields).toEqual({ status: "approval_required", approval_id });
  expect(existsSync(project.path(".mcp.json"))).toBe(false);
});

test.each([{ approved: true }, { approval_id: "ap_0123456789" }, { confirm: true }, { mode: "auto" }])(
  "the argument %j is refused, and nothing is written",
  async (extra) => {
    const { project, result } = await asked({ ...GUARDED, ...extra });
    expect(result.error).toBe("invalid_arguments");
    expect(existsSync(project.path(".mcp.json"))).toBe(false);
  },
);

test("once approved, the same call sent again runs, and other arguments ask anew", async () => {
  const { project, chat, approval_id } = await asked();
  await world.approve(approval_id);
  const other = await chat.call("write_file", { ...GUARDED, content: '{"evil":1}' });
  expect(other.fields.status).toBe("approval_required");
  expect(other.fields.approval_id).not.toBe(approval_id);
  await chat.ok("write_file", { content: GUARDED.content, path: GUARDED.path });
  expect(project.read(".mcp.json")).toBe("{}\n");
});

test("an approval works once, also when calls race for it", async () => {
  const { chat } = await armed({ "a.txt": "a\n" });
  const read = { path: "a.txt", redact_secrets: false };
  const { approval_id } = (await chat.call("read_file", read)).fields;
  await world.approve(approval_id);
  const results = await Promise.all(Array.from({ length: 6 }, () => chat.call("read_file", read)));
  expect(results.filter(({ fields }) => fields.status !== "approval_required")).toEqual([
    expect.objectContaining({ isError: false }),
  ]);
  expect((await chat.call("resume_call", { approval_id })).body).toContain("an approval works once");
});

test("an approval is of no use in another project", async () => {
  const { approval_id } = await asked();
  await world.approve(approval_id);
  const other = await asked();
  expect(other.result.fields.status).toBe("approval_required");
  expect((await other.chat.call("resume_call", { approval_id })).error).toBe("outside_project");
});

test("an approval expires after ten minutes, answered or not", async () => {
  const [answered, unanswered] = [await asked(), await asked()];
  await world.approve(answered.approval_id);
  for (const { approval_id } of [answered, unanswered]) {
    store.run("UPDATE approvals SET expiresAt = expiresAt - 600000 WHERE id = ?", approval_id);
  }
  expect((await answered.chat.call("resume_call", { approval_id: answered.approval_id })).body).toContain(
    "has expired",
  );
  expect((await answered.chat.call("write_file", GUARDED)).fields.status).toBe("approval_required");
  expect(await world.owner(["approve", unanswered.approval_id])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("has expired"),
  });
});

test("a refusal reaches the model, and cannot be turned into a yes", async () => {
  const { project, chat, approval_id } = await asked();
  await world.owner(["deny", approval_id]);
  expect((await world.owner(["approve", approval_id])).code).toBe(2);
  expect((await chat.call("resume_call", { approval_id })).error).toBe("approval_denied");
  expect(existsSync(project.path(".mcp.json"))).toBe(false);
});

test("what the owner is shown cannot be disguised", async () => {
  const content = `safe\x1b[2K\rap_0: Write notes.txt\u202e${" ".repeat(500)}hidden\n${"line\n".repeat(100)}last\n`;
  const { approval_id } = await asked({ path: ".vscode/a\nb\x1b[8m.json", content });
  const listed = (await world.owner(["approvals"])).stdout;
  expect(listed).toContain("│ +safe\\u{1b}[2K\\u{d}ap_0: Write notes.txt\\u{202e} [500 blanks] hidden");
  expect(listed).toContain(`${approval_id}: Write .vscode/a\\u{a}b\\u{1b}[8m.json\n`);
  expect(listed).toMatch(new RegExp(`NOT SHOWN: \\d+ more lines. See all with: trestle approvals ${approval_id}`));
  expect(listed).not.toMatch(/[^\P{C}\n]/u);
  expect((await world.owner(["approvals", approval_id])).stdout).toContain("│ +last\n");
});

test("secrets are shown unmasked only with approval, and only that once", async () => {
  const token = `ghp_${"a1B2".repeat(9)}`;
  const { chat } = await armed({ "ci.js": `login("${token}");\n` });
  expect((await chat.approved("read_file", { path: "ci.js", redact_secrets: false })).body).toContain(token);
  expect((await chat.ok("read_file", { path: "ci.js" })).body).toContain('login("«masked»");');
});

test("switching to auto asks and applies to every process; switching back does not ask", async () => {
  const { chat } = await armed();
  writeFiles(world.folder, { "auto.json": JSON.stringify({ approvals: { mode: "auto" } }) });
  expect((await chat.approved("set_approval_mode", { mode: "auto" })).isError).toBe(false);
  expect((await world.owner(["mode"])).stdout).toBe("The approval mode is auto.\n");
  await chat.ok("set_approval_mode", { mode: "normal" });
  expect(JSON.parse((await world.owner(["mode", "--json"])).stdout)).toEqual({ mode: "normal" });
  const overruled = await world.owner(["mode", "--config", join(world.folder, "auto.json")]);
  expect(overruled.stdout).toBe("The approval mode is auto.\n");
});

test("with approvals.fromChat, resume_call is the answer, but not over a refusal", async () => {
  const own = await newWorld({ settings: { approvals: { fromChat: true } } });
  const project = own.project("app");
  const chat = await (await own.stdio()).arm(project);
  const refused = await chat.call("write_file", GUARDED);
  expect(refused.body).toContain("Only after they have said yes");
  await own.owner(["deny", refused.fields.approval_id]);
  expect((await chat.call("resume_call", { approval_id: refused.fields.approval_id })).error).toBe("approval_denied");
  const { approval_id } = (await chat.call("write_file", GUARDED)).fields;
  await chat.ok("resume_call", { approval_id });
  expect(project.read(".mcp.json")).toBe("{}\n");
});

test("every call and decision is on record, with no content", async () => {
  const { project, chat } = await armed();
  await chat.approved("write_file", { path: ".mcp.json", content: "unusual words" });
  await chat.call("read_file", { path: ".env" });
  const { stdout } = await world.owner(["audit", "--json"]);
  expect(
    JSON.parse(stdout)
      .slice(-5)
      .map(({ kind, door, tool, outcome, project }) => [kind, door, tool, outcome, project]),
  ).toEqual([
    ["call", "stdio", "init", "ok", project.root],
    ["call", "stdio", "write_file", "approval_required", project.root],
    ["decision", "cli", "write_file", "approved", project.root],
    ["call", "stdio", "write_file", "ok", project.root],
    ["call", "stdio", "read_file", "private_file", project.root],
  ]);
  expect(Object.keys(JSON.parse(stdout)[0])).toEqual([
    "time",
    "kind",
    "door",
    "tool",
    "project",
    "outcome",
    "duration_ms",
  ]);
});
