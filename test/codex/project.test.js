import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Roots } from "../../src/policy/roots.js";
import { hostProject } from "../../src/server/host-project.js";
import { createWorld, writeFiles } from "../support/world.js";
import { addFile, DONE, WRITE } from "./delegating.js";

const world = await createWorld();
afterAll(() => world.close());
world.configure({ roots: [world.root], approvals: { mode: "normal" } });
const [shop, blog] = ["my shop", "blog"].map((name) => world.project(name, { "src/a.txt": "one\n" }));
const notes = world.project("notes", { "todo.txt": "" }, { git: false });
const api = world.project("clients/api", { "go.mod": "" }, { git: false });
const elsewhere = join(world.folder, "elsewhere");
writeFiles(elsewhere, { "a.txt": "" });
const host = (options) => world.stdio({ args: ["--profile", "delegate,consult"], ...options });

test.each([
  ["the folder that the server was started in", { cwd: shop.root }, undefined, shop.root],
  ["a folder without git", { cwd: notes.root }, undefined, notes.root],
  ["CLAUDE_PROJECT_DIR before that folder", { cwd: blog.root, projectDir: shop.root }, undefined, shop.root],
  ["the MCP root before both", { cwd: blog.root, projectDir: blog.root, roots: [shop.root] }, undefined, shop.root],
  ["the main one of several roots", { projectDir: shop.root, roots: [blog.root, shop.root] }, undefined, shop.root],
  ["working_dir before all", { roots: [shop.root] }, blog.root, blog.root],
  ["a dot, from the host's folder", { cwd: shop.root }, ".", shop.root],
  ["a relative path, from the host's folder", { cwd: shop.root }, "src", shop.path("src")],
  ["a name under a root", { cwd: shop.root }, "blog", blog.root],
])("the project is %s", (_, place, workingDir, expected) => {
  expect(hostProject(new Roots([world.root], []), place, workingDir)).toBe(expected);
});

test("a sole root stands in only where the host's folder says nothing", () => {
  const roots = new Roots([shop.root], []);
  for (const place of [{}, { cwd: "/" }, { cwd: world.folder }]) expect(hostProject(roots, place)).toBe(shop.root);
  expect(hostProject(roots, { cwd: blog.root })).toBe(blog.root);
  expect(() => hostProject(new Roots([world.root], []), { roots: [shop.root, blog.root] })).toThrow(/not one project/);
  expect(() => hostProject(new Roots([world.root], []), {}, world.root)).toThrow(/not one project/);
});

test("a root that keeps its repositories under host and owner is not one project", () => {
  const root = join(world.folder, "clones");
  const deep = world.project("../clones/example.com/acme/shop", { "a.txt": "a\n" });
  for (const cwd of ["/", root]) expect(() => hostProject(new Roots([root], []), { cwd })).toThrow(deep.root);
  expect(hostProject(new Roots([root], []), { cwd: deep.root })).toBe(deep.root);
});

test("a host started in one project delegates there, and each result names it", async () => {
  const server = await host({ cwd: shop.root });
  world.model.script(addFile("new.txt", "here"), DONE, DONE);
  const done = await server.ok("codex_delegate", { prompt: "Add it.", ...WRITE });
  expect([shop.read("new.txt"), existsSync(join(world.root, "new.txt"))]).toEqual(["here\n", false]);
  const later = [
    await server.ok("job_status", { job_id: done.fields.job_id }),
    await server.ok("codex_reply", { threadId: done.fields.thread_id, prompt: "Go on." }),
    await server.call("consult_ask", { question: "Is this sound?", wait_sec: 0 }),
  ];
  for (const { fields } of [done, ...later]) expect(fields.project).toBe(shop.root);
});

test.each([false, true])("the host's MCP root counts, also through an approval (2026 protocol: %s)", async (modern) => {
  const onElicit = () => ({ action: "accept", content: { approve: true } });
  const server = await host({ cwd: shop.root, roots: [blog.root], modern, onElicit });
  world.model.script(DONE);
  const done = await server.ok("codex_delegate", { prompt: `Look ${modern}.`, verify: [["node", "-e", "0"]] });
  expect(done.fields).toMatchObject({ project: blog.root, status: "completed" });
});

test("where the host's folder is not one project, or not under a root, nothing runs", async () => {
  const seen = world.model.requests.length;
  const among = await (await host({ cwd: world.root })).call("codex_delegate", { prompt: "Add it.", ...WRITE });
  expect(among.error).toBe("invalid_project");
  expect(among.body).toContain([blog.root, api.root, shop.root].join(", "));
  const outside = await (await host({ env: { CLAUDE_PROJECT_DIR: elsewhere } })).call("codex_review", {});
  expect(outside.error).toBe("outside_project");
  expect(world.model.requests).toHaveLength(seen);
});
