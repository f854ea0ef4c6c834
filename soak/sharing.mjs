import { existsSync } from "node:fs";
import { megabytesIn, query, settled } from "./probes.mjs";
import { ceiling, Rule, scaled } from "./rules.mjs";

const ROUNDS = 400;
/** A command starts a process for each call, and so gets through fewer. */
const CLI_SHARE = 0.2;
const LEDGERS = Array.from({ length: 20 }, (_, index) => `ledgers/${index}.txt`);

/** All write to the same files of one project, starting together on a home that does not exist yet. */
export async function* sharing(world, { scale }) {
  const ledgers = Object.fromEntries(LEDGERS.map((path) => [path, ""]));
  const project = world.project("shared", { ...ledgers, "counter.txt": "count 0\n" });
  const rounds = scaled(ROUNDS, scale, 20);
  const viaCli = {
    async call(tool, args = {}) {
      const { stdout, stderr } = await world.cli(["call", tool, JSON.stringify(args), "--json"], { cwd: project.root });
      const { is_error = true, text = stderr, ...fields } = JSON.parse(stdout || "{}");
      return { isError: is_error, text, fields };
    },
  };
  const channels = {
    http: async () => (await (await world.http()).connect()).arm(project),
    stdio: async () => (await world.stdio()).arm(project),
    modern: async () => (await world.stdio({ modern: true })).arm(project),
    cli: () => viaCli,
  };

  const answered = new Rule("Calls that failed");
  const kept = new Rule("Writes that were lost, or made twice");
  const done = { calls: 0, lines: [], increments: 0, clashes: 0, checkpoints: [], jobs: [] };
  const work = async ([name, open]) => {
    const channel = await open();
    const call = async (tool, args, expectedError) => {
      const reply = await settled(channel.call(tool, args));
      done.calls++;
      answered.check(!reply.isError || expectedError?.test(reply.text), `${name}, ${tool}: ${reply.text}`);
      return reply;
    };
    for (let round = 0; round < (name === "cli" ? rounds * CLI_SHARE : rounds); round++) {
      const line = `${name} ${round}`;
      const edits = LEDGERS.map((path) => ({ op: "append", path, content: `${line}\n` }));
      if (!(await call("edit_pack", { edits })).isError) done.lines.push(line);

      // Of two that have read the same count, exactly one may raise it.
      const { text, fields } = await call("read_file", { path: "counter.txt" });
      const raised = `count ${Number(/count (\d+)/.exec(text)?.[1]) + 1}\n`;
      const raise = { op: "replace_range", path: "counter.txt", start_line: 1, end_line: 1, content: raised };
      const reply = await call("edit_pack", { edits: [{ ...raise, hash: fields.hash }] }, /^error: stale_edit/);
      done[reply.isError ? "clashes" : "increments"]++;

      if (round % 4 === 0) done.checkpoints.push((await call("checkpoint")).fields.checkpoint_id);
      if (round % 10 !== 0) continue;
      done.jobs.push((await call("run_command", { command: "cat", args: ["counter.txt"] })).fields.job_id);
      await call("plan_write", { file: "PLAN.md", content: line });
      await call("git_diff", { stat: true });
    }
  };
  await Promise.all(Object.entries(channels).map(work));

  const once = (kind, written, found) => {
    for (const item of written) {
      const at = found.indexOf(item);
      kept.check(at >= 0 && at === found.lastIndexOf(item), `${kind} has ${item} ${at < 0 ? "not at all" : "twice"}`);
    }
  };
  const read = (path) => (existsSync(project.path(path)) ? project.read(path) : "");
  for (const path of LEDGERS) once(path, done.lines, read(path).split("\n"));
  once("The store", done.checkpoints, query(world, "SELECT id FROM checkpoints"));
  once("The store", done.jobs, query(world, "SELECT id FROM jobs WHERE status = 'completed'"));
  const counter = read("counter.txt");
  kept.check(counter === `count ${done.increments}\n`, `${done.increments} increments came to ${counter}`);
  const [recorded] = query(world, "SELECT count(*) FROM audit WHERE tool != 'init' AND kind != 'event'");
  kept.check(recorded === done.calls, `The audit record has ${recorded} of ${done.calls} calls`);
  kept.check(query(world, "PRAGMA integrity_check")[0] === "ok", "The store is damaged");

  // A batch goes to every ledger, so a checkpoint in which they differ was taken in the middle of one.
  const whole = new Rule("Checkpoints that hold half of a batch");
  const checker = await (await world.stdio()).arm(project);
  for (const since of done.checkpoints) {
    const { body } = await checker.call("git_diff", { since, stat: true });
    const added = LEDGERS.map((path) => new RegExp(`${path}.*?\\+(\\d+)`).exec(body)?.[1]);
    whole.check(new Set(added).size === 1, `Since ${since}: ${body}`);
  }

  yield answered.row();
  yield kept.row(`${done.clashes} stale edits refused`);
  yield whole.row();
  yield ceiling("The store with its write-ahead log", megabytesIn(`${world.env.TRESTLE_HOME}/store`), 20, "MB");
}
