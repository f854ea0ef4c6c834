import { chmodSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";
import { findCodex } from "../../src/sandbox/codex-program.ts";
import { CODEX } from "../support/codex-home.js";
import { testWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

export const AUTO = { approvals: { mode: "auto" } };
export const BWRAP = join(dirname(findCodex(CODEX, [])), "../codex-resources/bwrap");

/** The variables under which Trestle finds no other bubblewrap than this shell script. */
export function withBubblewrap(world, source) {
  writeFiles(world.folder, { "system/bwrap": `#!/bin/sh\n${source}\n` });
  chmodSync(join(world.folder, "system/bwrap"), 0o755);
  return { PATH: `${join(world.folder, "system")}:${world.env.PATH}`, TRESTLE_CODEX_BIN: "no-such-codex" };
}

/** Stands in for Ubuntu's AppArmor profile: bubblewrap works, and what it starts has no capability. */
const RESTRICTED = `for word; do shift; [ "$word" = --cap-add ] && word=--cap-drop; set -- "$@" "$word"; done; exec ${BWRAP} "$@"`;

/** A `sharedServer` whose sandbox is of the kind that `sandboxKind` names, with a way to start a second server. */
export async function sandboxedServer() {
  const isKept = sandboxKind.name === "kept";
  const world = await testWorld({ settings: AUTO });
  afterAll(() => world.close());
  const env = isKept ? {} : withBubblewrap(world, RESTRICTED);
  const another = (options) => world.stdio({ env, ...options });
  const server = await another();
  let projects = 0;
  const armed = async (files, options) => {
    const project = world.project(`project-${++projects}`, files, options);
    return { project, chat: await server.arm(project) };
  };
  return { isKept, world, server, armed, another };
}

/** test/slow changes this to run the same tests with restricted namespaces. */
export const sandboxKind = { name: "kept" };
