import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { existsSync, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual as isSame } from "node:util";
import { timed } from "../bench/timing.mjs";
import { treeOf } from "../test/edit/tree.js";
import { APPROVING, processesIn, query, settled, within } from "./probes.mjs";
import { Rule, scaled } from "./rules.mjs";

const KILLS = 300;
const FILES = 60;

/** Generation N of a project: every file says N, and one has N in its name. */
function generation(number) {
  const paths = [...Array.from({ length: FILES }, (_, index) => `src/f${index}.txt`), `only/${number}.txt`];
  return Object.fromEntries(paths.map((path) => [path, `${path} of generation ${number}\n`.repeat(40)]));
}

/** The generation that a project wholly is, with nothing else in it. */
function generationOf(project) {
  const tree = treeOf(project.root);
  const number = Number(/generation (\d+)/.exec(tree["src/f0.txt"])?.[1]);
  const files = Object.entries(tree).flatMap(([path, entry]) => {
    if (entry === "folder") return ["src", "only"].includes(path) ? [] : [[path, entry]];
    return [[path, entry.replace(/^\d+ x1 /, "")]];
  });
  return isSame(Object.fromEntries(files), generation(number)) ? number : undefined;
}

function editsBetween(from, to) {
  const old = Object.values(generation(from));
  const edits = Object.entries(generation(to)).map(([path, replace], index) => ({ path, search: old[index], replace }));
  return { edits: [{ op: "rename", path: `only/${from}.txt`, to: `only/${to}.txt` }, ...edits] };
}

export async function* kills(world, { scale }) {
  world.configure({ approvals: { mode: "auto" } });
  const rules = {
    whole: new Rule("Kills that tore a batch or a commit, or lost one that was reported done"),
    usable: new Rule("Kills after which the next call failed"),
    saved: new Rule("Steps that were lost, or did not restore their bytes"),
    ended: new Rule("Kills that left a job running"),
    named: new Rule("Jobs whose result does not name the file that they made"),
    stray: new Rule("Kills that left a process"),
  };
  // It outlives every kill, as a host's second server would. It is the next to be called after every other kill.
  const survivor = await world.stdio(APPROVING);
  const trial = { world, rules, survivor, halfDone: 0, steps: [] };
  const kinds = [];
  for (const kind of [edits, rollbacks, commits, commands, edits, rollbacks, commits, codexJobs]) {
    const project = world.project(`project-${kinds.length}`, generation(0));
    const { token } = await survivor.arm(project);
    kinds.push({ project, token, ...(await kind(trial, project, survivor.session(token))) });
  }

  let server = await world.stdio(APPROVING);
  for (let round = 0; round < scaled(KILLS, scale, 3 * kinds.length); round++) {
    const kind = kinds[round % kinds.length];
    const chat = server.session(kind.token);
    // An undisturbed run shows that the last kill broke nothing, and how long the work takes.
    const calm = await kind.prepare(chat);
    let reply;
    const ms = await timed(async () => (reply = await settled(calm.call())));
    if (!rules.usable.check(!reply.isError, reply.text)) kind.fix?.();
    else await calm.check(chat, true);

    const work = await kind.prepare(chat, true);
    const watcher = watch(kind.project.path(kind.watched));
    const firstWrite = new Promise((resolve) => watcher.on("change", resolve));
    const call = settled(work.call());
    // The writes take a few of a call's milliseconds, so half the kills are timed from the first of them.
    if (randomInt(2)) await sleep(Math.random() * ms);
    else await Promise.race([firstWrite, call]).then(() => spin(Math.random() * kind.writingMs));
    process.kill(server.pid, "SIGKILL");
    // A Codex job outlives its server, so a crash must take its worker too. An idle one may have left already.
    const workers = processesIn(world).filter(({ command }) => command.includes("cli.js worker"));
    if (workers.length > 0) spawnSync("sh", ["-c", 'kill -KILL "$@"', "sh", ...workers.map(({ pid }) => String(pid))]);
    watcher.close();
    const isDone = !(await call).isError;
    await server.close();

    const strays = () => processesIn(world).filter(({ pid }) => pid !== survivor.pid);
    if (
      !rules.stray.check(
        await within(10, () => strays().length === 0),
        strays().map(({ command }) => command),
      )
    ) {
      // Some end with their parents before their turn comes, which `process.kill` would take for an error.
      spawnSync("sh", ["-c", 'kill -KILL "$@"', "sh", ...strays().map(({ pid }) => String(pid))]);
    }
    if (work.isHalfDone()) trial.halfDone++;
    if (randomInt(2)) await work.check(survivor.session(kind.token), isDone);
    server = await world.stdio(APPROVING);
    await work.check(server.session(kind.token), isDone);
  }

  for (const { id, project, chat, number } of trial.steps) {
    const { isError, text } = await chat.call("rollback", { id });
    rules.saved.check(!isError && generationOf(project) === number, `${id} of generation ${number}: ${text}`);
  }
  const leftOver = readdirSync(join(world.env.TRESTLE_HOME, "journal"));
  rules.whole.check(leftOver.length === 0, `The journal still holds ${leftOver}`);
  rules.usable.check(isSame(query(world, "PRAGMA integrity_check"), ["ok"]), "The store is damaged");

  const measure = "Kills that fell in the middle of the writes, or of a job";
  yield { measure, ours: trial.halfDone, target: "some", met: trial.halfDone > 0 };
  for (const rule of Object.values(rules)) yield rule.row();
}

/** A timer is too coarse. */
function spin(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** Work that takes the files from one generation to another, and must save the first before it does. */
function batches({ rules, steps }, project, chat, next, earlier = []) {
  const known = new Set(earlier);
  return {
    watched: "src",
    writingMs: 4,
    prepare(victim) {
      const from = generationOf(project);
      const { to, tool, args } = next(from);
      let isChecked = false;
      const check = async (checker, isDone) => {
        const listed = (await checker.ok("checkpoints")).body.match(/^step_\w+/gm) ?? [];
        const now = generationOf(project);
        rules.whole.check(now === to || (now === from && !isDone), `${tool} from ${from} to ${to} left ${now}`);
        if (isChecked) return;
        isChecked = true;
        const fresh = listed.filter((id) => !known.has(id) && known.add(id));
        rules.saved.check(fresh.length > 0 === (now === to), `${tool} from ${from} left ${now} and steps ${fresh}`);
        steps.push(...fresh.slice(0, 1).map((id) => ({ id, project, chat, number: from })));
      };
      return { call: () => victim.call(tool, args), check, isHalfDone: () => generationOf(project) === undefined };
    },
  };
}

function edits(trial, project, chat) {
  return batches(trial, project, chat, (from) => ({
    to: from + 1,
    tool: "edit_pack",
    args: editsBetween(from, from + 1),
  }));
}

async function rollbacks(trial, project, chat) {
  const ids = [];
  for (const from of [0, 1, 2]) ids.push((await chat.ok("edit_pack", editsBetween(from, from + 1))).fields.step_id);
  return batches(
    trial,
    project,
    chat,
    (from) => {
      const to = (from + 1) % ids.length;
      return { to, tool: "rollback", args: { id: ids[to] } };
    },
    ids,
  );
}

function commits({ rules }, project) {
  return {
    watched: ".git",
    writingMs: 30,
    fix: () => project.git("reset", "--quiet"),
    async prepare(victim) {
      const to = generationOf(project) + 1;
      // A commit that was killed is sent again as it was.
      if (project.git("status", "--porcelain") === "") await victim.ok("edit_pack", editsBetween(to - 1, to));
      const [head, number] = [project.git("rev-parse", "HEAD"), generationOf(project)];
      const check = (_checker, isDone) => {
        const status = project.git("status", "--porcelain");
        const isWhole = project.git("rev-parse", "HEAD") === head ? !isDone : status === "";
        const isSound = generationOf(project) === number && project.git("fsck", "--no-dangling") === "";
        rules.whole.check(isWhole && isSound, `A commit of generation ${number} left: ${status}`);
      };
      return {
        call: () => victim.call("git_commit", { message: `Generation ${number}` }),
        check,
        isHalfDone: () => project.git("diff", "--cached", "--name-only") !== "",
      };
    },
  };
}

/** A job whose command has children, one of them in a session of its own, and ends only if it is not to be killed. */
function jobs({ rules }, project, start) {
  let started = 0;
  return {
    watched: "only",
    writingMs: 100,
    prepare(victim, isDoomed) {
      const mark = `only/started-${++started}`;
      const script = `echo >${mark}${isDoomed ? "; sleep 600 & setsid sleep 600 & sleep 600" : ""}`;
      const check = async (checker) => {
        const { body } = await checker.ok("job_status");
        rules.ended.check(!/^job_\w+ (queued|running|waiting)/m.test(body), body);
        if (!existsSync(project.path(mark))) return;
        const result = await checker.call("job_status", { job_id: /^job_\w+/.exec(body)?.[0] });
        rules.named.check(result.text.includes(`A ${mark}`) || result.text.includes(`b/${mark}`), result.text);
      };
      return { call: () => start(victim, script), check, isHalfDone: () => existsSync(project.path(mark)) };
    },
  };
}

function commands(trial, project) {
  return jobs(trial, project, (chat, script) => chat.call("run_command", { command: "sh", args: ["-c", script] }));
}

function codexJobs(trial, project) {
  return jobs(trial, project, (chat, script) => {
    trial.world.model.script({ shell: script }, { text: "IMPLEMENTATION COMPLETE" });
    return chat.call("implement", { task: `Run: ${script}` });
  });
}
