// Nothing here opens a connection.

import { expect, test } from "vitest";
import { isListed, specialKind } from "../../src/base/addresses.ts";
import { publicOnly } from "../../src/sources/web/addresses.ts";

test.each([
  ["loopback", "127.0.0.1 127.255.255.254 ::1"],
  ["private", "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 fc00::1 fdff::1"],
  ["link-local", "169.254.0.1 169.254.255.255 fe80::1 fe80::1%eth0"],
  ["mapped", "::ffff:127.0.0.1 ::ffff:7f00:1 ::ffff:11.0.0.1 64:ff9b::a00:1 2002:a00:1:: 2001::1"],
  ["reserved", "0.0.0.0 192.0.2.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::7f00:1 fec0::1 ff02::1 2001:db8::1"],
  ["malformed", "example 1.2.3"],
  [undefined, "11.0.0.1 172.15.255.255 172.32.0.0 100.128.0.0 223.255.255.255 2001:200::1 2a00::1"],
])("addresses of kind %s are known as such", (kind, addresses) => {
  for (const address of addresses.split(" ")) expect(specialKind(address), address).toBe(kind);
});

const PUBLIC = { address: "11.0.0.1", family: 4 };
const NAMES = { "public.test": [PUBLIC], "mixed.test": [PUBLIC, { address: "fd00::1", family: 6 }] };
const admit = publicOnly(async (host) => NAMES[host] ?? Promise.reject(new Error("unknown name")));

test.each([
  ["http://2130706433/", "127.0.0.1 is a loopback address"],
  ["http://0x7f.1/", "127.0.0.1 is a loopback address"],
  ["http://[::ffff:10.0.0.1]/", "is a mapped address"],
  ["http://LOCALHOST./", "a name of this machine"],
  ["http://app.localhost/", "a name of this machine"],
  ["http://intranet/", "private network"],
  ["http://mixed.test/", "mixed.test leads to a private address"],
  ["http://me:word@public.test/", "The address at public.test contains credentials."],
  ["file:///notes.txt", "no web page"],
])("%s is refused, with a proxy or without", async (url, cause) => {
  for (const isProxied of [false, true]) await expect(admit(new URL(url), isProxied)).rejects.toThrow(cause);
});

test("a public name gives the addresses to connect to, and an unknown one is left only to a proxy", async () => {
  expect(await admit(new URL("https://public.test/"), false)).toEqual([PUBLIC]);
  await expect(admit(new URL("https://other.test/"), false)).rejects.toThrow("unknown name");
  expect(await admit(new URL("https://other.test/"), true)).toEqual([]);
});

test.each([
  ["https://a.example.test", "other.test, Example.test", true],
  ["https://example.test", "*.example.test", true],
  ["https://example.test", "example.test:443", true],
  ["http://[::1]:8080", "::1", true],
  ["http://any.test", "*", true],
  ["https://badexample.test", "example.test", false],
  ["https://example.test", "example.test:8443", false],
  ["https://example.test", "", false],
])("%s against noProxy %j is %s", (url, list, isDirect) => {
  expect(isListed(new URL(url), list)).toBe(isDirect);
});
