// ChatGPT's file hosts are played by a server on loopback, which a proxy on loopback joins every connection to.

import { existsSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { connect } from "node:net";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { answer, redirect, scratchFolder, serve } from "../sources/fixtures.js";
import { selfSigned } from "../support/certificate.js";
import { sharedServer } from "../support/fixtures.js";

const [FILES, GENERATED] = ["files.oaiusercontent.com", "oaisdmntprwestus.blob.core.windows.net"];
const BYTES = Buffer.from([0x89, 0, 0xff, 13, 10]);
const identity = selfSigned(FILES, GENERATED);
const host = await serve(
  {
    "/file": answer(BYTES),
    "/moved": redirect(`https://${GENERATED}/file`),
    "/away": redirect("https://elsewhere.test/file"),
    "/plain": redirect(`http://${FILES}/file`),
    "/huge": (response) => response.end(Buffer.alloc(50 * 2 ** 20 + 1)),
  },
  createServer(identity),
);
const proxy = await serve({});
const tunnels = [];
proxy.server.on("connect", ({ url }, socket) => {
  tunnels.push(url);
  socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
  socket.pipe(connect(host.port, "127.0.0.1").on("error", () => {})).pipe(socket);
});
const certificate = scratchFolder()("host.pem");
writeFileSync(certificate, identity.cert);
const { armed, server } = await sharedServer({
  settings: { proxy: { url: `http://127.0.0.1:${proxy.port}` } },
  env: { NODE_EXTRA_CA_CERTS: certificate },
  server: { nodeArgs: ["--import", fileURLToPath(new URL("../support/no-dns.preload.js", import.meta.url))] },
});
const { project, chat } = await armed({ "taken.png": "mine" });
const saving = (path, download_url) => ({ path, file: { download_url, file_id: "file_1", mime_type: null, size: 5 } });

test("write_file is listed as taking a file of the chat", async () => {
  const { _meta, inputSchema } = (await server.client.listTools()).tools.find(({ name }) => name === "write_file");
  expect(_meta["openai/fileParams"]).toEqual(["file"]);
  expect(inputSchema.properties.file.required).toEqual(["download_url", "file_id"]);
});

test.each(["file", "moved"])("an attachment at /%s is saved byte for byte, and can be undone", async (route) => {
  const { fields } = await chat.ok("write_file", saving("art/logo.png", `https://${FILES}/${route}`));
  expect(project.read("art/logo.png", null)).toEqual(BYTES);
  await chat.ok("rollback", { step: fields.step_id });
  expect(existsSync(project.path("art"))).toBe(false);
});

test("a storage account that may be a stranger's is not contacted until the owner agrees", async () => {
  const [call, before] = [saving("made.png", `https://${GENERATED}/file`), tunnels.length];
  expect((await chat.call("write_file", call)).fields.status).toBe("approval_required");
  expect(tunnels).toHaveLength(before);
  await chat.approved("write_file", call);
  expect(project.read("made.png", null)).toEqual(BYTES);
});

test("saving to a protected path asks the owner", async () => {
  await chat.approved("write_file", saving(".vscode/a.png", `https://${FILES}/file`));
  expect(project.read(".vscode/a.png", null)).toEqual(BYTES);
});

test.each([
  ["a.png", "https://elsewhere.test/file", "refused"],
  ["a.png", `https://${FILES}.elsewhere.test/file`, "refused"],
  ["a.png", `https://${FILES}@elsewhere.test/file`, "refused"],
  ["a.png", `https://${FILES}:8443/file`, "refused"],
  ["a.png", `http://127.0.0.1:${proxy.port}/file`, "refused"],
  ["a.png", "/mnt/data/a.png", "refused"],
  ["taken.png", `https://${FILES}/file`, "already_exists"],
  [".env", `https://${FILES}/file`, "private_file"],
])("saving %s from %s is refused with no request", async (path, link, error) => {
  const before = tunnels.length;
  expect((await chat.call("write_file", saving(path, link))).error).toBe(error);
  expect([tunnels.length, proxy.requests]).toEqual([before, []]);
});

test.each([
  ["away", "refused"],
  ["plain", "refused"],
  ["expired", "web_failed"],
  ["huge", "over_limit"],
])("the answer at /%s saves nothing, and no other host is asked", async (route, error) => {
  const before = tunnels.length;
  expect((await chat.call("write_file", saving("a.png", `https://${FILES}/${route}`))).error).toBe(error);
  expect([tunnels.slice(before), proxy.requests]).toEqual([[`${FILES}:443`], []]);
  expect(existsSync(project.path("a.png"))).toBe(false);
});
