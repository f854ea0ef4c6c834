import { inStore } from "./owner.js";

const CART = `export function total(items) {
  let sum = 0;
  for (const item of items) sum += item.price;
  return sum;
}
`;
const DISCOUNTED = `import { discountOf } from "./coupons.js";

export function total(items, coupon) {
  let sum = 0;
  for (const item of items) sum += item.price * item.quantity;
  return sum - discountOf(coupon, sum);
}
`;
const COUPONS = `*** Begin Patch
*** Add File: src/coupons.js
+const RATES = { WELCOME: 0.1, STAFF: 0.25 };
+
+export function discountOf(coupon, sum) {
+  return Math.round(sum * (RATES[coupon] ?? 0));
+}
*** End Patch`;
const TASKS = `- [x] Count each item's quantity
- [x] Add coupons
- [~] Show the discount at checkout
- [!] Let coupons expire -- note: needs a decision on time zones
- [ ] Describe coupons in the README
`;
const finding = (claim, line, evidence) => ({ severity: "high", file: "src/cart.js", line, claim, evidence });
export const ANSWER = JSON.stringify({
  verdict: "revise",
  summary: "The total is right for whole prices, but an item without a quantity makes it NaN.",
  findings: [
    {
      ...finding("A missing quantity gives NaN.", 5, "item.price * item.quantity"),
      recommendation: "Default it to 1.",
    },
    finding("Tax is added twice.", 6, "sum + tax"),
  ],
});

/** A morning's work by a chat, Codex and an agent, which leaves something in every view. */
export async function playScene(world, server) {
  const shop = world.project("shop", { "src/cart.js": CART, "README.md": "# Shop\n" });
  const chat = await (await server.connect()).arm(shop);
  await chat.ok("read_file", { path: "src/cart.js" });
  await chat.ok("plan_write", { file: "PLAN.md", content: "Add coupons to the cart. Keep prices in whole cents.\n" });
  await chat.ok("plan_write", { file: "TASKS.md", content: TASKS });
  await chat.ok("edit_pack", { edits: [{ op: "overwrite", path: "src/cart.js", content: DISCOUNTED }] });
  const done = { text: "Closed the bracket in discountOf.\nIMPLEMENTATION COMPLETE" };
  const broken = COUPONS.replace("?? 0));", "?? 0);");
  const mend = { shell: "sed -i 's/?? 0);/?? 0));/' src/coupons.js" };
  world.model.script({ shell: "ls src" }, { patch: broken }, { text: "Added src/coupons.js." }, mend, done);
  await chat.approved("implement", { task: "Add coupons", verify: [["node", "src/coupons.js"]] });

  await chat.call("read_file", { path: ".env" });
  const lint = await chat.call("run_command", { command: "node", args: ["--check", "src/cart.js"] });
  if (lint.fields.approval_id) await world.cli(["approve", lint.fields.approval_id, "--always"]);
  const agent = await world.stdio({ name: "my-agent", args: ["--profile", "consult", shop.root] });
  const question = { question: "Review the cart's total", files: ["src/cart.js"], wait_sec: 0 };
  await agent.approved("consult_ask", question);

  inStore(
    world,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
     INSERT INTO usage SELECT 'job_' || i, (unixepoch() - i * 7 % 13 * 86400) * 1000, 'implement', NULL,
       iif(i % 3, 'gpt-5.6-luna', 'gpt-5.6-sol'), 'completed', 4, 9000 * (i * i % 11 + 2), 0, 4000, 0 FROM n`,
  );
  inStore(
    world,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900)
     INSERT INTO audit (seq, time, kind, channel, tool, durationMs)
     SELECT -i, (unixepoch() - (i * i / 7 % 12 + 1) * 86400) * 1000, 'call', 'http', 'grep', 20 FROM n`,
  );
  await chat.call("git_commit", { message: "Add coupons, and count quantities" });
  return { shop, chat, agent };
}
