import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { beforeAll, expect, test } from "vitest";
import { OLDEST_CODEX } from "../../src/codex/codex.js";
import { addFile, DONE, eventually, newDelegate, SECRET, WRITE } from "../codex/delegating.js";
import { processesWith } from "../support/fixtures.js";

const INSTALLED = fileURLToPath(new URL(`../../node_modules/.cache/codex-${OLDEST_CODEX}`, import.meta.url));

// It is 330 MB, so it is fetched when first needed, and not with the other packages.
beforeAll(() => {
  if (existsSync(INSTALLED)) return;
  mkdirSync(dirname(INSTALLED), { recursive: true });
  const prefix = mkdtempSync(`${INSTALLED}-`);
  const flags = ["--prefix", prefix, "--no-audit", "--no-fund", "--ignore-scripts"];
  execFileSync("npm", ["install", ...flags, `@openai/codex@${OLDEST_CODEX}`], { cwd: prefix });
  renameSync(prefix, INSTALLED);
}, 600_000);

test("the oldest supported Codex reads, writes after a follow-up, is verified and is cancelled", async () => {
  const env = { TRESTLE_CODEX_BIN: join(INSTALLED, "node_modules/@openai/codex/bin/codex.js") };
  const { world, call, project, reply, cancel } = await newDelegate({ env });
  expect((await call("codex_doctor", {})).body).toMatch(new RegExp(`^Codex is ready.*Version: ${OLDEST_CODEX}`, "s"));
  const app = project();
  const config = app.read("../../codex-home/config.toml");

  const read = await app.delegate({ verify: [["cat", "new.txt"]] }, { shell: "cat a.txt .env; touch x" }, DONE);
  expect(read.requests[1].output).toContain("three");
  expect(read.requests[1].output).not.toContain(SECRET);
  expect([read.fields.status, existsSync(app.path("x"))]).toEqual(["failed", false]);

  const wrote = await reply(read, WRITE, addFile("new.txt", "new"), DONE);
  expect(wrote.body).toMatch(/2 model requests.*exit 0: cat new\.txt.*\+\+\+ b\/new\.txt/s);

  const asked = await reply(read, { sandbox: "read-only" }, { shell: "touch approved", escalate: "Please" }, DONE);
  await world.approve(asked.fields.approval_id);
  await call("resume_call", { approval_id: asked.fields.approval_id });
  expect(existsSync(app.path("approved"))).toBe(true);

  const command = `sleep 601.${process.pid}`;
  const job = await app.delegate({ ...WRITE, wait_sec: 0 }, { shell: `touch y; ${command}` }, { hang: true });
  await eventually(() => existsSync(app.path("y"))).toBe(true);
  expect((await cancel(job)).fields.status).toBe("cancelled");
  await eventually(() => processesWith(command)).toEqual([]);
  expect(app.read("../../codex-home/config.toml")).toBe(config);
});
