import { expect, test } from "vitest";
import { sharedServer } from "../support/fixtures.js";

const { world, armed } = await sharedServer({ settings: { limits: { waitSec: 55 } } });
const { model } = world;
const SECRET = "made-up-secret-4f9a71c2";

test("Codex starts with the ranking, unless the call names files", async () => {
  const { project, chat } = await armed({
    ".env": `API_KEY=${SECRET}\n`,
    "src/cart.js": `function applyDiscount() {\n  discount("${SECRET}");\n}\n`,
    "web/banner.js": "show(discount);\n",
  });
  const delegating = await world.stdio({ args: [project.root, "--profile", "delegate"] });
  const promptOf = async (caller, tool, args) => {
    model.script({ text: "Done." });
    await caller.ok(tool, args);
    return model.requests.at(-1).body.input.findLast(({ role }) => role === "user").content[0].text;
  };
  const ranking =
    '<ranking>\n1. src/cart.js\n applyDiscount 1-3\n  1: function applyDiscount() {\n  2: discount("«masked»");';

  await chat.ok("plan_write", { file: "PLAN.md", content: "Apply each discount once.\n" });
  expect(await promptOf(chat, "implement", { task: "Follow the plan." })).toContain(ranking);
  expect(await promptOf(delegating, "codex_delegate", { prompt: "How is a discount applied?" })).toContain(ranking);
  expect(await promptOf(chat, "deep_explore", { question: "How is a discount applied?", path: "web" })).toContain(
    "<ranking>\n1. web/banner.js\n  1: show(discount);\n</ranking>",
  );
  const named = { prompt: "How is a discount applied?", target_files: ["web/banner.js"] };
  expect(await promptOf(delegating, "codex_delegate", named)).not.toContain("<ranking>");
});
