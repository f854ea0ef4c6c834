import { join } from "node:path";
import { expect, test } from "vitest";
import { keepOnLoopback, runIn } from "../plugin/hosts.js";
import { newWorld } from "../support/fixtures.js";
import { findProgram, lacks } from "../support/needs.js";
import { writeFiles } from "../support/world.js";

// Claude Code is not free software, so it is no dependency of the project. .ci/run installs it.
const CLAUDE = findProgram("claude");

test.skipIf(lacks("claude"))(
  "the real Claude Code validates the plugin, installs it, reaches its server and removes it",
  async () => {
    const world = await newWorld();
    world.configure({ roots: [world.root] });
    await keepOnLoopback(world);
    const { root } = world.project("shop");
    // It starts no server in a folder that its user has not trusted.
    writeFiles(world.env.HOME, {
      ".claude.json": JSON.stringify({ projects: { [root]: { hasTrustDialogAccepted: true } } }),
    });
    const claude = (...args) => runIn(world, [CLAUDE, ...args], root);

    for (const _time of [1, 2]) expect(await world.cli(["plugin", "install", "claude"])).toMatchObject({ code: 0 });
    expect(
      (await claude("plugin", "validate", "--strict", join(world.env.TRESTLE_HOME, "plugin", "trestle"))).code,
    ).toBe(0);
    expect((await claude("plugin", "details", "trestle")).stdout).toContain("Skills (7)");
    expect((await claude("mcp", "list")).stdout).toMatch(/plugin:trestle:trestle: .*cli\.js stdio.*Connected/);

    for (const _time of [1, 2]) expect(await world.cli(["plugin", "remove", "claude"])).toMatchObject({ code: 0 });
    expect((await claude("plugin", "list", "--json")).stdout).not.toContain("trestle");
  },
);
