import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import fc from "fast-check";
import { afterAll, afterEach, expect, it, vi } from "vitest";
import { CLI, createWorld, writeFiles } from "../support/world.js";
import { journalIn, writesOf } from "./journal-driver.js";
import { treeOf } from "./tree.js";

const world = await createWorld();
afterAll(() => world.close());
afterEach(() => vi.restoreAllMocks());

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const PRELOAD = ["--import", pathToFileURL(here("crash.preload.js")).href];
const driver = join(world.folder, "driver.mjs");
// The journal alone starts in a tenth of the time of the whole program, so it can be killed at every step.
const contents = `import { journalIn, writesOf } from "./journal-driver.js";
  const [folder, batch] = process.argv.slice(2);
  await journalIn(folder).write(folder + "/project", writesOf(folder + "/project", JSON.parse(batch)));`;
await build({
  stdin: { contents, resolveDir: here(".") },
  outfile: driver,
  bundle: true,
  format: "esm",
  platform: "node",
});

/** One write of each kind that the journal knows. */
const EVERY_KIND = [
  { path: "edited", text: "new text", mode: 0o755 },
  { path: "linked", text: "through a hard link", mode: 0o600 },
  { path: "new/deep/file", text: "created" },
  { path: "kept/deleted" },
  { path: "was-a-file" },
  { path: "was-a-file/inner", text: "inner" },
  { path: "kept/from" },
  { path: "moved", movedFrom: "kept/from" },
  { path: "link", linkTo: "moved" },
];

let places = 0;

function newPlace() {
  const folder = join(world.folder, `place-${++places}`);
  const root = join(folder, "project");
  const names = ["edited", "linked", "kept/deleted", "kept/from", "kept/other", "was-a-file"];
  writeFiles(root, Object.fromEntries(names.map((name) => [name, `old ${name}`])));
  fs.linkSync(join(root, "linked"), join(root, "twin"));
  fs.symlinkSync("edited", join(root, "link"));
  const journal = journalIn(folder);
  const crash = (batch, step) => {
    const env = { CRASH_AT: step, CRASH_UNDER: folder };
    const { signal, stderr } = spawnSync(process.execPath, [...PRELOAD, driver, folder, JSON.stringify(batch)], {
      env,
    });
    expect(String(stderr)).toBe("");
    return signal === "SIGKILL";
  };
  const write = (batch) => journal.write(root, writesOf(root, batch));
  return { root, journal, crash, write, pending: () => fs.readdirSync(join(folder, "journal")) };
}

async function outcomesOf(batch) {
  const { root, write } = newPlace();
  const old = treeOf(root);
  await write(batch);
  return [old, treeOf(root)];
}

async function expectWhole({ root, journal, pending }, outcomes) {
  await journal.recover();
  expect(outcomes).toContainEqual(treeOf(root));
  expect(pending()).toEqual([]);
}

it("leaves all old or all new, whichever step a batch is killed at", async () => {
  const outcomes = await outcomesOf(EVERY_KIND);
  let torn = 0;
  for (let step = 1, killed = true; killed; step++) {
    const place = newPlace();
    killed = place.crash(EVERY_KIND, step);
    const { edited, moved } = treeOf(place.root);
    expect(edited).toBeDefined();
    if (edited === outcomes[1].edited && !moved) torn++;
    await expectWhole(place, outcomes);
  }
  expect(torn).toBeGreaterThan(5);
}, 180_000);

it("recovers any batch, also when the recovery is killed in its turn", async () => {
  const batches = fc.shuffledSubarray([[0], [1], [2], [3], [4, 5], [6, 7], [8]], { minLength: 4 });
  const property = fc.asyncProperty(
    batches,
    fc.integer({ min: 14, max: 34 }),
    fc.nat(8),
    async (groups, step, again) => {
      const batch = groups.flat().map((index) => EVERY_KIND[index]);
      const place = newPlace();
      place.crash(batch, step);
      place.crash([], again + 1);
      await expectWhole(place, await outcomesOf(batch));
    },
  );
  await fc.assert(property, { seed: 3, numRuns: 20 });
}, 180_000);

it("undoes a batch at once, whichever write or move is refused", async () => {
  const [old, next] = await outcomesOf(EVERY_KIND);
  for (const name of ["writeFileSync", "renameSync", "mkdirSync", "chmodSync"]) {
    const real = fs[name];
    for (let step = 1, failed = true; failed; step++) {
      const { root, write } = newPlace();
      let calls = 0;
      const spy = vi.spyOn(fs, name).mockImplementation((...args) => {
        if (++calls === step) throw new Error("EIO: i/o error, somewhere");
        return real(...args);
      });
      const error = await write(EVERY_KIND).catch((thrown) => thrown);
      spy.mockRestore();
      failed = calls >= step;
      expect(treeOf(root)).toEqual(failed ? old : next);
      if (failed) expect(error.message).toMatch(/^Could not write to .* \(EIO: i\/o error\)\. Nothing was written\.$/);
    }
  }
});

it("works on a file system that has no hard links", async () => {
  const [, next] = await outcomesOf(EVERY_KIND);
  const { root, write } = newPlace();
  vi.spyOn(fs, "linkSync").mockImplementation(() => {
    throw new Error("EPERM");
  });
  await write(EVERY_KIND);
  expect(treeOf(root)).toEqual(next);
});

it("gives way to a file that is saved while the batch is being written", async () => {
  const { root, journal } = newPlace();
  const writes = writesOf(root, EVERY_KIND);
  writeFiles(root, { linked: "saved by the user" });
  const saved = treeOf(root);
  await expect(journal.write(root, writes)).rejects.toMatchObject({ code: "stale_edit" });
  expect(treeOf(root)).toEqual(saved);
});

const twenty = (text) => Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`${index}.txt`, text]));
const overwriting = (content) => ({ edits: Object.keys(twenty()).map((path) => ({ op: "overwrite", path, content })) });

it("undoes a killed batch of 20 files at the next start, and keeps what the user wrote since", async () => {
  const project = world.project("killed", twenty("old"));
  const env = { ...world.env, CRASH_AT: 50, CRASH_UNDER: project.root };
  const args = [...PRELOAD, CLI, "call", "edit_pack", JSON.stringify(overwriting("new"))];
  expect(spawnSync(process.execPath, args, { cwd: project.root, env }).signal).toBe("SIGKILL");
  expect([project.read("1.txt"), project.read("19.txt")]).toEqual(["new", "old"]);

  project.write({ "0.txt": "the user's" });
  await (await world.stdio()).client.listTools();
  const [changed, beside, ...rest] = project.git("status", "--porcelain").split("\n");
  expect([changed, rest]).toEqual([" M 0.txt", []]);
  expect([project.read("0.txt"), project.read(beside.slice(3))]).toEqual(["the user's", "old"]);
});

/** Runs a script as root of a Linux namespace in which it can mount a disk that nothing else sees. */
function withOwnMounts(script, ...args) {
  return spawnSync("sh", ["-c", 'exec unshare -rm sh -c "$@"', "sh", script, ...args], { env: world.env });
}

const canMount = withOwnMounts('mount -t tmpfs none "$0"', world.root).status === 0;

it.skipIf(!canMount).each([
  ["full", "true", /Could not write to \d+\.txt \(ENOSPC.*Nothing was written.\nThe disk is full/],
  ["read-only", "mount -o remount,bind,ro .", /EROFS.*\nThe file system is read-only/],
])("leaves the files intact on a disk that is %s", (name, prepare, message) => {
  const project = world.project(name, twenty("old"), { git: false });
  const disk = world.project(`${name}-disk`, {}, { git: false }).root;
  const script = `mount -t tmpfs -o size=120k none "$1" && cd "$1" && cp "$0"/* . && ${prepare} && shift
    "$@" 2>&1; diff -r "$0" . && echo intact`;
  const call = [process.execPath, CLI, "call", "edit_pack", JSON.stringify(overwriting("new"))];
  const { stdout } = withOwnMounts(script, project.root, disk, ...call);
  expect(String(stdout)).toMatch(message);
  expect(String(stdout)).toMatch(/\nintact\n$/);
});

it.skipIf(!canMount).each([
  ["sub/b.txt", "sub/b.txt is read-only"],
  ["sub", "Could not write to sub/b.txt (EACCES: permission denied). Nothing was written."],
])("writes nothing when %s is read-only", (path, message) => {
  const project = world.project(`locked-${path.length}`, { "a.txt": "old", "sub/b.txt": "old" }, { git: false });
  fs.chmodSync(project.path(path), 0o555);
  const old = treeOf(project.root);
  const edits = ["a.txt", "sub/b.txt"].map((each) => ({ op: "overwrite", path: each, content: "new" }));
  const call = [process.execPath, CLI, "call", "edit_pack", JSON.stringify({ edits })];
  // Without its capabilities, root has to obey modes too.
  const { stdout } = withOwnMounts('cd "$0" && setpriv --bounding-set=-all "$@" 2>&1', project.root, ...call);
  expect(treeOf(project.root)).toEqual(old);
  fs.chmodSync(project.path(path), 0o755);
  expect(String(stdout)).toContain(message);
});
