// How often find_code ranks the file that a fix changed among the first few, beside plain BM25.
//
// LOCALIZE_DATA names a folder. Each *.jsonl in it is a set of tasks, one to a line: `repo` (OWNER/NAME), `commit`,
// `query` and `file`. A clone of each repository lies in OWNER/NAME under LOCALIZE_REPOS, or else under that folder.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { PlainBm25 } from "./localize-bm25.mjs";

const CUTS = [1, 3, 5, 10];
/** In percent, at 1 and at 5, for the set that is named `open`. */
const TARGET = { 1: 55, 5: 85 };

export async function* localize(world) {
  const { LOCALIZE_DATA: data, LOCALIZE_REPOS: clones = data } = process.env;
  if (!data) return yield { measure: "Accuracy of `find_code`", ours: "not run: set LOCALIZE_DATA" };
  const sets = readdirSync(data).filter((name) => name.endsWith(".jsonl"));
  if (sets.length === 0) throw new Error(`${data} holds no .jsonl file.`);
  const server = await world.stdio({ args: [world.root, "--profile", "review"] });

  for (const set of sets) {
    const lines = readFileSync(join(data, set), "utf8").split("\n");
    const tasks = lines.filter((line) => line.trim()).map((line) => JSON.parse(line.trim()));
    const all = [];
    for (const repo of new Set(tasks.map((task) => task.repo))) {
      const own = tasks.filter((task) => task.repo === repo);
      const ranks = await ranksIn(world, server, resolve(clones, repo), own);
      all.push(...ranks);
      yield row(repo, ranks);
    }
    const met = Object.entries(TARGET).every(([cut, least]) => percent(all, "ours", cut) >= least);
    yield { ...row(set, all), ...(set === "open.jsonl" && { target: `${TARGET[1]}% at 1, ${TARGET[5]}% at 5`, met }) };
  }
}

let checkouts = 0;

/** The clone stays as it is: a second repository borrows its objects. */
async function ranksIn(world, server, clone, tasks) {
  if (!existsSync(clone)) throw new Error(`Clone ${tasks[0].repo} to ${clone}.`);
  const project = world.project(`checkout-${++checkouts}`, {}, { git: false });
  project.git("clone", "--quiet", "--shared", "--no-checkout", clone, ".");
  const plain = new PlainBm25(project);
  // In the order of time, a checkout changes few files.
  const dated = tasks.map((task) => ({ ...task, time: project.git("show", "-s", "--format=%ct", task.commit) }));
  const ranks = [];
  for (const { commit, query, file } of dated.sort((a, b) => a.time - b.time)) {
    project.git("checkout", "--quiet", "--force", "--detach", commit);
    const { body } = await server.ok("find_code", { query, limit: CUTS.at(-1), project: project.root });
    const paths = [...body.matchAll(/^\d+\. (.*)$/gm)].map(([, path]) => path);
    ranks.push({ ours: paths.indexOf(file) + 1, plain: plain.rank(query).indexOf(file) + 1 });
  }
  return ranks;
}

function percent(ranks, method, cut) {
  return (100 * ranks.filter((rank) => rank[method] >= 1 && rank[method] <= cut).length) / ranks.length;
}

function row(name, ranks) {
  const cells = (method) => CUTS.map((cut) => `${percent(ranks, method, cut).toFixed(1)}%`).join(", ");
  const measure = `\`find_code\` at ${CUTS.join(", ")}, beside plain BM25: ${name}, ${ranks.length} tasks`;
  return { measure, ours: cells("ours"), beside: cells("plain") };
}
