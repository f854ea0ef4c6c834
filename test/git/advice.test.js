import { expect, test } from "vitest";
import { gitAdvice } from "../../src/commands/git-advice.js";

test.for([
  ["checkout -b fix/a", '{"action":"branch","ref":"fix/a"}'],
  ["switch main", '{"action":"switch","ref":"main"}'],
  ["checkout v1 -- a b", '{"action":"restore","files":["a","b"],"ref":"v1"}'],
  ["stash pop", '{"action":"unstash"}'],
  ["stash -u", '{"action":"stash"}'],
  ["merge --abort", '{"action":"abort"}'],
  ["push -u origin HEAD", '{"action":"push","remote":"origin"}'],
  ["push --force", "never forces"],
  ["commit --amend", "git_commit with amend"],
  ["branch -D old", "unsandboxed"],
])("git %s is answered with %s", ([line, expected]) => {
  const [command, ...args] = line.split(" ");
  expect(gitAdvice(command, args)).toContain(expected);
});
