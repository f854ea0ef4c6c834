import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { filesIn, indexOf, servicesOf } from "../git/projects.js";
import { newWorld } from "../support/fixtures.js";

// Few names, so that changes collide: a file takes a folder's place, a link a file's.
const path = fc.array(fc.constantFrom("a", "b", "-é [1]"), { minLength: 1, maxLength: 3 }).map((all) => all.join("/"));
const content = fc.oneof(
  fc.constantFrom("", "a\n", "b\n", "a\r\n", "$Id: x $\r\n\n"),
  fc.uint8Array({ maxLength: 20 }),
);
const change = fc.record({
  kind: fc.constantFrom("write", "write", "write", "delete", "move", "link", "chmod", "stage", "intend", "attributes"),
  path,
  other: path,
  content,
  mode: fc.constantFrom(0o644, 0o755, 0o600, 0o700, 0o664, 0o744),
});
const changes = fc.array(change, { minLength: 1, maxLength: 8, size: "max" });

function apply(project, { kind, path, other, content, mode }) {
  const target = project.path(path);
  const existing = Object.keys(filesIn(project.root));
  const someFile = existing[(path.length + mode) % existing.length];
  const vacate = () => {
    for (const file of existing) if (path.startsWith(`${file}/`)) rmSync(project.path(file));
    rmSync(target, { recursive: true, force: true });
    mkdirSync(dirname(target), { recursive: true });
  };
  const actions = {
    write() {
      if (!(existing.includes(path) && lstatSync(target).isFile())) vacate();
      writeFileSync(target, content);
    },
    delete: vacate,
    link() {
      vacate();
      symlinkSync(other, target);
    },
    move() {
      renameSync(project.path(someFile), project.path("moving"));
      existing.splice(existing.indexOf(someFile), 1);
      vacate();
      renameSync(project.path("moving"), target);
    },
    chmod: () => lstatSync(project.path(someFile)).isFile() && chmodSync(project.path(someFile), mode),
    stage: () => project.git("add", "--all"),
    intend: () => project.git("add", "--intent-to-add", "--ignore-removal", "."),
    attributes() {
      rmSync(project.path(".gitattributes"), { force: true });
      project.write({ ".gitattributes": "* text eol=crlf ident\n" });
    },
  };
  if (someFile || !["move", "chmod"].includes(kind)) actions[kind]();
}

test("checkpoint, any changes, rollback gives the same files and index, and so does undoing that", async () => {
  const world = await newWorld();
  const { projects, checkpoints, rollbacks } = servicesOf(world);
  let made = 0;
  const property = fc.asyncProperty(changes, changes, changes, async (first, second, third) => {
    const project = world.project(`p${++made}`);
    const state = () => [filesIn(project.root), indexOf(project)];
    const settle = (some) => {
      for (const each of some) apply(project, each);
      return state();
    };
    const opened = await projects.open(project.root);

    const before = settle(first);
    const { id } = await checkpoints.take(opened, "first");
    settle(second);
    await checkpoints.snapshot(opened);
    const after = settle(third);

    const { undo } = await rollbacks.apply(opened, { id });
    expect(state()).toEqual(before);
    if (undo) await rollbacks.apply(opened, { id: undo.checkpointId });
    expect(state()).toEqual(after);
  });
  await fc.assert(property, { seed: 3, numRuns: Number(process.env.PROPERTY_RUNS ?? 15) });
}, 0);
