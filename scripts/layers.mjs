// Checks that each folder of src/ imports only from the folders before it in this list. Biome checks for cycles.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

const LAYERS = [
  ...["base", "policy", "sandbox", "jobs"],
  ...["syntax", "git", "history", "edit", "workspace", "lsp", "sources", "commands", "consult", "codex"],
  ...["tools", "render"],
  ...["server", "connect", "owner", "console", "cli"],
];
const IMPORT = /\b(?:from|import)[ (]"(\.[^"]*\.js|@modelcontextprotocol\/[^"]*)"/g;

const errors = [];
for (const name of readdirSync("src", { recursive: true }).filter((name) => /\.tsx?$/.test(name))) {
  const file = name.replaceAll("\\", "/");
  const layer = LAYERS.indexOf(file.split("/")[0]);
  if (layer === -1) errors.push(`src/${file} is in no layer. Add its folder to scripts/layers.mjs.`);
  for (const [, target] of readFileSync(`src/${file}`, "utf8").matchAll(IMPORT)) {
    // Only the server and the layers above it know MCP.
    const folder = target.startsWith(".") ? posix.join(file, "..", target).split("/")[0] : "server";
    if (LAYERS.indexOf(folder) > layer) errors.push(`src/${file} imports ${target}, which belongs to a higher layer.`);
  }
}
for (const error of errors) console.error(error);
process.exitCode = errors.length > 0 ? 1 : 0;
