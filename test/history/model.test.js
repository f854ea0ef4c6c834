// Two chats, an owner with an editor, commands, jobs, kills and rollbacks in a random order, against a model of the files.

import { existsSync, readFileSync, rmSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { newWorld } from "../support/fixtures.js";

const FILES = ["tracked.txt", "src/new.txt", "notes.local"];
const APPROVING = { onElicit: () => ({ action: "accept", content: { approve: true } }) };

const kinds = {
  edit: 6,
  delete: 2,
  save: 6,
  command: 3,
  job: 2,
  cancel: 1,
  kill: 1,
  undo: 3,
  undoStep: 3,
  checkpoint: 1,
  return: 2,
};
const action = fc.record({
  kind: fc.oneof(...Object.entries(kinds).map(([kind, weight]) => ({ arbitrary: fc.constant(kind), weight }))),
  chat: fc.nat(1),
  path: fc.constantFrom(...FILES),
  pick: fc.nat(50),
});

class Run {
  /** Each version that a call of Trestle's has replaced or removed, by path. */
  replaced = FILES.map(() => new Set());
  steps = [];
  checkpoints = [];
  versions = 0;

  constructor(setting, project, tokens) {
    Object.assign(this, { setting, project, tokens });
  }

  read = (path) => (existsSync(this.project.path(path)) ? readFileSync(this.project.path(path), "latin1") : undefined);
  files = () => FILES.map(this.read);
  call = (chat, tool, args) => this.setting.server.session(this.tokens[chat]).call(tool, args);

  /** One of a file's three far-apart lines is changed, so that some changes merge and others conflict. */
  changed({ path, pick }) {
    const lines = (this.read(path) ?? "a\n\n\nb\n\n\nc\n").split("\n");
    return lines.with(3 * (pick % 3), `version ${++this.versions}`).join("\n");
  }

  /** Notes whatever `work` replaces. A call that fails must have replaced nothing. */
  async byTrestle(work) {
    const before = this.files();
    const result = await work();
    const after = this.files();
    if (result?.isError) expect(after).toEqual(before);
    for (const [at, old] of before.entries()) if (old !== undefined && old !== after[at]) this.replaced[at].add(old);
    if (result?.fields.step_id) this.steps.push(result.fields.step_id);
    return result;
  }

  async perform(step) {
    const { kind, chat, path, pick } = step;
    const [content, call] = [this.changed(step), (tool, args) => this.byTrestle(() => this.call(chat, tool, args))];
    const write = (after) => ["-c", `mkdir -p src; printf %s "$1" >"$0"; ${after}`, path, content];
    const undo = async (args) =>
      expect([undefined, "conflict", "not_found"]).toContain((await call("rollback", args)).error);
    if (kind === "save") this.project.write({ [path]: content });
    else if (kind === "edit" || kind === "delete") {
      await this.call(chat, "read_file", { path });
      const op = kind === "delete" ? { op: "delete" } : { op: this.read(path) ? "overwrite" : "create", content };
      await call("edit_pack", { edits: [{ path, ...op }] });
    } else if (kind === "command")
      await call("run_command", { command: "sh", args: pick % 4 ? write("") : ["-c", `rm -f ${path}`] });
    else if (kind === "checkpoint")
      this.checkpoints.push([(await call("checkpoint")).fields.checkpoint_id, this.files()]);
    else if (kind === "cancel") await this.cancel();
    else if (kind === "kill") await this.kill();
    else if (this.job) {
      // A refusal takes seconds, and is tested by itself.
    } else if (kind === "job") {
      await this.byTrestle(async () => {
        const args = write("exec sleep 300");
        this.job = (await this.call(chat, "run_command", { command: "sh", args, wait_sec: 0 })).fields.job_id;
        await expect.poll(() => this.read(path), { timeout: 30_000, interval: 20 }).toBe(content);
      });
    } else if (kind === "undo") await undo({});
    else if (kind === "undoStep" && this.steps.length > 0) await undo({ step: this.steps[pick % this.steps.length] });
    else if (kind === "return" && this.checkpoints.length > 0) {
      const [id, files] = this.checkpoints[pick % this.checkpoints.length];
      await call("rollback", { id, files: FILES });
      expect(this.files()).toEqual(files);
    }
  }

  async cancel() {
    if (this.job) await this.byTrestle(() => this.call(0, "job_cancel", { job_id: this.job }));
    this.job = undefined;
  }

  async kill() {
    const { setting } = this;
    process.kill(setting.server.pid, "SIGKILL");
    setting.server = await setting.world.stdio(APPROVING);
    await this.cancel();
  }

  /** Gets versions back as a user would: from the list of steps, by returning to the start of each. */
  async recoverable() {
    await this.cancel();
    const listed = await this.setting.world.cli(["checkpoints", "--json"], { cwd: this.project.root });
    const found = FILES.map(() => new Set());
    for (const { id, files } of JSON.parse(listed.stdout).filter(({ files }) => files?.length)) {
      for (const path of files) rmSync(this.project.path(path), { force: true });
      expect((await this.call(0, "rollback", { id, files })).error).toBeUndefined();
      for (const [at, content] of this.files().entries()) found[at].add(content);
    }
    return found;
  }
}

test("every version that Trestle replaced can be got back byte for byte", async () => {
  const world = await newWorld();
  const setting = { world, server: await world.stdio(APPROVING) };
  let [runs, checked] = [0, 0];
  const property = fc.asyncProperty(fc.array(action, { minLength: 16, maxLength: 24 }), async (actions) => {
    const project = world.project(`run-${++runs}`, { ".gitignore": "*.local\n", "tracked.txt": "a\n\n\nb\n\n\nc\n" });
    const tokens = [(await setting.server.arm(project)).token, (await setting.server.arm(project)).token];
    const run = new Run(setting, project, tokens);
    for (const each of actions) await run.perform(each);
    const found = await run.recoverable();
    for (const [at, versions] of run.replaced.entries()) {
      expect([...versions].filter((version) => !found[at].has(version))).toEqual([]);
      checked += versions.size;
    }
  });
  const numRuns = Number(process.env.PROPERTY_RUNS ?? 4);
  await fc.assert(property, { seed: Number(process.env.PROPERTY_SEED ?? 14), numRuns, endOnFailure: true });
  expect(checked).toBeGreaterThan(3 * numRuns);
}, 0);
