import { createHash, generateKeyPairSync } from "node:crypto";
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

/** The rows of a PEM block of `size` bytes, the same in every run. */
function keyRows(size, width) {
  const bytes = createHash("shake256", { outputLength: size }).update(String(size)).digest("base64");
  return bytes.match(new RegExp(`.{1,${width}}`, "g"));
}
const [BEGIN, END] = ["-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"];
const json = (rows, end = "\n") => JSON.stringify(rows.join(end) + end);

test.each([
  ["as it is", (rows) => rows.join("\n")],
  ["in a diff", (rows) => rows.map((row) => `-${row}`).join("\n")],
  ["indented, with CRLF", (rows) => rows.map((row) => `    ${row}`).join("\r\n")],
  ["with no end", (rows) => rows.slice(0, -1).join("\n")],
  ["with no start", (rows) => rows.slice(1).join("\n")],
  ["in JSON", json],
  ["in JSON, with CRLF", (rows) => json(rows, "\r\n")],
  ["in JSON that is in JSON", (rows) => JSON.stringify(json(rows))],
  ["in JSON from PHP", (rows) => json(rows).replaceAll("/", "\\/")],
  ["in JSON from Gson", (rows) => json(rows).replaceAll("=", "\\u003d")],
  ["in JSON from .NET", (rows) => json(rows).replaceAll("+", "\\u002B")],
  ["as a list of strings", (rows) => JSON.stringify(rows, null, 2)],
  ["joined in code", (rows) => rows.map((row) => `  .append("${row}\\n")`).join("\n")],
])("a private key %s is masked line for line, wherever its last line ends", (_name, write) => {
  for (let size = 1200; size < 1260; size++) {
    for (const width of [64, 70]) {
      const rows = keyRows(size, width);
      // A last line of under six characters holds at most three bytes, and could be any word.
      const expected = rows.map((row) => (/^.{0,5}?=*$/.test(row) ? row : "«masked»"));
      expect(mask(write([BEGIN, ...rows, END]))).toBe(write([BEGIN, ...expected, END]));
    }
  }
});

test.each([
  ["RSA", pem("rsa", { modulusLength: 2048 })],
  ["Ed25519", pem("ed25519")],
  ["EC", pem("ec", { namedCurve: "P-256" })],
])("a line of an %s key is masked without its borders, once the key has been seen", (_type, key) => {
  const informed = new Masker();
  informed.learn(JSON.stringify(key).replaceAll("/", "\\/"));
  expect(informed.mask(key.split("\n")[1])).toBe("«masked»");
});

test("the code after a key that has no end is left alone", () => {
  const rows = keyRows(96, 64);
  expect(mask([BEGIN, ...rows, "return parser;"].join("\n"))).toBe(`${BEGIN}\n«masked»\n«masked»\nreturn parser;`);
});

test("of a .env file, secrets count and plain settings do not", () => {
  const file = `PORT=3000\nNODE_ENV=production\nDB_PASSWORD=postgres\nKEY_PATH=./certs/dev.pem\nHOST=api.example.com
export API_TOKEN="hunter2-$ecret" # mine\nDATABASE_URL=postgres://app:pw4Shop9@localhost/shop\nSEED=${noise(24)}\r\n`;
  expect(secretValues(file).sort()).toEqual([noise(24), "hunter2-$ecret", "pw4Shop9"]);
  expect(mask("a hunter2-$ecret b 3000", secretValues(file))).toBe("a «masked» b 3000");
});

test.each(["pässwört-Geheim42", "Über(all)*4711", "Geheim42-maß"])(
  "%s is masked also in the wrong encoding",
  (value) => {
    const spellings = [value, Buffer.from(value, "latin1").toString(), Buffer.from(value).toString("latin1")];
    // The file that names the secret may be the one that was misread.
    for (const known of spellings) expect(mask(spellings.join(" "), [known])).toBe("«masked» «masked» «masked»");
  },
);

test("a secret is masked also as code, JSON, a URL, XML, SQL and a shell escape it", () => {
  const value = String.raw`'Zq8v\Lm"2x/<Tr9&é$Kp4`;
  const spellings = String.raw`\'Zq8v\\Lm"2x/<Tr9&é$Kp4
    'Zq8v\\Lm\"2x/<Tr9&é$Kp4
    'Zq8v\\Lm\"2x\/<Tr9&é$Kp4
    'Zq8v\\Lm\"2x/<Tr9&\u00e9$Kp4
    'Zq8v\\Lm\"2x/\u003cTr9\u0026é$Kp4
    'Zq8v\\Lm\"2x/<Tr9&é\$Kp4
    'Zq8v\Lm&quot;2x/&lt;Tr9&amp;é$Kp4
    'Zq8v%5CLm%222x%2F%3CTr9%26%C3%A9%24Kp4
    %27Zq8v%5CLm%222x%2F%3CTr9%26%C3%A9%24Kp4`.split(/\s+/);
  for (const text of spellings) expect(mask(text, [value]), text).toBe("«masked»");
  for (const quote of ["''", "'\\''", `'"'"'`, "&#39;", "&#x27;", "%27", "\\x27"])
    expect(mask(`(Zq8v${quote}Lm/2x9~)`, ["Zq8v'Lm/2x9~"]), quote).toBe("(«masked»)");
  expect(mask("Zq8v-Lm/2x9~ Zq8v", ["Zq8v'Lm/2x9~"])).toBe("Zq8v-Lm/2x9~ Zq8v");
});

test("a secret with few ASCII characters masks no other text of its script", () => {
  expect(mask("密码很长很长12 天气很好12", ["密码很长很长12"])).toBe("«masked» 天气很好12");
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
