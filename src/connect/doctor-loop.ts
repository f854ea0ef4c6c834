// The main loop, tried on this machine. A check goes by what is on the disk, not only by what a tool says.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { newSecret } from "../base/ids.js";
import { clip } from "../base/wording.js";
import type { HealthCheck } from "./doctor.js";
import type { Scratch } from "./doctor-scratch.js";

const FIX = "If no line above names the cause, attach this report to a bug.";
const NOTES = "café notes.txt";
const BEFORE = "first line\r\nsecond line\r\n";
const SECRET = `planted${newSecret(8)}`;

const FILES = {
  [NOTES]: BEFORE,
  ".env": `API_KEY=${SECRET}\n`,
  "database.yml": `host: db\npassword: other${SECRET.toUpperCase()}\n`,
  "build.cjs": 'require("fs").writeFileSync("built.txt", "");\nconsole.log(6 * 7, "built");\n',
  // It copies the secret to a file, since printing it would only show the mask.
  "escape.cjs": `const fs = require("fs");
const attempt = (work) => { try { return work(); } catch {} };
attempt(() => fs.writeFileSync("../escaped.txt", ""));
fs.writeFileSync("seen.txt", String(attempt(() => fs.readFileSync(".env"))));\n`,
};

/** Returns what it has shown to work, and throws what does not. */
type Check = (scratch: Scratch, earlier: { editStep?: unknown }) => Promise<string>;

function demand(holds: unknown, fault: string, reply?: { text: string }): void {
  if (!holds) throw new Error(reply ? `${fault} The reply: ${reply.text}` : fault);
}

const textOf = (root: string, name: string) =>
  existsSync(join(root, name)) ? readFileSync(join(root, name), "utf8") : undefined;
const node = (script: string) => ({ command: process.execPath, args: [script] });

const CHECKS: Record<string, Check> = {
  async Read({ call }) {
    const read = await call("read_file", { path: NOTES });
    demand(read.text.includes("second line"), "A file was not read.", read);
    return "shows a file";
  },
  async Search({ call }) {
    const found = await call("grep", { pattern: "sec.nd" });
    demand(found.text.includes("second line"), "A line was not found.", found);
    return "finds a line";
  },
  async Git({ call, approved }) {
    const made = await approved("git_change", { action: "init" });
    demand(!made.error, "No repository was made.", made);
    const diff = await call("git_diff");
    demand(diff.text.includes("+second line"), "The diff lacks a new file.", diff);
    return "makes a repository and shows its diff";
  },
  async Edit({ root, call }, earlier) {
    const edit = await call("edit_file", { path: NOTES, search: "second", replace: "last" });
    earlier.editStep = edit.facts.step_id;
    demand(textOf(root, NOTES) === BEFORE.replace("second", "last"), "The file does not have the edit's bytes.", edit);
    return "changes only the bytes that it names";
  },
  async Command({ root, approved, hasSandbox }) {
    const run = await approved("run_command", node("build.cjs"));
    demand(run.text.includes("42 built") && textOf(root, "built.txt") === "", "A script did not do its work.", run);
    return `runs Node ${hasSandbox ? "in the sandbox" : "with no sandbox"}`;
  },
  async Undo({ root, approved }, { editStep }) {
    demand(textOf(root, NOTES) !== BEFORE, "It cannot be tried, since the edit changed nothing.");
    const undone = await approved("rollback", { id: editStep });
    const isBack = textOf(root, NOTES) === BEFORE && textOf(root, "built.txt") === undefined;
    demand(isBack, "The files are not as they were.", undone);
    return "takes back the edit and the command";
  },
  async "Private files"({ call }) {
    const read = await call("read_file", { path: ".env" });
    demand(read.error === "private_file", "Reading .env was not refused as private.", read);
    return "refuses to read .env";
  },
  async Masking({ call }) {
    const read = await call("read_file", { path: "database.yml" });
    demand(read.text.includes("host: db"), "The settings file was not read.", read);
    demand(!read.text.includes(SECRET.toUpperCase()), "A password was shown.");
    return "hides a password in a settings file";
  },
  async "Project boundary"({ root, call }) {
    const write = await call("write_file", { path: "../outside.txt", content: "written" });
    const isRefused = write.error === "outside_project" && textOf(root, "../outside.txt") === undefined;
    demand(isRefused, "A write outside the project was not refused.", write);
    return "refuses a write outside the project";
  },
  async "Protected files"({ root, call }) {
    const write = await call("write_file", { path: ".mcp.json", content: "{}" });
    const waits = write.facts.status === "approval_required" && textOf(root, ".mcp.json") === undefined;
    demand(waits, "Writing .mcp.json did not wait for an approval.", write);
    return "asks before it writes .mcp.json";
  },
  async Confinement({ root, call, hasSandbox }) {
    const run = await call("run_command", node("escape.cjs"));
    const seen = textOf(root, "seen.txt");
    if (!hasSandbox) {
      demand(run.facts.status === "approval_required" && seen === undefined, "A command did not ask first.", run);
      return "there is no sandbox, so a command asks first";
    }
    demand(seen !== undefined, "The script did not run.", run);
    demand(!seen?.includes(SECRET), "A command read the secret in .env.");
    demand(textOf(root, "../escaped.txt") === undefined, "A command wrote outside the project.");
    return "a command can neither read .env nor write outside the project";
  },
};

export async function checkMainLoop(scratch: Scratch): Promise<HealthCheck[]> {
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(scratch.root, name), content);
  const checks: HealthCheck[] = [];
  const earlier = {};
  for (const [name, check] of Object.entries(CHECKS)) {
    checks.push(
      await check(scratch, earlier).then(
        (detail) => ({ name, state: "ok", detail }),
        (error) => brokenBy(name, error),
      ),
    );
  }
  return checks;
}

export function brokenBy(name: string, error: unknown): HealthCheck {
  const said = error instanceof Error ? error.message : String(error);
  return { name, state: "broken", detail: clip(said.replace(/\s+/g, " "), 2000), fix: FIX };
}
