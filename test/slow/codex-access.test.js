// What a job is given beyond its prompt, and how the owner is asked when no server runs.

import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { PNG } from "pngjs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { addFile, DONE, SECRET, sharedDelegate, WRITE } from "../codex/delegating.js";
import { consoleLink } from "../console/owner.js";

async function serve(text) {
  const server = createServer((_, reply) => reply.end(text)).listen(0, "127.0.0.1");
  afterAll(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `127.0.0.1:${server.address().port}`;
}
const [registry, named, other] = await Promise.all(["a package", "the named host", "the other host"].map(serve));
const fetching = (host) =>
  `fetch("http://${host}").then((r) => r.text()).then(console.log, () => { console.log("unreachable"); process.exit(1) })`;
const getAll = { shell: [registry, named, other].map((host) => `node -e '${fetching(host)}'`).join("; ") };

const { world, project, call, reply } = await sharedDelegate({ env: { npm_config_registry: `http://${registry}` } });

test("a job's network asks first, reaches only the hosts shown, and ends with the job", async () => {
  const app = project();
  const asked = await app.delegate({ ...WRITE, hosts: [named], verify: [["node", "-e", fetching(registry)]] });
  const { approval_id, status } = asked.fields;
  expect([status, asked.requests]).toEqual(["approval_required", []]);
  expect(asked.body).toContain(`with network to package registries and ${named}`);
  await world.approve(approval_id);
  const naming = { shell: `echo registry=http://${other} > .npmrc` };
  const job = await call("resume_call", { approval_id }, naming, getAll, DONE);
  expect(job.fields.status).toBe("completed");
  expect(job.requests[2].output).toMatch(/a package.*the named host.*unreachable/);

  expect((await reply(job, {})).fields.status).toBe("approval_required");
  const offline = await reply(job, { network: false, verify: [] }, getAll, DONE);
  expect(offline.requests[1].output.match(/unreachable/g)).toHaveLength(3);
});

test("images reach the model, and a file that is private, missing or no image is refused unpaid", async () => {
  const image = PNG.sync.write(new PNG({ width: 3, height: 2 }));
  const app = project({ "shot.png": image, "fake.png": "text" });
  const { requests } = await app.delegate({ images: ["shot.png"] }, DONE);
  expect(requests[0].text).toMatch(/"type":"input_image","image_url":"data:image\/png;base64,/);
  const refusals = { ".env": "private_file", "shot.jpg": "not_found", "fake.png": "unsupported_file" };
  for (const [path, code] of Object.entries(refusals)) {
    expect(await app.delegate({ images: [path] })).toMatchObject({ error: code, requests: [] });
  }
});

test("target_files takes globs, and an entry that matches nothing names the near match", async () => {
  const files = ["src/price.ts", "src/deep/cart.ts", "src/cart.test.ts", "app/[id].tsx", "app/i.tsx", "build/x.ts"];
  const app = project(Object.fromEntries(files.map((path) => [path, "x\n"])));
  const target_files = ["**/*.ts", "!*.test.ts", "app/[id].tsx", "src/price.ts", ".*"];
  const { requests } = await app.delegate({ target_files }, DONE);
  const sent = [...requests[0].text.matchAll(/<file path=\\"(.*?)\\"/g)].map(([, path]) => path);
  expect(sent).toEqual(["src/deep/cart.ts", "src/price.ts", "app/[id].tsx", ".gitignore"]);
  expect(requests[0].text).not.toContain(SECRET);

  const near = { "src/prices.ts": "src/price.ts", "cart.ts": "src/deep/cart.ts", "src/deep/*.js": "src/deep/cart.ts" };
  for (const [entry, match] of Object.entries(near)) {
    const refused = await app.delegate({ target_files: [entry] });
    expect(refused).toMatchObject({ error: "not_found", requests: [] });
    expect(refused.body).toContain(`Did you mean ${match}?`);
  }
});

test.each([false, true])("a running job's requests go to the host's own prompt (2026: %s)", async (modern) => {
  const app = project();
  const answers = [{ action: "accept", content: { approve: true } }, { action: "decline" }];
  const shown = [];
  const onElicit = ({ message }) => answers[shown.push(message) - 1];
  const host = await world.stdio({ args: [world.root, "--profile", "delegate"], onElicit, modern });
  world.model.script(addFile(".mcp.json", "{}"), addFile(".vscode/tasks.json", "{}"), DONE);
  const { fields } = await host.call("codex_delegate", { prompt: "Go.", working_dir: app.root, ...WRITE });
  expect([fields.status, ...shown]).toEqual([
    "completed",
    expect.stringContaining(".mcp.json"),
    expect.stringContaining("tasks.json"),
  ]);
  expect([app.read(".mcp.json"), existsSync(app.path(".vscode"))]).toEqual(["{}\n", false]);
});

test("without such a prompt the model is sent to trestle console, which serves itself and no MCP", async () => {
  onTestFinished(() => world.cli(["stop"]));
  const asked = await project().delegate({ network: true });
  expect(asked.body).toContain("trestle console");
  const [link, second] = await Promise.all([consoleLink(world.cli), consoleLink(world.cli)]);
  const { origin } = new URL(link);
  expect(new URL(second).origin).toBe(origin);
  const { headers } = await fetch(link, { redirect: "manual" });
  const key = headers.get("location").split("/").at(-1);
  const signedIn = { cookie: headers.get("set-cookie").split(";")[0], origin, "x-trestle-console": key };
  const post = (path, input = {}) =>
    fetch(origin + path, { method: "POST", headers: signedIn, body: JSON.stringify(input) });
  const { approval_id } = asked.fields;
  expect(await (await post("/api/overview")).text()).toContain(approval_id);
  expect([(await post("/api/health")).status, (await post("/mcp")).status]).toEqual([200, 404]);
  await post("/api/answer", { id: approval_id, decision: "approved" });
  expect((await call("resume_call", { approval_id }, DONE)).fields.status).toBe("completed");

  expect((await world.cli(["stop"])).stdout).toContain("Stopped the console.");
  await expect(fetch(origin)).rejects.toThrow();
});
