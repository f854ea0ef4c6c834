import { expect, test } from "vitest";
import { reviewOf } from "../../src/codex/review.ts";
import { draftOf } from "../../src/consult/bundle.ts";
import { reviewDiff } from "../../src/git/review-diff.ts";
import { openDesk } from "./desk.js";

const { world, services } = await openDesk();

/** What Codex and ChatGPT are each sent. */
async function prompts({ root }, base) {
  const project = await services.projects.open(root);
  const diff = await reviewDiff(project, await services.repositories.pick(project), "base", base);
  const { task } = reviewOf(project, diff).work;
  const { prompt } = await draftOf({ question: "Q", diff: base ?? "HEAD" }, { ...services, project });
  return [task, prompt];
}

test("both reviewers see the work inside a submodule, committed or not, and are told of what is left out", async () => {
  const library = world.project("library", { "lib.js": "one();\n", ".env": "A=1\n" });
  const shop = world.project("shop", { "a.txt": "a\n" });
  const inLibrary = (...args) => shop.git("-C", "libs/x", ...args);
  shop.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "libs/x");
  for (const text of await prompts(shop)) expect(text).toMatch(/libs\/x .*a submodule, whose commits are left out/);
  shop.git("commit", "--quiet", "--message", "Add the library");
  await expect(prompts(shop)).rejects.toThrow("no uncommitted work");

  shop.git("switch", "--quiet", "--create", "work");
  shop.write({ "libs/x/lib.js": "two();\n", "libs/x/.env": "A=hidden-change\n" });
  const expectWork = async (base, pattern = /b\/libs\/x\/lib\.js\n.*\n-one\(\);\n\+two\(\);/) => {
    for (const text of await prompts(shop, base)) {
      expect(text).toMatch(pattern);
      expect(text).not.toContain("hidden-change");
    }
  };
  await expectWork();
  inLibrary("commit", "--quiet", "--all", "--message", "Two");
  await expectWork();
  shop.git("commit", "--quiet", "--all", "--message", "Move the library");
  await expectWork("main");
  await expectWork("main...HEAD");
  shop.write({ "libs/x/lib.js": "three();\n" });
  await expectWork("main", /\+two\(\);.*\+three\(\);/s);
});

test("a change to private files alone is named as the reason why there is nothing to review", async () => {
  const project = world.project("quiet", { ".env": "A=1\n" });
  project.write({ ".env": "A=2\n" });
  await expect(prompts(project)).rejects.toThrow("except in 1 private file");
});
