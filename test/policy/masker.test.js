import { generateKeyPairSync } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import { secretValues } from "../../src/policy/env-file.ts";
import { excerpt } from "../../src/policy/excerpt.ts";
import { Masker } from "../../src/policy/masker.ts";

const mask = (text, values) => new Masker(values).mask(text);
const noise = (length) => "Zq3xV9mK2pL7wR4tB8nC5yD1".repeat(9).slice(0, length);
const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
const pem = (type, options) => generateKeyPairSync(type, options).privateKey.export({ type: "pkcs8", format: "pem" });

test.each([
  ["OpenAI", `sk-proj-${noise(60)}`],
  ["Anthropic", `sk-ant-api03-${noise(80)}`],
  ["GitHub", `ghp_${noise(36)}`],
  ["GitHub, fine-grained", `github_pat_${noise(70)}`],
  ["GitLab", `glpat-${noise(20)}`],
  ["npm", `npm_${noise(36)}`],
  ["Slack", `xoxb-1234567890-${noise(24)}`],
  ["Stripe", `sk_live_${noise(24)}`],
  ["Google", `AIza${noise(35)}`],
  ["AWS", `AKIA${noise(16).toUpperCase()}`],
  ["JWT", `${part({ alg: "HS256" })}.${part({ sub: "1234567" })}.${noise(43)}`],
])("a token of %s is masked, and the text around it stays", (_issuer, token) => {
  expect(mask(`const key = "${token}"; // note`)).toBe('const key = "«masked»"; // note');
  expect(mask(`{"log":"one\\n${token}"}`)).toBe('{"log":"one\\n«masked»"}');
});

test.each([
  [`postgres://app:${noise(12)}@db.example.com/shop`, "postgres://app:«masked»@db.example.com/shop"],
  [`aws_secret_access_key = ${noise(40)}`, "aws_secret_access_key = «masked»"],
])("of %s only the secret is masked", (text, masked) => {
  expect(mask(text)).toBe(masked);
});

test.each([
  "token: string;",
  "const password = await prompt('Password');",
  "// secretlint-disable",
  "https://user:password@example.com",
  "echo x://a:1;reboot;@h",
  // biome-ignore lint/suspicious/noTemplateCurlyInString: this is source text
  "`postgres://${user}:${password}@${host}`",
  'if (text.startsWith("-----BEGIN PRIVATE KEY-----")) return parsePrivateKeyFromArmoredText(text);',
  `"integrity": "sha512-${noise(86)}=="`,
  "AKIAIOSFODNN7EXAMPLE",
  "vault://:key_1234@example.com",
  "GITHUB_TOKEN=ghp_your_token_here",
  "class task-list-item-checkbox-with-a-rather-long-name {}",
])("the ordinary line %s is left alone", (line) => {
  expect(mask(line)).toBe(line);
});

test.each([
  ["RSA", pem("rsa", { modulusLength: 2048 })],
  ["unpadded", `-----BEGIN PRIVATE KEY-----\n${noise(64)}\nOnlyLettersEndThisOneKey\n-----END PRIVATE KEY-----\n`],
  ["Ed25519", pem("ed25519")],
  ["EC", pem("ec", { namedCurve: "P-256" })],
])("an %s private key is masked line for line, however it is quoted or cut", (_type, key) => {
  const rows = key.trim().split("\n");
  const body = rows.slice(1, -1);
  const spellings = [
    key,
    JSON.stringify(key),
    key.replace(/^/gm, "+  "),
    rows.slice(0, -1).join("\n"),
    rows.slice(1).join("\n"),
  ];
  for (const text of spellings) {
    expect(mask(text).split("\n")).toHaveLength(text.split("\n").length);
    for (const row of body.filter(({ length }) => length > 8)) expect(mask(text)).not.toContain(row.slice(1, -2));
  }
  const informed = new Masker();
  informed.learn(key);
  expect(informed.mask(body[0])).toBe("«masked»");
});

test("of a .env file, secrets count and plain settings do not", () => {
  const file = `PORT=3000\nNODE_ENV=production\nDB_PASSWORD=postgres\nKEY_PATH=./certs/dev.pem\nHOST=api.example.com
export API_TOKEN="hunter2-$ecret" # mine\nDATABASE_URL=postgres://app:pw4Shop9@localhost/shop\nSEED=${noise(24)}\r\n`;
  expect(secretValues(file).sort()).toEqual([noise(24), "hunter2-$ecret", "pw4Shop9"]);
  expect(mask("a hunter2-$ecret b 3000", secretValues(file))).toBe("a «masked» b 3000");
});

test("masking twice is masking once", () => {
  const once = mask(`https://app:${noise(12)}@host ghp_${noise(36)} hunter22`, ["hunter22"]);
  expect(mask(once, ["hunter22"])).toBe(once);
});

test("no excerpt of a line shows a part of its secret", () => {
  const line = `${"-".repeat(100)} ghp_${noise(36)} ${"-".repeat(100)}`;
  const holds = (start, length) => !/[A-Z0-9]/.test(excerpt(line, new Masker(), length, start));
  fc.assert(fc.property(fc.nat(200), fc.integer({ min: 2, max: 200 }), holds), { seed: 1, numRuns: 300 });
});
