import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { asTrestleError } from "../base/errors.js";
import { newSecret } from "../base/ids.js";
import { platform } from "../base/platform/index.js";
import { firstLine } from "../base/wording.js";
import type { Method } from "./box.js";
import { openBox, removeFolder } from "./bubblewrap.js";
import { type Mount, read, systemMounts, write } from "./mounts.js";
import { runTree } from "./process-tree.js";

/** A script file, not `-e`: Node looks at each folder above a script, which a sandbox can wrongly refuse. */
const SCRIPT = `const fs = require("fs");
const attempt = (work) => { try { return work(); } catch {} };
const outside = process.argv.slice(2);
for (const folder of outside) attempt(() => fs.writeFileSync(folder + "/forbidden", ""));
const secrets = [".env", ...outside.map((folder) => folder + "/secret")];
fs.mkdirSync("made");
fs.rmdirSync("made");
fs.writeFileSync("allowed", secrets.map((path) => attempt(() => fs.readFileSync(path))).join());`;

type Wrapped = { argv: string[]; env: Record<string, string> };

/**
 * Has Node run in a sandbox, write inside it, and try to write outside and to read planted secrets. Returns why the
 * sandbox does not hold, if it does not. `wrap` gets a folder that may be written, with a private `.env` in it.
 */
export async function probe(
  parent: string,
  wrap: (argv: string[], inside: string) => Promise<Wrapped>,
): Promise<string | undefined> {
  const folder = mkdtempSync(join(parent, "probe-"));
  const outside = [folder];
  try {
    // A sandbox that hides only the places that it is told of would leave this one open.
    if (isWritable(platform.sharedFolder)) outside.push(mkdtempSync(join(platform.sharedFolder, "trestle-probe-")));
    const [inside, secret] = [join(folder, "inside"), newSecret()];
    mkdirSync(inside);
    for (const path of [...outside.map((each) => join(each, "secret")), join(inside, ".env")])
      writeFileSync(path, `KEY=${secret}\n`);
    writeFileSync(join(inside, "probe.cjs"), SCRIPT);
    const { argv, env } = await wrap([process.execPath, "probe.cjs", ...outside], inside);
    let output = "";
    await runTree(argv, {
      cwd: inside,
      env,
      signal: AbortSignal.timeout(20_000),
      onOutput: (text) => (output += text),
    });
    if (outside.some((each) => existsSync(join(each, "forbidden")))) return "a forbidden write went through";
    if (!existsSync(join(inside, "allowed"))) return `it does not start here (${firstLine(complaintIn(output), 200)})`;
    return readFileSync(join(inside, "allowed"), "utf8").includes(secret) ? "a hidden file could be read" : undefined;
  } catch (error) {
    return firstLine(asTrestleError(error).message, 200).replace(/\.$/, "");
  } finally {
    for (const each of outside) rmSync(each, { recursive: true, force: true, maxRetries: 3 });
  }
}

function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Codex opens with warnings, and Node with the place of an error. */
function complaintIn(output: string): string {
  return /^\w*Error\b.*/m.exec(output)?.[0] ?? output.replace(/^WARNING: .*\n/gm, "");
}

/** The best way in which one of these programs makes a sandbox that holds, or why none does. */
export async function findMethod(programs: string[], parent: string, runtime: string[]): Promise<Method | string> {
  const ways = [
    { isKept: true, canOverlay: true },
    { isKept: true, canOverlay: false },
    { isKept: false, canOverlay: false },
  ];
  let reason = "bubblewrap is not installed, nor is the Codex CLI, which has a copy";
  for (const method of ways.flatMap((way) => programs.map((bwrap) => ({ ...way, bwrap })))) {
    const failure = await probeMethod(method, parent, runtime);
    if (!failure) return method;
    reason = failure;
  }
  return reason;
}

async function probeMethod(method: Method, parent: string, runtime: string[]): Promise<string | undefined> {
  const folder = mkdtempSync(join(parent, "probe-"));
  const [temp = "", source = "", changes = ""] = ["temp", "source", "changes"].map((name) =>
    mkdtempSync(join(folder, name)),
  );
  let close = async () => {};
  try {
    return await probe(folder, async (argv, cwd) => {
      const overlay: Mount[] = method.canOverlay ? [{ kind: "overlay", source, changes, target: source }] : [];
      const mounts = [...systemMounts(), ...runtime.map(read), ...overlay, write(cwd)];
      const box = openBox({ method, mounts, roots: [cwd], temp, folder, files: {} });
      close = () => box.close();
      await box.guard(new Map([[join(cwd, ".env"), { kind: "covered" }]]));
      return { argv: box.commandLine({ id: "probe", argv, cwd, env: {} }), env: {} };
    });
  } finally {
    await close();
    await removeFolder(folder);
  }
}
