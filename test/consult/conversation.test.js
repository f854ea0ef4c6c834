import { readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { relatedFiles } from "../../src/consult/bundle.ts";
import { FILES, FINDING, openDesk, REVIEW, SECRET } from "./desk.js";

const { world, services, client, command, consult, file, read, copies } = await openDesk({ settings: {} });
const agent = client("consult");

/** Asks about a project, and gives the ways in which an answer comes. */
async function ask({ root }, args) {
  const { fields, text } = await agent.approved("consult_ask", { working_dir: root, ...args });
  const prompt = read("clipboard");
  return {
    ...{ id: fields.run_id, text, prompt, mark: /ask_\w+/.exec(prompt)[0] },
    paste: (answer, ...flags) => consult(["answer", fields.run_id, file("pasted", answer), ...flags]),
    status: (more) => agent.ok("consult_status", { run_id: fields.run_id, wait_sec: 0, ...more }),
  };
}

const shop = world.project("shop", { ...FILES, "src/login.js": "export const login = (user) => user.password;\n" });

test("a wrong paste is refused with its reason, and the request goes on waiting", async () => {
  const total = await ask(shop, { question: "Does total() cope with an empty list?", files: "src/total.js" });
  const login = await ask(shop, { question: "Does the login leak a password?", files: "src/login.js" });
  const before = services.consultations.status(total.id);
  for (const [text, why] of [
    ["Lunch is at noon on Friday. Bring the slides, please.", "nor speaks of its subject"],
    ["Are you coming tonight?", "nor speaks of its subject"],
    ["Which room are we in?", "nor speaks of its subject"],
    ["Looks good, call me after lunch", "nor speaks of its subject"],
    ["Hi Ada, does the total cope with an empty list now?", "a message to a person"],
    ["fix(total): cope with an empty list", "a commit message"],
    ["diff --git a/x b/x\n@@ -1 +1 @@\n-the total of a list\n+the total of an empty list", "code, a command or a log"],
    ["FAIL src/total.js:2\n ● total › an empty list\n  Expected: 0\n  Received: NaN", "code, a command or a log"],
    ["src/total.js:2:9: error: the list may be empty", "code, a command or a log"],
    ["https://example.com/total/empty", "code, a command or a log"],
    ["git push origin total", "code, a command or a log"],
    ['{"name": "shop", "version": "1.0.0"}', "code, a command or a log"],
    ["const sum = total(list);\nif (empty) {\n  throw sum;\n}", "code, a command or a log"],
    [FILES["src/total.js"], "a part of the prompt"],
    [total.prompt.slice(-200), "a part of the prompt"],
    [login.prompt, `another request: ${login.id}`],
    [{ request: login.mark, summary: "The total is fine." }, `another request: ${login.id}`],
    ["Yes, the login leaks the password: it returns it.", `another request: ${login.id}`],
    ["[C2C]\nSTATE: DONE\nSUMMARY: The total copes with an empty list.", "a review cycle"],
  ])
    expect(await total.paste(text), text).toMatchObject({ code: 2, stderr: expect.stringContaining(why) });
  expect(services.consultations.status(total.id)).toEqual(before);

  const page = `${total.prompt}\nChatGPT said:\nRequest: ${total.mark}\n\nNo.`;
  expect((await total.paste(page)).json).toMatchObject({ state: "complete", compressed: { summary: "No." } });
  expect((await login.paste("Freilich, so ist es.", "--force")).json.state).toBe("complete");
});

test("an answer that is still on the clipboard is not taken for the next request", async () => {
  const first = await ask(shop, { question: "Review total().", files: "src/total.js" });
  await first.paste(REVIEW);
  const second = await ask(shop, { question: "Is total() fast?", files: "`src\\total.js`" });
  expect((await second.paste(REVIEW)).stderr).toContain(`another request: ${first.id}`);
});

test("an old approval is not taken for the same question about other code, however short it is", async () => {
  const project = world.project("approved", { "a.js": "one();\n" });
  const askAbout = (code) => {
    project.write({ "a.js": code });
    return ask(project, { question: "Is this change safe?", diff: "HEAD" });
  };
  const first = await askAbout("two();\n");
  await first.paste("Verdict: approve");
  const [broken, same] = [await askAbout("two(\n"), await askAbout("two();\n")];
  expect((await broken.paste("Verdict: approve")).stderr).toContain(`another request: ${first.id}`);
  expect((await same.paste("Verdict: approve")).json.state).toBe("complete");
});

test.each(["Looks good to me.", "LGTM, ready to merge.", "No problems found.", "Bien sûr, le total est correct."])(
  "%j is taken without the request's id",
  async (text) => {
    const { paste } = await ask(shop, { question: `Is total() right, ${text.length}?` });
    expect((await paste(text)).json.state).toBe("complete");
  },
);

test("an answer with the request's id takes the place of a paste that lacked it, unless the owner insisted", async () => {
  const { mark, paste, status } = await ask(shop, { question: "Is the discount rounded?" });
  const stray = "Ask finance how the discount is rounded.";
  await paste(stray);
  expect((await status()).body).toContain("lacks the request's id");
  expect((await paste("The discount is rounded down.")).stderr).toContain("--replace");
  expect((await paste(`{"request": "${mark}", "summary": "It`)).stderr).toContain("breaks off");
  const { json } = await paste({ request: mark, summary: "It is." });
  expect([json.compressed.summary, readFileSync(json.replaced_files[0], "utf8")]).toEqual(["It is.", stray]);
  expect(json.receipt.answer.sha256).toBe(json.raw_sha256);

  const forced = await ask(shop, { question: "Is the fee rounded?" });
  await forced.paste("Jawohl.", "--force");
  expect((await forced.paste({ request: forced.mark, summary: "No." })).stderr).toContain("--replace");
});

test("the owner replaces an accepted answer, and the earlier one is kept", async () => {
  const { id, mark, paste, status } = await ask(shop, { question: "Is the name good?" });
  const [first, second] = ["Yes.", "No."].map((summary) => ({ request: mark, summary }));
  const { receipt } = (await paste(first)).json;
  expect((await paste(first)).json.receipt).toEqual(receipt);
  expect(await paste(second)).toMatchObject({ code: 2, stderr: expect.stringContaining("--replace") });
  expect((await paste(JSON.stringify(second).slice(0, -5), "--replace")).stderr).toContain("breaks off");
  const { json } = await paste(second, "--replace");
  expect(JSON.parse(readFileSync(json.replaced_files[0], "utf8"))).toEqual(first);
  expect(json.receipt.answer.sha256).toBe(json.raw_sha256);
  expect((await status()).body).toMatch(/replaced an earlier answer.*No\./s);
  expect(services.audit.latest(2)).toContainEqual(expect.objectContaining({ tool: "consult replace", outcome: id }));
});

test("a question comes to the agent as one, and follow-ups send only what is new, once", async () => {
  const filler = Array.from({ length: 40 }, (_, index) => `// Row ${index}\n`).join("");
  const project = world.project("talk", {
    ...FILES,
    "long.js": `${filler}old();\n`,
    "gone.js": "gone();\n",
    "more.js": "more();\n",
  });
  const first = await ask(project, { question: "Is the rounding right?", files: ["src", "long.js", "gone.js"] });
  const early = await agent.call("consult_ask", { follows: first.id, question: "And?", working_dir: project.root });
  expect(early.body).toContain("has no answer to follow up on");
  await first.paste("Before I answer, which currency do the prices have?");
  const { fields, body } = await first.status();
  expect([fields.status, body]).toEqual(["question", expect.stringContaining("which currency")]);
  expect((await command("consult", "status", first.id)).stdout).toMatch(/^(?!.*(?:consult_ask|the user)).*--follows/s);

  project.write({ "long.js": `${filler}use("${SECRET}");\n` });
  rmSync(project.path("gone.js"));
  const reply = { ...JSON.parse(/consult_ask (.*)/.exec(body)[1]), question: "Euros.", files: ["src", "more.js"] };
  const second = await ask(project, reply);
  expect(second.text).toContain("Paste it once into the same conversation");
  expect(second.prompt).toMatch(/Euros\..*-old\(\);\n\+use\("«masked»"\);.*-gone\(\);.*# File: more.js/s);
  expect(second.prompt).not.toMatch(/rounding|reduce|Row 3\b/);
  const sent = copies();
  expect((await second.paste({ request: first.mark, summary: "Old." })).code).toBe(2);
  await second.paste({ request: second.mark, summary: "Round once." });
  expect([(await agent.ok("consult_ask", reply)).fields.run_id, copies()]).toEqual([second.id, sent]);

  const third = await ask(project, { follows: first.id, question: "Where?" });
  expect(third.prompt).not.toMatch(/# Changed|# File/);
  expect(services.consultations.status(third.id).follows.id).toBe(second.id);
});

test("a follow-up to a diff has the files that have joined it, and what has changed in the others", async () => {
  const project = world.project("growing", { "a.js": "one();\n", "b.js": "two();\n", "c.js": "three();\n" });
  project.write({ "a.js": "first();\n", "c.js": "third();\n" });
  const first = await ask(project, { question: "Review it.", diff: "HEAD" });
  await first.paste({ request: first.mark, verdict: "approve" });
  project.write({ "a.js": "again();\n", "b.js": "second();\n" });
  const { prompt } = await ask(project, { follows: first.id, question: "And now?" });
  expect(prompt).toMatch(/-first\(\);\n\+again\(\);.*-two\(\);\n\+second\(\);/s);
  expect(prompt).not.toMatch(/one\(|third/);
});

test.each(["HEAD", "main"])("a follow-up to a diff since %s has what was committed meanwhile, once", async (diff) => {
  const project = world.project(`committed-${diff}`, { "a.js": "one();\n", "b.js": "two();\n" });
  project.write({ "a.js": "first();\n" });
  const first = await ask(project, { question: "Review it.", diff });
  await first.paste({ request: first.mark, verdict: "approve" });
  project.git("mv", "b.js", "moved.js");
  project.write({ "c.js": "three();\n" });
  project.git("add", "--all");
  project.git("commit", "--quiet", "--message", "More");
  const second = await ask(project, { follows: first.id, question: "And now?" });
  expect(second.prompt).toMatch(/^(?!.*first\()(?=.*moved\.js).*\+three\(\);/s);
  await second.paste({ request: second.mark, verdict: "approve" });
  expect((await ask(project, { follows: first.id, question: "Sure?" })).prompt).not.toMatch(/# Diff|# Changed/);
});

test("a follow-up has the files that have joined its folders and globs, and says which are gone", async () => {
  const project = world.project("joined", { "src/a.js": "one();\n", "old/b.js": "two();\n", "c.sql": "SELECT 3;\n" });
  const first = await ask(project, { question: "Review it.", files: ["src", "old", "*.sql", "!*.csv"] });
  await first.paste({ request: first.mark, verdict: "approve" });
  project.git("mv", "src/a.js", "src/moved.js");
  rmSync(project.path("old"), { recursive: true });
  project.write({ "d.sql": "SELECT 4;\n", "src/names.csv": "Ada\n", "src/.env": "A=1\n", "lib/old/e.js": "five();\n" });
  const second = await ask(project, { follows: first.id, question: "And now?" });
  expect(second.prompt.match(/(?<=^# File: ).*/gm)).toEqual(["src/moved.js", "d.sql"]);
  expect(second.prompt).toContain("--- a/src/a.js\n+++ /dev/null");
  await second.paste({ request: second.mark, verdict: "approve" });
  project.write({ "src/f.js": "six();\n" });
  const third = await ask(project, { follows: first.id, question: "Sure?" });
  expect(third.prompt.match(/(?<=^# File: ).*/gm)).toEqual(["src/f.js"]);
});

test("a true finding is confirmed a line off, on a deleted line, and after its file has changed", async () => {
  const project = world.project("cited", {
    ...FILES,
    "guard.js": "start();\ncheckOwner(user);\nend();\n",
    "dead.js": "cleanUp(all);\n",
  });
  project.write({ "guard.js": "start();\nend();\n" });
  rmSync(project.path("dead.js"));
  const { mark, paste, status } = await ask(project, { question: "Review it.", diff: "HEAD", files: "src" });
  project.write({ "src/total.js": FILES["src/total.js"].replace('log("done", 1);', "") });
  const cite = (file, line, evidence) => ({ ...FINDING, file, line, evidence });
  const findings = [
    { ...FINDING, line: 3 },
    cite("guard.js", 2, "checkOwner(user);"),
    cite("dead.js", 1, "-cleanUp(all);"),
    cite("src/total.js", 4, 'log("done", 1);'),
    { ...FINDING, file: "total.js" },
    cite("guard.js", 2, "checkAdmin(user);"),
  ];
  await paste({ request: mark, findings });
  expect((await status()).body.match(/(?<=^\d\. \[).*(?=\])/gm)).toEqual([
    "confirmed: the quoted text is at src/total.js:2",
    ...Array(3).fill("confirmed: the quoted text was there, and has been removed"),
    "confirmed: the quoted text is at src/total.js:2",
    "FAILED: the quoted text is not in the file",
  ]);
});

/** The marks that these citations get, each a file, a line and its evidence. */
async function marksOf({ mark, paste, status }, ...citations) {
  const findings = citations.map(([file, line, evidence]) => ({ ...FINDING, file, line, evidence }));
  await paste({ request: mark, findings });
  return (await status()).body.match(/(?<=^\d\. \[).*(?=\])/gm);
}

test("a quotation is looked for in all that was sent, and is called removed only if it was", async () => {
  const long = Array.from({ length: 12 }, (_, index) => `step(${index});\n`).join("");
  const project = world.project("moved", { "src/long.js": long, "guard.js": "keep();\nold();\n" });
  project.write({ "guard.js": "keep();\n" });
  const asked = await ask(project, { question: "Review it.", diff: "HEAD", files: "src" });
  project.write({ "src/long.js": long.replace("step(5);\n", "") });
  expect(await marksOf(asked, ["src/long.js", 6, long], ["guard.js", 1, "-keep();"], ["long.js", 2, ""])).toEqual([
    "confirmed: the quoted text was there, and has been removed",
    "confirmed",
    "unchecked: it quotes nothing",
  ]);
});

test("a branch that is not checked out can be cited, and a follow-up has its new commits", async () => {
  const project = world.project("ranged", { "a.js": "one();\n" });
  const commitOnBranch = (text, ...flags) => {
    project.git("switch", "--quiet", ...flags, "work");
    project.write({ "a.js": text });
    project.git("commit", "--quiet", "--all", "--message", "Work");
    project.git("switch", "--quiet", "main");
  };
  commitOnBranch("one();\neval(input);\n", "--create");
  const first = await ask(project, { question: "Review the branch.", diff: "main..work" });
  expect(await marksOf(first, ["a.js", 2, "eval(input);"], ["a.js", 2, "eval(other);"])).toEqual([
    "confirmed: the quoted text is there in the diff, but not in the file as it is now",
    "FAILED: the quoted text is not in the file",
  ]);
  commitOnBranch("one();\nparse(input);\n");
  expect((await ask(project, { follows: first.id, question: "And now?" })).prompt).toContain("+parse(input);");
});

test("a follow-up has the diff of a file that was sent whole, and its words may be used again after a change", async () => {
  const project = world.project("again", { "a.js": "check();\nrun();\n" });
  project.write({ "a.js": "run();\n" });
  const first = await ask(project, { question: "Explain it.", files: "a.js" });
  await first.paste({ request: first.mark, summary: "It runs." });
  const again = { follows: first.id, question: "Review my change.", diff: "HEAD" };
  const second = await ask(project, again);
  expect(second.prompt).toContain("-check();");
  await second.paste({ request: second.mark, summary: "The check is gone." });
  project.write({ "a.js": "verify();\nrun();\n" });
  expect((await ask(project, again)).prompt).toContain("+verify();");
});

test("a file that is left out stays out of the diff, also in follow-ups", async () => {
  const project = world.project("partly", { "a.js": "one();\n" });
  project.write({ "a.js": "two();\n", "b.js": "three();\n", "customers.csv": "Ada\n" });
  const first = await ask(project, { question: "Review it.", diff: "HEAD", files: "!*.csv" });
  expect(first.prompt).toMatch(/^(?!.*customers).*\+two/s);
  await first.paste({ request: first.mark, verdict: "approve" });
  project.write({ "a.js": "four();\n", "b.js": "five();\n" });
  const { prompt } = await ask(project, { follows: first.id, question: "And now?", files: "!b.js" });
  expect(prompt).toMatch(/^(?!.*(?:customers|b\.js)).*\+four/s);
});

test("a file is sent in its declared encoding, and no secret is kept or can be guessed from the request's id", async () => {
  const project = world.project("encoded", {
    ".env": `API_KEY=${SECRET}\nDB_PASSWORD=größer-madeUp42\n`,
    ".editorconfig": "[*.pas]\ncharset = latin1\n",
    "old.pas": Buffer.from("Show('Maß');\nOpen('größer-madeUp42');\n", "latin1"),
  });
  const askWith = (secret) => {
    project.write({ "new.js": `use("${secret}");\n` });
    return { question: "Review it.", diff: "HEAD", files: "old.pas" };
  };
  const asked = await ask(project, askWith(SECRET));
  expect(asked.prompt).toContain("1\tShow('Maß');\n2\tOpen('«masked»');");
  const { runs } = services.consultations;
  expect(readFileSync(runs.files(runs.get(asked.id)).material, "utf8")).not.toContain(SECRET);
  expect(await marksOf(asked, ["old.pas", 1, "Show('Maß');"])).toEqual(["confirmed"]);
  expect((await ask(project, askWith("größer-madeUp42"))).mark).toBe(asked.mark);
});

test("a request whose answer broke off can be withdrawn", async () => {
  const { id, mark, paste } = await ask(shop, { question: "Will this break off?" });
  const isWaiting = () => services.consultations.waiting().some((run) => run.id === id);
  expect([(await paste(`{"request": "${mark}", "summary": "It`)).json.state, isWaiting()]).toEqual(["partial", true]);
  expect([(await consult(["cancel", id])).code, isWaiting()]).toEqual([0, false]);
  expect((await consult(["receipt", id])).json.outcome.status).toBe("blocked");
});

test("a ranking of an unfinished index says so, in a dry run and to Codex", async () => {
  const project = await services.projects.open(shop.root);
  const finder = Object.create(services.codeFinder);
  finder.rank = async (...args) => ({ ...(await services.codeFinder.rank(...args)), incomplete: "Incomplete." });
  expect(await relatedFiles(project, { title: "login" }, finder, 0)).toMatch(/src\/login.js\nIncomplete.$/);
  expect(await finder.forTask(project, "login")()).toMatch(/src\/login.js.*\nIncomplete.$/s);
});

test("60 findings are counted as 60, and come whole in pages under their own numbers", async () => {
  const { mark, paste, status } = await ask(shop, { question: "List every fault.", files: "src/total.js" });
  const numbers = Array.from({ length: 60 }, (_, index) => String(index + 101));
  const one = (number) =>
    `### ${number}. A fault\n**Severity:** ${number % 2 ? "low" : "high"}\n**File:** src/total.js:2\n\n${"Long words. ".repeat(80)}End of ${number}.\n`;
  await paste(`Request: ${mark}\n\n${numbers.map(one).join("\n")}`);
  const pages = [];
  for (let args = {}; args; args = JSON.parse(/Continue: consult_status (\{.*\})/.exec(pages.at(-1))?.[1] ?? null))
    pages.push((await status(args)).body);
  expect([pages.length > 1, pages[0]]).toEqual([true, expect.stringContaining("60 findings:")]);
  expect(pages.join("\n").match(/^\d+(?=\. \[)/gm)).toEqual(numbers);
  expect(pages.join("\n").match(/(?<=End of )\d+/g)).toEqual(numbers);
});

test("a dry run ranks the files that a question lacks, and asks nobody", async () => {
  const args = { question: "Does login leak the password, or total throw?", files: "src/total.js", dry_run: true };
  const { body } = await agent.ok("consult_ask", { ...args, working_dir: shop.root });
  expect(body).toMatch(/the question, 1 file.*ranked for the question:\nsrc\/login.js\n\n/s);
});

test("a chat takes a question of its own project and answers it, with no setting", async () => {
  const project = world.project("chatted", FILES);
  const other = await ask(shop, { question: "Is this another project's?" });
  const { id, status } = await ask(project, { question: "Plan the fix.", task_kind: "plan" });
  const brief = await client("chat").ok("init", { project: project.root });
  expect(brief.body).toContain(`consult_question {"run_id":"${id}"}`);
  const chat = client("chat", { always: { session_token: brief.fields.session_token } });
  expect((await chat.ok("consult_question")).body).toContain("# Question (plan)");
  expect((await chat.call("consult_answer", { run_id: other.id, answer: "Mine." })).error).toBe("not_found");
  expect((await client("review").call("consult_answer", { run_id: id, answer: "Mine." })).error).toBe("disabled");
  await chat.ok("consult_answer", { run_id: id, answer: { key_points: ["Start from 0."] } });
  expect((await status()).body).toContain("Key points:\n   - Start from 0.");
});
