// node scripts/release.mjs TAG: checks the tag against the version, and writes the files to publish to release/.
import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const VERSIONED = [
  "package.json",
  "package-lock.json",
  "server.json",
  "plugin/.claude-plugin/plugin.json",
  "plugin/.codex-plugin/plugin.json",
];

const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));
function pack(args, cwd) {
  const printed = execSync(`npm pack --json ${args}`, { cwd, stdio: ["ignore", "pipe", "inherit"] });
  // npm 12 gives an object by package name, and older ones a list.
  return Object.values(JSON.parse(printed))[0];
}

const [tag = "absent"] = process.argv.slice(2);
const mismatches = VERSIONED.map((file) => [file, readJson(file).version])
  .filter(([, version]) => tag !== `v${version}`)
  .map(([file, version]) => `${file} has version ${version}, so the tag must be v${version}, not ${tag}.`);
if (mismatches.length > 0) {
  console.error(mismatches.join("\n"));
  process.exit(1);
}

rmSync("release", { recursive: true, force: true });
for (const { path } of pack("--dry-run", ".").files) cpSync(path, `release/package/${path}`);
// npm warns whoever installs a tarball that has a `prepare` script, although it never runs it there.
const { scripts, devDependencies, imports, overrides, allowScripts, ...shipped } = readJson("package.json");
writeFileSync("release/package/package.json", `${JSON.stringify(shipped, null, 2)}\n`);
const { filename } = pack("./package", "release");
rmSync("release/package", { recursive: true });

const bytes = readFileSync(`release/${filename}`);
writeFileSync("release/SHA256SUMS", `${createHash("sha256").update(bytes).digest("hex")}  ${filename}\n`);
console.log(`release/${filename}`);
