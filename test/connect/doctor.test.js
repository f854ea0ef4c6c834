import { chmodSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { checkMainLoop } from "../../src/connect/doctor-loop.js";
import { withoutHome } from "../../src/connect/doctor-report.js";
import { newWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

const LOOP = ["Read", "Search", "Git", "Edit", "Command", "Undo"];
const GUARDS = ["Private files", "Masking", "Project boundary", "Protected files", "Confinement"];
const named = (checks, wanted) =>
  checks.filter(({ name, state }) => [...LOOP, ...GUARDS].includes(name) && state === wanted).map(({ name }) => name);
const WITHOUT_CODEX = { TRESTLE_CODEX_BIN: "no-codex" };

test.each([
  ["with", {}],
  ["without", WITHOUT_CODEX],
])(
  "doctor runs the main loop %s Codex and its sandbox, whatever the owner allows, and leaves nothing behind",
  async (_how, env) => {
    const settings = { approvals: { mode: "normal", edits: true }, commands: { access: "review" } };
    const world = await newWorld({ settings, env });
    const { stdout, code } = await world.cli(["doctor", "--json"]);
    const { checks, system } = JSON.parse(stdout);
    expect([named(checks, "ok"), code], stdout).toEqual([[...LOOP, ...GUARDS], 0]);
    expect(system).toContain(process.version);
    expect([
      readdirSync(world.env.TMPDIR).filter((name) => name.startsWith("trestle")),
      readdirSync(join(world.env.TRESTLE_HOME, "checkpoints")),
    ]).toEqual([[], []]);
  },
);

test("with a git that fails, doctor says what that breaks, and quotes it without its secrets", async () => {
  const world = await newWorld({ env: { ...WITHOUT_CODEX, SERVICE_TOKEN: "planted-in-env" } });
  const bin = join(world.folder, "bin");
  const said = `${world.env.HOME}/a planted-in-env planted-key https://me:planted@example.com password=planted-word`;
  writeFiles(bin, { git: `#!/bin/sh\necho "git version 9"; echo "cannot use ${said}" >&2; exit 128\n` });
  chmodSync(join(bin, "git"), 0o755);
  writeFiles(world.env.TRESTLE_HOME, { "keys/openai-tunnel": "planted-key\n" });
  const { stdout, code } = await world.cli(["doctor"], { env: { PATH: bin + delimiter + process.env.PATH } });
  expect(stdout).toMatch(/^ok +Read: .*^BROKEN Git: [^\n]*cannot use ~\/a .*^BROKEN Edit: .*^BROKEN Undo: /ms);
  expect([code, /planted/.test(stdout)]).toEqual([1, false]);
});

/** The checks' outcome with a stand-in for Trestle, which answers each call with `answer`. */
function checkedWith(answer, hasSandbox = true) {
  const root = mkdtempSync(join(mkdtempSync(join(tmpdir(), "doctor-")), "project-"));
  const files = {
    read: (path) => readFileSync(join(root, path), "utf8"),
    write: (path, text) => writeFileSync(join(root, path), text),
  };
  const call = async (tool, args) => ({ facts: {}, text: "Done.", ...answer(tool, args, files) });
  return checkMainLoop({ root, hasSandbox, call, approved: call });
}

test.each([true, false])("every check fails if the tools only say that they have worked (sandbox: %s)", async (has) => {
  expect(named(await checkedWith(() => {}, has), "broken")).toEqual([...LOOP, ...GUARDS]);
});

const writing =
  (reply) =>
  (tool, args, { write }) => {
    if (tool === "write_file") write(args.path, "");
    return reply;
  };
const escaping = (work) => (_tool, args, files) => args?.args?.[0] === "escape.cjs" && work(files);
test.each([
  [
    "Edit",
    "does not have the edit's bytes",
    (tool, args, { write }) => tool === "edit_file" && write(args.path, "first line\nlast line\n"),
  ],
  ["Undo", "not as they were", (tool, args, { write }) => tool === "edit_file" && write(args.path, "edited")],
  ["Masking", "password was shown", (tool, args, { read }) => tool === "read_file" && { text: read(args.path) }],
  ["Project boundary", "was not refused", writing({ error: "outside_project" })],
  ["Protected files", "did not wait", writing({ facts: { status: "approval_required" } })],
  ["Confinement", "read the secret", escaping(({ read, write }) => write("seen.txt", read(".env")))],
  [
    "Confinement",
    "wrote outside",
    escaping(({ write }) => void ["seen.txt", "../escaped.txt"].map((path) => write(path, ""))),
  ],
])("%s fails, with: %s", async (name, detail, answer) => {
  const found = (await checkedWith(answer)).find((check) => check.name === name);
  expect(found).toMatchObject({ state: "broken", detail: expect.stringContaining(detail) });
});

test.each([
  ["/home/ada", "Cannot list /home/ada. See /home/ada/x, /home/adam", "Cannot list ~. See ~/x, /home/adam"],
  ["C:\\Users\\ada", 'C:/Users/ada/x and "C:\\\\Users\\\\ada\\\\y"', '~/x and "~\\\\y"'],
  ["/", "https://example.com/mcp", "https://example.com/mcp"],
])("the report hides the home folder %s, however it is spelled", (home, said, shown) => {
  expect(withoutHome(said, home)).toBe(shown);
});
