import { expect, test } from "vitest";
import { approvingServer } from "./projects.js";

const { world, armed } = await approvingServer();

test("work inside a submodule shows in the status and the diff, and a commit says where it is", async () => {
  const library = world.project("library", { "lib.js": "one\n" });
  const { project, chat } = await armed({ "a.txt": "" });
  project.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "libs/x");
  project.git("commit", "-qm", "Add the library");
  expect((await chat.ok("git_status", {})).body).toContain("clean");

  project.write({ "libs/x/lib.js": "two\n", "libs/x/.env": "A=1\n" });
  expect((await chat.ok("git_status", {})).body).toContain("1 change\n m libs/x");
  expect((await chat.ok("git_diff", {})).body).toMatch(/1 private file left out.*b\/libs\/x\/lib.js.*\+two/s);
  expect((await chat.ok("git_diff", { path: "a.txt" })).body).not.toContain("lib.js");
  expect((await chat.call("git_commit", { message: "m" })).body).toContain("set repo to libs/x");

  project.write({ "a.txt": "2" });
  expect((await chat.ok("git_commit", { message: "m" })).body).toMatch(/a\.txt\nLeft out.*submodule libs\/x/);
  await chat.ok("git_commit", { message: "m", repo: "libs/x" });
  expect((await chat.ok("git_commit", { message: "m" })).body).toContain("on main: libs/x");
});
