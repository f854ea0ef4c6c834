import dns from "node:dns";
import { utimesSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Home } from "../../src/base/home.ts";
import { healthProof } from "../../src/connect/gateway/gateway.ts";
import { cloudflareTunnel } from "../../src/connect/tunnels/cloudflare.ts";
import { reachGateway } from "../../src/connect/tunnels/reach.ts";
import { Network } from "../../src/sources/network.ts";
import { answer, scratchFolder, serve } from "../sources/fixtures.js";

const asked = [];
const LOOPBACK = [{ address: "127.0.0.1", family: 4 }];
vi.mock("node:dns/promises", () => ({ lookup: async (host) => asked.push(host) && LOOPBACK }));

const home = new Home(scratchFolder()("home"));
const gateway = await serve({
  "/healthz": (response, _request, { searchParams }) => response.end(healthProof(home, searchParams.get("challenge"))),
});
const proxy = await serve({ "/healthz": answer("", "text/plain", 502) });
vi.spyOn(dns, "lookup").mockImplementation((host, _options, done) => done(null, asked.push(host) && LOOPBACK));
const origin = `http://new-name.test:${gateway.port}`;
const around = (url = "", noProxy = "") => ({ home, network: new Network({ url, noProxy }) });

test("a quick tunnel's name is not looked up while it is too new to be known", async () => {
  const tunnel = cloudflareTunnel({ kind: "cloudflare", bin: process.execPath }, around());
  await tunnel.prepare({ gateway: gateway.port });
  asked.length = 0;
  expect(await tunnel.check(origin)).toBeUndefined();
  utimesSync(home.path("tunnels", "cloudflare.yaml"), 1, 1);
  expect(await tunnel.check(origin)).toBeUndefined();
  expect(asked).toEqual(["api.trycloudflare.com", "new-name.test"]);
});

test("an address is checked through the proxy, unless noProxy names it or it is loopback", async () => {
  const url = `http://127.0.0.1:${proxy.port}`;
  expect((await reachGateway(origin, around(url), "")).cause).toContain("answers HTTP 502");
  expect(await reachGateway(origin, around(url, "new-name.test"), "")).toBeUndefined();
  expect(await reachGateway(`http://127.0.0.1:${gateway.port}`, around(url), "")).toBeUndefined();
});
