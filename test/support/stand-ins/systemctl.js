// Runs the one unit of the user's as systemd would: with the unit's variables alone, and again when it fails.

import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { args, fail, inHome } from "./shared.js";

const line = args.join(" ");
if (line === "supervise") {
  const unit = readFileSync(inHome(".config/systemd/user/trestle.service"), "utf8");
  const words = (key) =>
    [...unit.matchAll(new RegExp(`^${key}=(.*)`, "gm"))].flatMap(([, rest]) =>
      rest.match(/"(?:\\.|[^"])*"/g).map((word) => JSON.parse(word)),
    );
  const [program, ...rest] = words("ExecStart");
  const env = { HOME: homedir(), ...Object.fromEntries(words("Environment").map((pair) => pair.split(/=(.*)/, 2))) };
  while (spawnSync(program, rest, { env, cwd: homedir(), stdio: "ignore" }).status === 75);
} else if (line === "--user enable --now trestle") {
  spawn(process.argv[1], ["supervise"], { detached: true, stdio: "ignore" }).unref();
} else if (!["--user daemon-reload", "--user disable --now trestle"].includes(line)) fail("Unknown command verb");
