import { expect, test } from "vitest";
import { gitServer, shell } from "./projects.js";

const { world, armed, asked } = await gitServer();
const source = (a, b) => `function a() {\n  return ${a};\n}\nfunction b() {\n  return ${b};\n}\n`;
const commit = (project, message, files) => {
  project.write(files);
  shell(world, project, `git add -A; git commit -qm '${message}'`);
};
const titles = (body) => [...body.matchAll(/^# .*: (.*)/gm)].map(([, title]) => title);

test("blame and the history of lines or a symbol go by the file on disk, and ask nothing", async () => {
  const { project, chat } = await armed({ "é [x].js": source(1, 1) });
  const path = "é [x].js";
  commit(project, "Change a", { [path]: source(2, 1) });
  commit(project, "Change b", { [path]: source(2, 2) });
  project.write({ [path]: `// One\n// Two\n// Three\n${source(2, 2)}` });
  const log = async (args) => (await chat.ok("git_log", { path, ...args })).body;
  expect(titles(await log({ symbol: "b" }))).toEqual(["Change b", "Start"]);
  expect(await log({ lines: "5" })).toMatch(/Change a\n@@.*\n- {2}return 1;\n\+ {2}return 2;\n# /);
  expect(await log({ lines: "1-3" })).toContain("No commit has these lines yet");
  expect(titles(await log({ symbol: "b", ref: "HEAD~" }))).toEqual(["Start"]);
  expect(await log({ blame: true, lines: "3-6" })).toMatch(
    /# Not committed\n3\t\/\/ Three\n# (\w+) .*Start\n4\t.*\n# .*Change a\n5\t {2}return 2;\n# \1\n6\t\}$/,
  );
  for (const args of [{ lines: "40-50" }, { lines: "/a/" }, { lines: "3-1" }, { path: ".", blame: true }]) {
    expect((await chat.call("git_log", { path, ...args })).error).toBe("invalid_arguments");
  }
  expect(asked).toEqual([]);
});

test("old secrets are masked, and a private file does not show under a later name", async () => {
  const settings = (value) => `A=1\nB=2\nC=3\nD=4\nNOTE=${value}\n`;
  const { project, chat } = await armed({ ".env": settings("hidden"), "compose.yml": "password: Zq8vK2mXw9Lp\n" });
  project.git("mv", ".env", "notes.txt");
  commit(project, "Move", { "notes.txt": settings("open"), "compose.yml": "password: Other7K2mXw9Lp\n" });
  const moved = (await chat.ok("git_log", { path: "notes.txt", lines: "1-5" })).body;
  expect([titles(moved), moved.includes("hidden")]).toEqual([["Move", "Start"], false]);
  for (const args of [{ lines: "1" }, { blame: true }, { blame: true, ref: "HEAD~" }]) {
    const { body } = await chat.ok("git_log", { path: "compose.yml", ...args });
    expect([body.includes("password: «masked»"), body.includes("K2mX")]).toEqual([true, false]);
    expect((await chat.call("git_log", { path: ".env", ...args })).error).toBe("private_file");
  }
});

test("read_file reads a revision, masked, also of a file that is gone, and never a private one", async () => {
  const long = Array.from({ length: 4000 }, (_, line) => `line ${line + 1}\n`).join("");
  const files = { "a.js": source(1, 1), "compose.yml": "password: Zq8vK2mXw9Lp\n", ".env": "A=1\n", "d/long": long };
  const { project, chat } = await armed({ ...files, wide: Buffer.from("\uFEFFé\r\n", "utf16le") });
  shell(world, project, "git rm -rq compose.yml .env d wide");
  commit(project, "Later", { "a.js": source(1, 2) });
  const read = (path, more) => chat.call("read_file", { path, ref: "HEAD~", ...more });
  const { body, fields } = await read("a.js", { symbol: "b" });
  expect([body, fields]).toEqual(["== a.js at HEAD~, 4-6 of 6\n4\tfunction b() {\n5\t  return 1;\n6\t}", {}]);
  expect((await read("compose.yml")).body).toMatch(/1\tpassword: «masked»$/);
  expect((await read("wide")).body).toMatch(/\n1\té$/);
  const [, last, next] = /\n(\d+)\t.*\n.*Continue: read_file (.*)\]$/.exec((await read("d/long")).body);
  expect((await chat.ok("read_file", JSON.parse(next))).body).toContain(`of 4000\n${Number(last) + 1}\tline`);
  const errors = [read(".env"), read("d"), read("none"), read("a.js", { ref: "HEAD~:.env" })];
  const codes = (await Promise.all(errors)).map(({ error }) => error);
  expect(codes).toEqual(["private_file", "unsupported_file", "not_found", "not_found"]);
});
