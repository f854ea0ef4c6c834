import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";
import { script, words } from "./calls.js";

const { world, armed } = await sharedServer({ settings: { approvals: { mode: "auto" } } });
const other = world.project("other", { "a.txt": "a\n" });
const { project, chat } = await armed({
  "a.txt": "a && b\n",
  "plain.sh": "echo hi\n",
  ".env": "API_KEY=1\n",
  ".mcp.json": "{}",
  "client.js": 'require("net").connect(Number(process.argv[2]), "127.0.0.1");',
});

test.each([
  [words("no-such-program"), "not_found", "There is no executable no-such-program on PATH"],
  [words("./plain.sh"), "not_found", "is not marked executable"],
  [words("plain.sh"), "not_found", "give ./plain.sh"],
  [{ command: "npm test" }, "invalid_arguments", 'as in command: "npm", args: ["test"]'],
  [words("echo x > a.txt"), "invalid_arguments", "> is shell syntax"],
  [words("rm plain.sh && ls a.txt"), "invalid_arguments", "&& is shell syntax"],
  [words("CI=1 npm test"), "invalid_arguments", "give env: {"],
  [words("git -C . stash"), "refused", '{"action":"stash"}'],
  [words("cd src"), "invalid_arguments", "Give the folder as cwd"],
  [words("echo a\0b"), "invalid_arguments", "NUL"],
  [words("ls", { cwd: "a.txt" }), "invalid_arguments", "a.txt is a file"],
  [words("ls", { cwd: "nowhere" }), "not_found", "nowhere"],
  [words("ls", { cwd: ".." }), "outside_project", "outside the project"],
  [{ command: "echo", args: ["x".repeat(16_000)] }, "over_limit", "Write the script to a file"],
])("bad input %# is refused with its cause", async (args, error, cause) => {
  expect(await chat.call("run_command", args)).toMatchObject({ error, body: expect.stringContaining(cause) });
});

test("arguments reach the program as typed", async () => {
  const args = ["$HOME", "`id`;", "*", "", "a b", "'\"\\", "é漢\nx"];
  const { body } = await chat.ok("run_command", { command: "printf", args: ["<%s>", ...args] });
  expect(body).toBe(args.map((arg) => `<${arg}>`).join(""));
  expect((await chat.ok("run_command", words("grep -c && a.txt"))).body).toBe("1");
});

test("a command that reads its input finds it at an end", async () => {
  expect(await chat.ok("run_command", words("cat"))).toMatchObject({ body: "No output.", fields: { exit_code: "0" } });
});

test.each([
  ["asks for input", script(project, "read name < /dev/tty"), "gets no input and no terminal"],
  ["expects a glob to be expanded", words("ls *.txt"), "*.txt was passed as typed"],
  ["makes a tag", script(project, "git tag v1; false"), "are not kept"],
  ["writes outside", script(project, "touch ../x"), "commands.writable"],

  ["writes a protected file", script(project, "echo > .mcp.json"), "Write it with an edit"],
  ["reads a private file", script(project, "grep -H . .env; false"), '"readable":[".env"]'],
  ["lacks a value of .env", script(project, "echo API_KEY is required; false"), '"readable":[".env"]'],
  ["reads another project", script(project, "cat ../other/a.txt"), `"readable":["${other.path("a.txt")}"]`],
  ["looks a name up itself", script(project, "echo getaddrinfo ENOTFOUND a.invalid; false"), "only through the proxy"],
  ["connects to a server", words("node client.js 40000"), "Start the server with run_command and wait_sec: 0"],
])("a command that fails because it %s is told that alone", async (_why, args, hint) => {
  const { fields, body } = await chat.ok("run_command", args);
  expect(fields.status).toBe("failed");
  expect(body.match(/^\[.*\]$/gm)).toEqual([expect.stringContaining(hint)]);
});

test.each(["ModuleNotFoundError: No module named 'yaml'", "cat: nowhere.txt: No such file", "403 Forbidden"])(
  "the sandbox is not blamed for %s",
  async (line) => {
    expect((await chat.ok("run_command", script(project, `echo "${line}"; false`))).body).toBe(line);
  },
);

test("an ordinary failure gives its exit code and both streams in order, and blames nothing", async () => {
  const { fields, body } = await chat.ok(
    "run_command",
    script(project, "echo 1; echo 2 > /dev/stderr; echo 3; exit 7"),
  );
  expect({ ...fields, body }).toMatchObject({ status: "failed", exit_code: "7", body: "1\n2\n3" });
});
