import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Log } from "../../src/base/log.ts";
import { Masker } from "../../src/policy/masker.ts";

test("a full log is moved aside, and what is written is masked", () => {
  const folder = mkdtempSync(join(tmpdir(), "trestle-log-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "trestle.log");
  writeFileSync(path, Buffer.alloc(6 * 2 ** 20));

  new Log(path, (text) => new Masker().mask(text)).write("fault", `token ghp_${"a1B2".repeat(9)} refused`);
  expect(readdirSync(folder).sort()).toEqual(["trestle.log", "trestle.log.1"]);
  expect(JSON.parse(readFileSync(path, "utf8"))).toMatchObject({ event: "fault", detail: "token «masked» refused" });
});
