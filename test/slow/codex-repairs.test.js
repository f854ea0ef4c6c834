import { expect, test } from "vitest";
import { DONE, held, newDelegate, SECRET, sharedDelegate, WRITE } from "../codex/delegating.js";

const { project, call, reply, status } = await sharedDelegate();
const FILES = {
  "sum.js": "module.exports = (a, b) => a - b;\n",
  "sum.test.js": `require("node:test")("adds two numbers", () => require("node:assert").equal(require("./sum.js")(2, 3), 5, "a wrong sum"));
console.log("noise\\n".repeat(5000));`,
};
const CHECKED = { ...WRITE, verify: [["node", "--test"]] };
const operator = (sign) => ({ shell: `echo 'module.exports = (a, b) => a ${sign} b;' > sum.js` });
const lastMessage = ({ body }) => body.input.findLast(({ role }) => role === "user").content[0].text;

test("the same thread gets the failing test and its message, and the report has each round and one diff", async () => {
  const app = project(FILES);
  const steps = [operator("*"), { text: "First." }, operator("+"), { text: "Second." }];
  const { fields, body, requests } = await app.delegate(CHECKED, ...steps);
  expect([fields.status, requests.length]).toEqual(["completed", 4]);
  expect(requests[2].text).toContain("First.");
  expect(lastMessage(requests[2])).toMatch(/exit 1: node --test.*FAILED adds two numbers.*a wrong sum/s);
  expect(lastMessage(requests[2])).not.toContain("noise");
  expect(body).toContain(
    "Round 1 (first attempt): exit 1: node --test (adds two numbers)\nRound 2 (repair 1): all checks passed",
  );
  expect(body).toMatch(/4 model requests.*First\.\s+\[Repair 1\]\s+Second\..*\+1 -1.*\n-.*a - b;\n\+.*a \+ b;/s);
});

test("it gives up after max_repairs, and a follow-up can bring other checks", async () => {
  const app = project(FILES);
  const job = await app.delegate(CHECKED, DONE, DONE, DONE);
  expect([job.fields.status, job.error, job.requests.length]).toEqual(["failed", undefined, 3]);
  expect(job.body).toContain("Round 3 (repair 2): exit 1");
  expect((await reply(job, { max_repairs: 0 }, DONE)).requests).toHaveLength(1);

  const verify = [["sh", "-c", `test -f made || { echo ${SECRET.slice(0, 5)}"${SECRET.slice(5)}"; exit 3; }`]];
  const followed = await reply(job, { verify, max_repairs: 1 }, DONE, { shell: "touch made" }, DONE);
  expect(followed.fields.status).toBe("completed");
  expect(lastMessage(followed.requests[1])).toContain("exit 3: sh -c");
  expect(followed.requests[1].text).not.toContain(SECRET);
});

test("a read-only job is not repaired, and a repair that fails keeps the work and the failed check", async () => {
  const app = project(FILES);
  expect((await app.delegate({ verify: CHECKED.verify }, DONE)).requests).toHaveLength(1);
  const { error, body } = await app.delegate(CHECKED, operator("*"), DONE, { fail: "overloaded" });
  expect(error).toBe("codex_failed");
  expect(body).toMatch(/Round 2 \(repair 1\): did not finish.*a wrong sum.*\+.*a \* b;/s);
});

test("repairs stay inside the job's budget", async () => {
  const limited = await newDelegate({ codex: { maxRequestsPerJob: 3 } });
  const spent = await limited.project(FILES).delegate(CHECKED, operator("*"), DONE, DONE);
  expect(spent.requests).toHaveLength(3);
  expect(spent.body).toContain("No further repair was tried: the job has used its 3 model requests.");
  const stopped = await limited.project(FILES).delegate(CHECKED, operator("*"), DONE, operator("/"), { hang: true });
  expect([stopped.fields.status, stopped.body]).toEqual(["failed", expect.stringContaining("3 model requests")]);
});

test("neither a check's files nor the owner's save during a repair are taken for Codex's", async () => {
  const app = project(FILES);
  const gate = held(operator("+"));
  const verify = [["sh", "-c", "date > report.txt; node --test"]];
  const job = await app.delegate({ ...WRITE, verify, wait_sec: 0 }, DONE, gate.step, DONE);
  await gate.reached;
  app.write({ "a.txt": "the owner's\n" });
  gate.release();
  const { body } = await status(job);
  expect(body).toMatch(/checks themselves changed report\.txt.*1 file changed.*someone else.*a\.txt/s);
});

test("in a worktree, the work of every round is shown and applied", async () => {
  const app = project(FILES);
  const steps = [{ shell: "echo first > first.txt" }, DONE, operator("+"), DONE];
  const { body, fields } = await app.delegate({ ...CHECKED, use_worktree: true }, ...steps);
  expect(body).toContain("2 files changed");
  await call("worktree_finish", { job_id: fields.job_id, action: "apply" });
  expect([app.read("first.txt"), app.read("sum.js")]).toEqual(["first\n", "module.exports = (a, b) => a + b;\n"]);
});
