import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { listenOnLoopback } from "../support/network.js";
import { gitServer, hook, shell } from "./projects.js";

const PASSWORD = "plain-words-only";
const { world, armed, asked } = await gitServer({ env: { FORGE_LOGIN: PASSWORD } });

/** A project with a bare remote, and a function that commits to that from another clone. */
async function withRemote(files = { a: "1\n" }) {
  const own = await armed(files);
  const bare = `${own.project.root}.git`;
  shell(world, own.project, `git init -q --bare ${bare}; git remote add origin ${bare}; git push -qu origin main`);
  const elsewhere = (script) =>
    shell(
      world,
      own.project,
      `git clone -q ${bare} ${bare}-clone; cd ${bare}-clone; ${script}
      git add -A; git commit -qm Theirs; git push -q origin HEAD; rm -rf ${bare}-clone`,
    );
  return { ...own, bare, elsewhere, remote: (...args) => own.project.git("-C", bare, ...args) };
}

test("a push asks once, shows remote, branch, commits and hook, and sends only that branch", async () => {
  const { project, chat, change, bare, remote } = await withRemote();
  await change("branch", { ref: "fix" });
  project.write({ a: "2\n" });
  await chat.ok("git_commit", { message: "Fix a" });
  shell(world, project, "git tag -am v1 v1; git config push.followTags true");
  project.git("config", "--file=.lfsconfig", "lfs.url", "file:///elsewhere");
  hook(project, ".git/hooks/pre-push", "touch .git/ran");
  expect((await change("push")).body).toBe(`Pushed 1 commit of fix to origin (${bare}).`);
  expect(asked).toHaveLength(1);
  for (const part of [`Push fix to origin (${bare})`, "Test: Fix a", "+2", "hooks/pre-push", "file:///elsewhere"])
    expect(asked[0]).toContain(part);
  expect(remote("for-each-ref", "--format=%(refname:short) %(subject)")).toBe("fix Fix a\nmain Start");
  expect([project.git("status", "-sb"), existsSync(project.path(".git/ran"))]).toEqual([
    "## fix...origin/fix\n?? .lfsconfig",
    true,
  ]);
});

test("a push is never forced, and a pull then merges after one approval", async () => {
  const { project, change, elsewhere, remote } = await withRemote();
  elsewhere("echo 1 >theirs");
  shell(
    world,
    project,
    "echo A=1 >.env; git add -A; git commit -qm Ours; git config remote.origin.push '+refs/*:refs/*'",
  );
  expect((await change.call("push")).body).toContain("never forced");
  expect(asked.pop()).toContain("hold the private .env");
  for (const args of [{ ref: "+main" }, { ref: "main:other" }, { remote: "--force" }, { remote: world.folder }]) {
    expect((await change.call("push", args)).isError).toBe(true);
  }
  expect([asked, remote("log", "-1", "--format=%s")]).toEqual([[], "Theirs"]);
  const { body, fields } = await change("pull");
  expect([body, fields.step_id]).toEqual([expect.stringContaining("Changed: theirs"), expect.any(String)]);
  expect(asked).toEqual([expect.stringMatching(/Ours.*Pull main from origin/s)]);
  await change("push");
  expect(remote("log", "-1", "--format=%s")).toBe("Merge origin/main into main");
});

test.for([
  ["a protected file", "echo {} >.mcp.json", "", "must approve that it writes .mcp.json"],
  ["an ignored file", "echo 1 >local", "echo local >.git/info/exclude; echo mine >local", "git ignores"],
  [
    "a merge, for a user who rebases",
    "echo 1 >b",
    "git config pull.rebase true; git commit -q --allow-empty -m x",
    "diverged",
  ],
])("a pull stops after its fetch if it would write %s", async ([, theirs, ours, cause]) => {
  const { project, change, elsewhere } = await withRemote();
  elsewhere(theirs);
  shell(world, project, ours);
  const head = project.git("rev-parse", "HEAD");
  expect((await change.call("pull")).body).toMatch(new RegExp(`merged nothing: .*${cause}.*"ref":"origin/main"`, "s"));
  expect([project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")]).toEqual([head, ""]);
});

test("a fetch moves no local branch and prunes no tag, and its branches can be switched to", async () => {
  const { project, change, elsewhere } = await withRemote();
  elsewhere("git switch -qc topic; echo 1 >b");
  const settings = "git config fetch.prune true; git config fetch.pruneTags true";
  shell(
    world,
    project,
    `git tag mine; ${settings}; git config --add remote.origin.fetch +refs/heads/topic:refs/heads/x`,
  );
  expect((await change("fetch")).body).toMatch(/^Fetched: origin\/topic \w+$/);
  expect([project.git("tag"), project.git("branch")]).toEqual(["mine", "* main"]);
  expect((await change("switch", { ref: "topic" })).body).toContain("follows origin/topic");
});

test("a remote inside the project is refused", async () => {
  const { project, change } = await armed({ a: "1" });
  shell(world, project, "git init -q --bare copy; git remote add origin copy");
  expect((await change.call("push")).body).toContain("lies inside the project");
});

test("over HTTP the owner's credential helper logs in, and no password reaches a result or the approval", async () => {
  const { project, change, bare, remote } = await withRemote();
  let status = 200;
  const server = createServer(async (request, response) => {
    const login = atob(request.headers.authorization?.slice(6) ?? "");
    if (login !== `me:${PASSWORD}` || status !== 200) {
      const headers = { "www-authenticate": "Basic", "content-type": "text/plain" };
      return response.writeHead(login ? 403 : 401, headers).end(`Refused ${login}\n`);
    }
    const [PATH_INFO, QUERY_STRING] = request.url.split("?");
    const cgi = { REQUEST_METHOD: request.method, CONTENT_TYPE: request.headers["content-type"], REMOTE_USER: "me" };
    const env = { ...world.env, ...cgi, PATH_INFO, QUERY_STRING, GIT_PROJECT_ROOT: bare, GIT_HTTP_EXPORT_ALL: "1" };
    const backend = spawn("git", ["http-backend"], { env });
    request.pipe(backend.stdin);
    const output = await buffer(backend.stdout);
    const type = /Content-Type: (.*)\r/.exec(output)[1];
    response.writeHead(200, { "content-type": type }).end(output.subarray(output.indexOf("\r\n\r\n") + 4));
  });
  await listenOnLoopback(server);
  onTestFinished(() => server.close());
  const host = `127.0.0.1:${server.address().port}`;
  project.git("remote", "set-url", "origin", `http://${host}/`);
  project.git("config", "credential.helper", "!echo username=me; echo password=$FORGE_LOGIN | tee /dev/stderr; :");
  project.git("commit", "--allow-empty", "-m", "Ours");
  const results = [await change("push")];
  expect(remote("log", "-1", "--format=%s")).toBe("Ours");
  status = 403;
  results.push(await change.call("fetch"));
  project.git("remote", "set-url", "origin", `http://me:${PASSWORD}@${host}/`);
  results.push(await change.call("pull"));
  for (const { body } of results.slice(1)) expect(body).toContain("403");
  expect([...results.map(({ text }) => text), ...asked].join()).not.toContain(PASSWORD);
});
