import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ChildRunner } from "../../src/sources/child-runner.ts";
import { Network } from "../../src/sources/network.ts";
import { publicOnly } from "../../src/sources/web/addresses.ts";
import { pageText } from "../../src/sources/web/page-text.ts";
import { Pages } from "../../src/sources/web/pages.ts";
import { answer, redirect, serve } from "./fixtures.js";

const latin1 = (text) => Buffer.from(text, "latin1");
const inner = await serve({ "/": answer("private", "text/plain") });
const site = await serve({
  "/plain": answer("plain", "text/plain"),
  "/login": redirect("/plain", { "set-cookie": "session=1" }),
  "/loop": redirect("/loop"),
  "/by-name": redirect(`http://inner.test:${inner.port}/`),
  "/by-number": redirect(`http://127.0.0.1:${inner.port}/`),
  "/with-credentials": redirect(`http://me:word@inner.test:${inner.port}/`),
  "/header": answer(latin1("caf\xe9 \x80"), "text/plain; charset=ISO-8859-1"),
  "/meta": answer(latin1('<meta charset="shift_jis"><p>\x93\xfa\x96\x7b'), "text/html"),
  "/mark": answer(Buffer.from("\uFEFFé", "utf16le"), "text/plain; charset=utf-8"),
  "/unknown": answer("é", "text/plain; charset=nonsense"),
  "/untyped": answer("<!DOCTYPE html><p>a &amp; b"),
  "/zipped": answer(gzipSync("zipped"), "text/plain", 200, { "content-encoding": "gzip" }),
  "/bomb": answer(gzipSync(Buffer.alloc(20e6, "a")), "text/plain", 200, { "content-encoding": "gzip" }),
  "/pdf": (response) => response.writeHead(200, { "content-type": "application/pdf" }).write("%PDF"),
  "/bytes": answer(Buffer.of(1, 0, 2), "application/octet-stream"),
  "/drip": (response) => response.writeHead(200, { "content-type": "text/plain" }).write("a"),
  "/torn": (response) => response.writeHead(200, { "content-length": 99 }).write("a", () => response.destroy()),
});

const LOOPBACK = [{ address: "127.0.0.1", family: 4 }];
const rules = publicOnly(async () => LOOPBACK);
/** site.test stands for a public site. No name server knows it, so it is reached only at the address that was admitted. */
const admit = async (url, isProxied) => (url.hostname === "site.test" ? LOOPBACK : rules(url, isProxied));

function read(path, { timeoutMs = 30_000, judge = admit } = {}) {
  const pages = new Pages(
    { maxBytes: 2 ** 20, timeoutMs },
    new Network({ url: "", noProxy: "" }),
    new ChildRunner({}),
    judge,
  );
  return pages.read(`http://site.test:${site.port}${path}`, false, new AbortController().signal);
}

test("a redirect is followed, with no cookie or credential", async () => {
  expect(await read("/login")).toEqual({ url: `http://site.test:${site.port}/plain`, text: "plain" });
  expect(Object.keys(site.requests.at(-1).headers).join()).not.toMatch(/cookie|authorization|referer/);
});

test.each([
  ["/by-name", "inner.test leads to a loopback address"],
  ["/by-number", "127.0.0.1 is a loopback address"],
  ["/with-credentials", "contains credentials"],
])("the redirect %s is judged like a first address", async (path, cause) => {
  await expect(read(path)).rejects.toThrow(cause);
  expect(inner.requests).toEqual([]);
});

test.each([
  ["/header", "café €"],
  ["/meta", "日本"],
  ["/mark", "é"],
  ["/unknown", "é"],
  ["/untyped", "a & b"],
  ["/zipped", "zipped"],
])("the page %s is decoded", async (path, text) => {
  expect((await read(path)).text).toBe(text);
});

test.each([
  ["/loop", "redirects in a loop"],
  ["/bomb", "larger than the limit of 1 MB"],
  ["/pdf", "a binary download (application/pdf)"],
  ["/bytes", "a binary download"],
  ["/gone", "answered HTTP 404 Not Found"],
  ["/torn", "failed: other side closed"],
])("%s fails with its cause", async (path, cause) => {
  await expect(read(path)).rejects.toThrow(cause);
});

test("the time limit covers a body that never ends and a lookup that never answers", async () => {
  for (const judge of [admit, () => new Promise(() => {})])
    await expect(read("/drip", { timeoutMs: 200, judge })).rejects.toThrow("the time limit of 0.2 s passed");
});

test("a page keeps its structure, its code and its links, and loses the rest", () => {
  const html = `<html><head><title>A &amp; B</title><style>p {}</style></head><body><nav>Menu</nav><main>
    <h1>Start <a href="#start">here</a></h1><script>run()</script><p hidden>Unseen</p>
    <p>See <a href="../api?a=1&amp;b">the API</a>. <img src="x.png" alt="A chart"></p>
    <pre><code>if (a &lt; b)\n    go();\n</code></pre><ul><li>One</li></ul>
    <table><tr><th>Key</th><th>Value</th></tr><tr><td>a</td><td>1</td></tr></table></main><footer>Legal</footer>`;
  expect(pageText({ html, url: "https://site.test/docs/start/" }).split("\n\n")).toEqual([
    "Title: A & B",
    "# Start here",
    "See [the API](https://site.test/docs/api?a=1&b). (picture: A chart)",
    "```\nif (a < b)\n    go();\n```",
    "- One",
    "Key | Value\na | 1",
  ]);
});

test("a page that is nested without end is read as far as it can be", () => {
  expect(pageText({ html: `Top${"<div>".repeat(20_000)}`, url: "https://site.test/" })).toMatch(/^Top/);
});
