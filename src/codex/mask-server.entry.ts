// Stands between Codex and one of the owner's MCP servers, and masks what the server says.
// Its arguments are the job's folders as JSON, and then the server's command line.

import { launch } from "../base/programs.js";
import { Git } from "../git/git.js";
import { Projects } from "../policy/project.js";
import { Roots } from "../policy/roots.js";

const [given = "[]", command = "", ...args] = process.argv.slice(2);
const roots = new Roots(JSON.parse(given), []);
const rules = { deny: [], allow: [], privatePlaces: [], protectedPlaces: [] };
const projects = new Projects(roots, rules, new Git(roots, process.env));

async function masked(message: string): Promise<string> {
  const maskers = await Promise.all(roots.folders.map(async (root) => (await projects.open(root)).masker));
  const mask = (text: string) => maskers.reduce((each, masker) => masker.lineByLine()(each), text);
  let isChanged = false;
  try {
    const value: unknown = JSON.parse(message, (_key, inner) => {
      const shown = typeof inner === "string" ? mask(inner) : inner;
      isChanged ||= shown !== inner;
      return shown;
    });
    // Writing it anew would round its large numbers.
    return isChanged ? JSON.stringify(value) : message;
  } catch {
    return mask(message);
  }
}

const server = launch(command, args, { stdio: ["inherit", "pipe", "inherit"] });
server.on("exit", (code) => (process.exitCode = code ?? 1));
for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => server.kill(signal));
process.on("exit", () => server.kill());
let unfinished = "";
for await (const text of server.stdout?.setEncoding("utf8") ?? []) {
  const [first, ...rest] = String(text).split("\n");
  const messages = [unfinished + first, ...rest];
  unfinished = messages.pop() ?? "";
  for (const message of messages) process.stdout.write(`${await masked(message)}\n`);
}
