import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeHosts, NetworkProxy, parseHost } from "../../src/sandbox/proxy.ts";

const lookups = vi.hoisted(() => []);
vi.mock("node:dns/promises", () => ({
  async lookup(name) {
    lookups.push(name);
    if (name === "inner.test") return [{ address: "127.0.0.1", family: 4 }];
    throw Object.assign(new Error(name), { code: "ENOTFOUND" });
  },
}));

async function serve() {
  const seen = [];
  const server = createServer(async (asked, reply) => {
    seen.push(asked.headers);
    reply.end(`${asked.method} ${asked.url} ${await text(asked)}`);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  return { server, seen, port: server.address().port };
}

async function start(upstream = { url: "", noProxy: "" }) {
  const proxy = new NetworkProxy(upstream);
  onTestFinished(() => proxy.close());
  const port = await proxy.listen(0);
  const send = async (path, headers) => {
    const [answer] = await once(
      request({ host: "127.0.0.1", port, path, method: "PUT", headers }).end("body"),
      "response",
    );
    return `${answer.statusCode} ${await text(answer)}`;
  };
  const tunnel = async (path) => {
    const [answer, socket] = await once(request({ host: "127.0.0.1", port, path, method: "CONNECT" }).end(), "connect");
    return { status: answer.statusCode, socket };
  };
  return { proxy, send, tunnel };
}

test("only a granted host and port pass, while the grant lasts", async () => {
  const [{ port, seen }, other, { proxy, send, tunnel }] = await Promise.all([serve(), serve(), start()]);
  const grant = proxy.grant([parseHost(`localhost:${port}`)]);
  expect(await send(`http://127.0.0.1:${port}/a?b`, { host: "other.test" })).toBe("200 PUT /a?b body");
  expect(seen[0].host).toBe(`127.0.0.1:${port}`);
  expect(await send(`http://localhost:${other.port}/`)).toMatch(/^403 Blocked/);
  expect((await tunnel("secret-in-a-name.test:443")).status).toBe(403);
  expect([grant.refused, lookups, other.seen]).toEqual([[`localhost:${other.port}`, "secret-in-a-name.test"], [], []]);

  const { socket } = await tunnel(`localhost:${port}`);
  socket.write("GET /inside HTTP/1.1\r\nhost: x\r\n\r\n");
  expect(String(await once(socket, "data"))).toContain("GET /inside");
  grant.end();
  await once(socket.resume(), "close");
  expect(await send(`http://localhost:${port}/`)).toMatch(/^403/);
});

test("a name leads to a local service only if the owner configured it", async () => {
  const [{ port }, { proxy, send }] = await Promise.all([serve(), start()]);
  const grant = proxy.grant([parseHost(`inner.test:${port}`), parseHost("*.missing.test")]);
  expect(await send(`http://inner.test:${port}/`)).toMatch(/^403 .* leads to this machine/);
  expect(await send("http://a.missing.test/")).toMatch(/^502 .*ENOTFOUND/);
  expect(await send("http://notmissing.test/")).toMatch(/^403/);
  expect(await send("/no-host")).toMatch(/^502/);
  grant.add([parseHost(`inner.test:${port}`, true)]);
  expect(await send(`http://inner.test:${port}/`)).toMatch(/^200/);
});

test("requests go through the owner's proxy, with its password", async () => {
  const [upstream, site] = await Promise.all([serve(), serve()]);
  upstream.server.on("connect", (asked, client) => {
    upstream.seen.push(asked.headers);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(connect(site.port, "127.0.0.1")).pipe(client);
  });
  const { proxy, send, tunnel } = await start({ url: `http://me:p%40ss@127.0.0.1:${upstream.port}`, noProxy: "" });
  proxy.grant([parseHost("outer.test")]);
  expect(await send("http://outer.test/a")).toBe("200 PUT http://outer.test/a body");
  const { socket } = await tunnel("outer.test:443");
  socket.write("GET /b HTTP/1.1\r\nhost: x\r\nconnection: close\r\n\r\n");
  expect(await text(socket)).toContain("GET /b");
  expect(upstream.seen.map((headers) => headers["proxy-authorization"])).toEqual(
    Array(2).fill(`Basic ${btoa("me:p@ss")}`),
  );
});

test("a host is shown in its one usual spelling, and a local one is marked", () => {
  const hosts = ["https://user:pw@Example.COM./a", "bücher.test:8080", "0x7f.1:5432", "10.0.0.1"].map((each) =>
    parseHost(each),
  );
  const local = " (a service on this machine or its private network)";
  expect(describeHosts(hosts)).toBe(
    `Hosts: example.com, xn--bcher-kva.test:8080, localhost:5432${local}, 10.0.0.1${local}`,
  );
  for (const bad of ["", "*", "*.com", "a b", "a:99999"]) expect(() => parseHost(bad), bad).toThrow("is not a host");
});
