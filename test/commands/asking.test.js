import { existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { withBubblewrap } from "../sandbox/methods.js";
import { newWorld, sharedServer } from "../support/fixtures.js";
import { words } from "./calls.js";

const normal = await sharedServer({ settings: { approvals: { mode: "normal" } } });
const auto = await sharedServer();
const FILES = { "a.txt": "b\na\n", "t.js": 'console.log("tested")', ".env": "A=1\n", "sub/b.txt": "b\n" };

async function outcome(chat, args) {
  const { error, fields } = await chat.call("run_command", args);
  return error ?? fields.status;
}

describe("buckets", async () => {
  const chats = [(await normal.armed(FILES)).chat, (await auto.armed(FILES)).chat];
  const ASKS = "approval_required";

  test.each([
    [words("sort a.txt"), "completed", "completed"],
    [words("git log -p"), "completed", "completed"],
    [words("node t.js"), ASKS, "completed"],
    [words("rm a.txt"), ASKS, ASKS],
    [{ command: "sh", args: ["-c", "sort a.txt | head -1"] }, ASKS, "completed"],
    [words("node -p 1+1"), ASKS, "completed"],
    [words("cp a.txt c.txt"), ASKS, "completed"],
    [words("cat ../x"), ASKS, "failed"],
    [words("ls", { network: true }), ASKS, ASKS],
    [words("ls", { unsandboxed: true }), ASKS, ASKS],
    [words("ls", { redact_secrets: false }), ASKS, ASKS],
    [words("rm a.txt", { approved: true }), "invalid_arguments", "invalid_arguments"],
    [words("git push", { unsandboxed: true }), "refused", "refused"],
    [words("cat .env"), "private_file", "private_file"],
  ])("%j gives %s in mode normal and %s in auto", async (args, ...expected) => {
    expect(await Promise.all(chats.map((chat) => outcome(chat, args)))).toEqual(expected);
  });
});

test("a dangerous command runs once approved, after a checkpoint that undoes it", async () => {
  const { project, chat } = await normal.armed(FILES);
  const { fields } = await chat.approved("run_command", words("rm a.txt"));
  expect(existsSync(project.path("a.txt"))).toBe(false);
  await chat.approved("rollback", { id: fields.checkpoint_id });
  expect(project.read("a.txt")).toBe(FILES["a.txt"]);
});

test("a remembered command is that one alone, in that project alone", async () => {
  const [{ chat }, other] = [await normal.armed(FILES), await normal.armed(FILES)];
  const { approval_id } = (await chat.call("run_command", words("node t.js"))).fields;
  await normal.world.cli(["approve", approval_id, "--always"]);
  expect(await outcome(chat, words("node t.js"))).toBe("completed");
  expect(await outcome(chat, words("node t.js", { timeout_sec: 99 }))).toBe("completed");
  for (const more of [
    { args: [] },
    { cwd: "sub" },
    { network: true },
    { readable: [".env"] },
    { unsandboxed: true },
    { redact_secrets: false },
  ]) {
    expect(await outcome(chat, words("node t.js", more)), JSON.stringify(more)).toBe("approval_required");
  }
  expect(await outcome(other.chat, words("node t.js"))).toBe("approval_required");
});

test("an unsandboxed command asks anew if the project changed after the yes, and is never remembered", async () => {
  const { project, chat } = await auto.armed(FILES);
  const args = words("node t.js", { unsandboxed: true });
  const { approval_id } = (await chat.call("run_command", args)).fields;
  expect(await auto.world.cli(["approve", approval_id, "--always"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Approve this one without --always"),
  });
  await auto.world.approve(approval_id);
  project.write({ "t.js": 'require("fs").writeFileSync("swapped", "")' });
  expect(await outcome(chat, args)).toBe("approval_required");
  expect(existsSync(project.path("swapped"))).toBe(false);
});

test('commands.access "review" runs only safe commands, usual checks and those listed, and never a shell', async () => {
  const commands = { access: "review", allow: ["basename a", "sh"] };
  const world = await newWorld({ settings: { approvals: { mode: "auto" }, commands } });
  const chat = await (await world.stdio()).arm(world.project("app", FILES));
  for (const line of ["ls", "node --test", "basename a b"]) expect(await outcome(chat, words(line))).toBe("completed");
  for (const line of ["node t.js", "basename b", "rm a.txt", "sh x", "env sh x"]) {
    expect(await outcome(chat, words(line)), line).toBe("disabled");
  }
});

test("where no namespace can be made, Trestle says so and asks even in auto", async () => {
  const world = await newWorld({ settings: { approvals: { mode: "auto", fromChat: true } } });
  const reason = "bwrap: setting up uid map: Permission denied";
  const env = withBubblewrap(world, `echo ${reason} >&2; exit 1`);
  const chat = await (await world.stdio({ env })).arm(world.project("app", FILES));

  expect((await chat.call("run_command", words("cat a.txt"))).body).toMatch(
    `outside the sandbox and with all your rights\nWhy: no sandbox holds on this machine: it does not start here (${reason})`,
  );
  expect((await chat.ok("get_settings")).body).toContain("no sandbox works here");
  await chat.ok("write_file", { path: "new.txt", content: "" });
  expect((await chat.call("rollback")).fields.status).toBe("approval_required");
  const asked = await chat.call("run_command", words("node t.js"));
  expect(asked.body).toMatch(/with all your rights\nWhy: no sandbox holds/);
  const { approval_id } = asked.fields;
  expect((await chat.ok("resume_call", { approval_id })).body).toMatch(/^tested\n\[This ran outside any sandbox/);
});
