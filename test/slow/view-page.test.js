import { once } from "node:events";
import { chmodSync, mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { PNG } from "pngjs";
import { afterAll, expect, test } from "vitest";
import { describeWith, newWorld, sharedServer } from "../support/fixtures.js";
import { findProgram } from "../support/needs.js";
import { freePorts } from "../support/network.js";
import { writeFiles } from "../support/world.js";

/** A service of the owner's, which no page may reach. */
const visits = [];
const service = createServer((request, response) => response.end(String(visits.push(request.url))));
service.on("upgrade", (request, socket) => visits.push(request.url) && socket.destroy());
await once(service.listen(0, "127.0.0.1"), "listening");
afterAll(() => service.close());
const other = service.address().port;
const [port] = await freePorts(1);
const url = `http://localhost:${port}/`;

const APP = {
  ".env": "API_KEY=kq83hd72nfk29dmz01\n",
  "index.html": `<title>List</title><body style="margin:0;background:#00f"><label>Password: <input type="password"></label>
<a href="/">Forgotten?</a><label>Item <input></label>
<select id="colour"><option>blue<option>red</select><button>Add</button><script type="module" src="/main.js"></script>`,
  "main.js": `document.querySelector("button").onclick = () => {
  if (!confirm("Sure?")) return;
  document.body.style.background = document.querySelector("select").value;
  console.error("added " + document.querySelector("input:not([type])").value);
  fetch("/missing.json", { method: "POST" });
  null.length;
};`,
  "public/reach.html": `<img src="http://127.0.0.1:${other}/picture"><iframe src="/away"></iframe>
<script>fetch("http://localhost:${other}/fetch"); new WebSocket("ws://localhost:${other}/socket")</script>`,
  "vite.config.mjs": `export default { cacheDir: "/tmp/vite", plugins: [{ name: "away", configureServer({ middlewares }) {
  middlewares.use("/away", (_, reply) => reply.writeHead(302, { location: "http://localhost:${other}/redirect" }).end());
} }] };`,
};

function pictureOf({ images }) {
  const { width, height, data } = PNG.sync.read(Buffer.from(images[0].data, "base64"));
  return { width, height, corner: [...data.subarray(-4, -1)] };
}

describeWith(["chromium"], "a Vite app", async () => {
  const modules = realpathSync("node_modules");
  const { armed } = await sharedServer({ settings: { commands: { readable: [modules] } } });
  const { chat } = await armed(APP);
  // The server itself may reach the owner's service, as it would a database.
  const args = [join(modules, "vite/bin/vite.js"), "--port", String(port)];
  await chat.approved("run_command", { command: "node", args, hosts: [`localhost:${other}`], wait_for: port });

  test("is shown at the given size", async () => {
    const view = await chat.ok("view_page", { url, width: 400, height: 300 });
    expect(pictureOf(view)).toEqual({ width: 400, height: 300, corner: [0, 0, 255] });
    expect(view.body).toMatch(/HTTP 200, title "List".*No console errors or failed requests/s);
  });

  test("is shown after typing and clicking, with what went wrong", async () => {
    const actions = [
      { action: "fill", target: "Item", text: "milk" },
      { action: "select", target: "#colour", text: "red" },
      { action: "click", target: "Add" },
    ];
    const view = await chat.ok("view_page", { url, actions });
    expect(pictureOf(view).corner).toEqual([255, 0, 0]);
    expect(view.body).toMatch(/added milk.*main.js:4.*Uncaught TypeError.*POST \S+missing.json: 404.*confirm: Sure\?/s);
  });

  test("a page that shows a secret comes as masked text, until the owner allows the picture", async () => {
    const args = { url, actions: [{ action: "fill", target: "Item", text: "kq83hd72nfk29dmz01" }] };
    const { images, body } = await chat.ok("view_page", args);
    expect(images).toEqual([]);
    expect(body).toMatch(/No picture.*Its text:.*Add/s);
    expect(body.split("Its text:")[1]).not.toContain("kq83");
    expect((await chat.approved("view_page", { ...args, redact_secrets: false })).images).toHaveLength(1);
  });

  test("an action that fails still gives the picture, and what the page has", async () => {
    const view = await chat.ok("view_page", { url, actions: [{ action: "click", target: "Remove (all)" }] });
    expect(view.body).toMatch(/actions\[0\] failed.*nothing visible.*button "Add"/s);
    expect(view.images).toHaveLength(1);
  });

  test("reaches no other service, not even one that its server may", async () => {
    const { body } = await chat.ok("view_page", { url: `${url}reach.html` });
    for (const path of ["picture", "fetch", "redirect"]) expect(body).toContain(`:${other}/${path}: blocked`);
    expect((await chat.call("view_page", { url: `${url}away` })).text).toContain("does not serve");
    expect((await chat.call("view_page", { url: `localhost:${other}` })).text).toContain(`listen on ${port}.`);
    expect(visits).toEqual([]);
    const client = `fetch("http://localhost:${other}/granted")`;
    await chat.ok("run_command", { command: "node", args: ["-e", client] });
    expect(visits).toEqual(["/granted"]);
  });

  test("is out of another project's reach", async () => {
    const stranger = await armed({ "a.txt": "" });
    expect((await stranger.chat.call("view_page", { url })).error).toBe("refused");
  });

  test.each(["file:///index.html", "data:text/html,hello", "javascript:1", "/about"])("%s is refused", async (url) => {
    expect((await chat.call("view_page", { url })).error).toBe("refused");
  });
});

describeWith(["chromium"], "with no browser on PATH", () => {
  test("it says how to get one, and then finds Playwright's", async () => {
    const world = await newWorld();
    const PATH = join(world.folder, "bin");
    mkdirSync(PATH);
    for (const name of ["node", "git", "bwrap"].filter(findProgram)) symlinkSync(findProgram(name), join(PATH, name));
    const server = await world.stdio({ env: { PATH } });
    const chat = await server.arm(world.project("site", { "a.txt": "" }));
    const [free] = await freePorts(1);
    const serve = `require("http").createServer((_, reply) => reply.end("hello")).listen(${free})`;
    await chat.ok("run_command", { command: "node", args: ["-e", serve], wait_for: free });
    expect((await chat.call("view_page", { url: `localhost:${free}` })).text).toContain("npx playwright install");

    const downloaded = ".cache/ms-playwright/chromium-1200/chrome-linux64/chrome";
    writeFiles(world.env.HOME, {
      [downloaded]: `#!/bin/sh\nPATH=/usr/bin:/bin exec ${findProgram("chromium")} "$@"\n`,
    });
    chmodSync(join(world.env.HOME, downloaded), 0o755);
    expect((await chat.ok("view_page", { url: `localhost:${free}` })).body).toContain("HTTP 200");
  });
});
