import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { newWorld } from "./support/fixtures.js";

const SHOP = {
  "AGENTS.md": "Prices are whole cents.\n",
  "package.json": '{ "type": "module", "scripts": { "test": "node check.js" } }\n',
  "src/price.js": "export function total(items) {\n  return items.length;\n}\n",
  "check.js":
    'import { total } from "./src/price.js";\nprocess.exit(total([{ cents: 5 }, { cents: 7 }]) === 12 ? 0 : 1);\n',
  "README.md": "# Shop\n",
};

const SUM = `*** Begin Patch
*** Update File: src/price.js
@@
-  return items.length;
+  return items.reduce((sum, item) => sum + item.cents, 0);
*** End Patch`;

const DOORS = {
  async stdio(world) {
    const connection = await world.stdio();
    return { connection, stop: connection.close };
  },
  async HTTP(world) {
    const server = await world.http();
    return { connection: await server.connect({ modern: true }), stop: server.stop };
  },
};

test.each(Object.keys(DOORS))(
  "over %s a chat plans, Codex implements, and the owner undoes and commits",
  async (door) => {
    const world = await newWorld({ settings: { approvals: { mode: "normal" } } });
    const project = world.project("web-shop", SHOP);
    const codexConfig = () => project.read("../../codex-home/config.toml");
    const configBefore = codexConfig();
    const first = await DOORS[door](world);

    expect((await first.connection.ok("find_projects", { query: "webshop" })).body).toBe(`${project.root} (git)`);
    let chat = await first.connection.arm(project);
    expect(chat.brief.body).toContain("Prices are whole cents.");
    expect((await chat.ok("grep", { pattern: "function total" })).body).toContain(
      "src/price.js\n1:export function total",
    );
    const read = await chat.ok("read_file", { path: "README.md" });
    await chat.ok("edit_file", { path: "README.md", search: "Shop", replace: "Web shop", hash: read.fields.hash });
    await chat.ok("plan_write", { file: "PLAN.md", content: "Sum the cents in src/price.js.\n" });
    await chat.ok("plan_write", { file: "TASKS.md", content: "- [ ] Sum\n- [ ] Document\n" });
    expect(world.model.requests).toHaveLength(0);

    world.model.script({ patch: SUM }, { shell: "echo made > notes.txt" }, { text: "IMPLEMENTATION COMPLETE" });
    const implemented = await chat.approved("implement", { task: "Carry out the plan.", verify: [["npm", "test"]] });
    expect(implemented.fields.status).toBe("completed");
    expect(implemented.body).toContain("exit 0: npm test");
    expect(implemented.body).toContain("+  return items.reduce(");
    expect(implemented.body).toContain("+++ b/notes.txt\n@@ -0,0 +1 @@\n+made");
    expect(implemented.body).not.toContain("README.md");
    expect(world.model.requests[0].text).toContain("Sum the cents in src/price.js.");
    expect(world.model.requests[0].text).toContain("Prices are whole cents.");
    await chat.ok("task_update", { task: "Sum", status: "done" });

    await first.stop();
    const second = await DOORS[door](world);
    chat = second.connection.session(chat.token);

    world.model.script({ shell: "echo oops > stray.txt" }, { text: "Added a file." });
    const followed = await chat.approved("codex_reply", {
      thread_id: implemented.fields.thread_id,
      prompt: "One more file.",
    });
    expect(followed.body).toContain("+++ b/stray.txt");
    expect(world.model.requests.at(-1).text).toContain("Carry out the plan.");
    expect((await chat.ok("git_diff", { since: "start", stat: true })).body).toBe(
      "4 files changed, +4 -2.\nM README.md +1 -1\nA notes.txt +1 -0\nM src/price.js +1 -1\nA stray.txt +1 -0",
    );

    expect((await chat.approved("rollback")).body).toContain("Removed (1): stray.txt");
    expect(existsSync(project.path("stray.txt"))).toBe(false);

    const asked = await chat.call("git_commit", { message: "Sum the prices" });
    expect(asked.fields.status).toBe("approval_required");
    expect(project.git("log", "--format=%s")).toBe("Start");
    expect((await world.cli(["approvals"])).stdout).toContain("│ +  return items.reduce(");
    await world.approve(asked.fields.approval_id);
    await chat.ok("resume_call", { approval_id: asked.fields.approval_id });

    expect(project.git("show", "--name-only", "--format=%s")).toBe(
      "Sum the prices\n\nREADME.md\nnotes.txt\nsrc/price.js",
    );
    expect(project.git("status", "--porcelain")).toBe("");
    expect((await second.connection.arm(project)).brief.body).toContain("## Open tasks\n- [ ] Document");
    expect(codexConfig()).toBe(configBefore);
  },
);
