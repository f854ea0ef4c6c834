import { constants, copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findCodex } from "../../src/sandbox/codex-program.ts";
import { DONE } from "../codex/delegating.js";
import { BWRAP, withBubblewrap } from "../sandbox/methods.js";
import { CODEX } from "../support/codex-home.js";
import { newWorld } from "../support/fixtures.js";

/** Stands in for Ubuntu's AppArmor profile: bubblewrap works, and what it starts has no capability. */
const RESTRICTED = `for word; do shift; [ "$word" = --cap-add ] && word=--cap-drop; set -- "$@" "$word"; done; exec ${BWRAP} "$@"`;

/** Codex without its own copy of bubblewrap, which Trestle would find unrestricted. */
function codexAlone() {
  const folder = mkdtempSync(join(CODEX, "../../../../.codex-alone-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const bin = dirname(findCodex(CODEX, []));
  mkdirSync(join(folder, "bin"));
  for (const name of readdirSync(bin))
    copyFileSync(join(bin, name), join(folder, "bin", name), constants.COPYFILE_FICLONE);
  return join(folder, "bin", "codex");
}

test("with restricted namespaces, a job goes on in a new sandbox when a private file appears", async () => {
  const world = await newWorld();
  const project = world.project("app", { "a.txt": "a\n" });
  const env = { ...withBubblewrap(world, RESTRICTED), TRESTLE_CODEX_BIN: codexAlone() };
  const chat = await (await world.stdio({ env })).arm(project);
  const late = () => {
    project.write({ ".env.local": "LATE_TOKEN=planted-between-1\n" });
    return { shell: "tr a-z A-Z < .env.local; touch second" };
  };
  world.model.script({ shell: "touch first" }, late, DONE);
  const { body } = await chat.ok("implement", { task: "Go." });
  expect(body).toMatch(/exit 0: touch first.*exit 0: tr a-z/s);
  expect(world.model.requests.at(-1).output).toContain("LATE_TOKEN=");
  expect(world.model.requests.at(-1).text).not.toMatch(/planted/i);
});
