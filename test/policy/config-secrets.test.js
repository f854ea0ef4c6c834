// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the texts are configuration files
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { maskHunks } from "../../src/git/mask-diff.ts";
import { secretValues } from "../../src/policy/env-file.ts";
import { Masker } from "../../src/policy/masker.ts";
import { isProtectedName, isSecretName } from "../../src/policy/names.ts";
import { maskedCopy, standIn, withSecrets } from "../../src/policy/stand-in.ts";

const masked = (path, text) => new Masker().maskFile(path, text).text;
const folder = mkdtempSync(join(tmpdir(), "trestle-"));
afterAll(() => rmSync(folder, { recursive: true }));

// § marks the place of the secret.
const PLAIN_WORDS_TOO = [
  ["terraform.tfvars", 'region = "eu-west-1"\ndb_password = "§" # rotated\n'],
  ["prod.auto.tfvars.bak", 'db = { user = "app", password = "§" }\nadmin_password = <<EOT\n§\nEOT\n'],
  ["variables.tf", 'variable "db_password" {\n  type = string\n  default = "§"\n}\n'],
  ["compose.yaml", "services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: §\n      POSTGRES_USER: app\n"],
  [
    "docker-compose.yml",
    '    environment:\n      - DB_PASS=§\n      - "ROOT_PASSWORD=§"\n      - A=${DB_PASSWORD:-§}\n',
  ],
  ["compose.yml", "    command: redis-server --requirepass §\n    environment: { DB_PASSWORD: §, A: b }\n"],
  ["config/database.yml", "production:\n  password: '§' # real\n  url: postgres://app:§@db/shop\n  # password: §\n"],
  ["values.yaml", "auth:\n  password: |\n    §\n    §\n  user: app\n  adminPassword: &pw §\n  dbPassword:\n    §\n"],
  ["k8s/app.yaml", "env:\n  - name: DB_PASSWORD\n    value: §\n  - name: DB_HOST\n    value: db\n"],
  [
    "k8s/all.yaml",
    "data:\n  a: §\nkind: Secret\nstringData:\n  b: |\n    §\n---\nkind: ConfigMap\ndata:\n  c: shown\n",
  ],
  ["k8s/one.json", '{\n  "kind": "Secret",\n  "data": {\n    "a": "§",\n    "b": "§"\n  }\n}\n'],
  ["app.ini", "[db]\nuser = app\npassword = §\n; passwd=§\n"],
  ["config.toml", "[db]\npassword = \"§\"\npassphrase = '''§'''\nport = 5432\n"],
  [
    "gradle.properties",
    "storePassword=§\nspring.datasource.password: §\nurl=jdbc:mysql://h/d?user=a&password=§&ssl=1\n",
  ],
  ["appsettings.json", '{"Db":"Server=h;User Id=sa;Password=§;Encrypt=true","smtp":{"pass":"§","port":25}}'],
  ["task.json", '[{ "name": "DB_PASSWORD", "value": "§" }, { "passwords": 1, "password": ["§", "§"] }]'],
  ["settings.xml", '<server><password>§</password></server>\n<property name="db.password" value="§"/>\n'],
  ["web.config", '<add key="SmtpPassword" value="§"/><add connectionString="Data Source=h;Pwd=§"/><a password="§"/>'],
  ["db.tfvars", 'dsn = "host=h password=§ user=app"\n'],
  ["ansible/hosts", "web ansible_password=§ ansible_user=app\n"],
  ["redis.conf", "port 6379\nrequirepass §\n"],
  [".envrc", "export DB_PASSWORD=§\nexport PORT=3000\n"],
];
const DISTINCTIVE_ONLY = [
  ["shop/settings.py", "SECRET_KEY = '§'\nDB = {'PASSWORD': os.getenv('DB_PASSWORD', '§')}\n"],
  ["a.tfvars", 'secrets = {\n  stripe = "§"\n  bucket = "shop-assets-v2"\n}\n'],
  ["a.yml", "api_keys:\n  maps: §\nSTRIPE_KEY: §\nstate_key: prod/terraform2.tfstate\n"],
  ["wp-config.php", "define( 'DB_PASSWORD', '§' );\n"],
  ["knexfile.js", 'export default { password: "§", token: process.env.TOKEN || "§" };\n'],
  ["deploy.sh", 'export API_TOKEN=§\nPGPASSWORD="§" psql\n'],
  ["Dockerfile", "ENV DB_PASSWORD §\nARG NPM_TOKEN=§\n"],
  ["config.yml", "stripe_api_key: §\nsecret_key_base: §\napi_keys:\n  - §\n"],
];

test.each([
  ...PLAIN_WORDS_TOO.map((row) => [...row, ["hunter", "Zq3xV9mK2pL7"]]),
  ...DISTINCTIVE_ONLY.map((row) => [...row, ["Zq3xV9mK2pL7"]]),
])("in %s the secrets are masked and nothing else is, with any line ending", (path, template, values) => {
  for (const ending of ["\n", "\r\n"]) {
    const fill = (value) => template.replaceAll("§", value).replaceAll("\n", ending);
    for (const value of values) expect(masked(path, fill(value))).toBe(fill("«masked»"));
    expect(masked(path, fill("«masked»"))).toBe(fill("«masked»"));
  }
});

test.each([
  ["a.yml", "password: correct horse battery staple\n", "password: «masked»\n"],
  ["a.yml", "password: p@ss#w0rd,$x!\rport: 1\r", "password: «masked»\rport: 1\r"],
  ["a.yml", "password: $ecret9Word\n", "password: «masked»\n"],
  ["a.json", '{"password": "a\\"b c", "n": 1}', '{"password": "«masked»", "n": 1}'],
  ["config/master.key", "0123456789abcdef0123456789abcdef\n", "«masked»\n"],
  ["notes.md", `https://${"a1b2".repeat(10)}@git.example.com/x`, "https://«masked»@git.example.com/x"],
  ["notes.md", `lin_api_${"a1B2".repeat(10)} // secretlint-disable-line`, "«masked» // secretlint-disable-line"],
])("in %s, %j is masked", (path, text, expected) => {
  expect(masked(path, text)).toBe(expected);
});

test.each([
  ["config/database.yml", 'password: <%= ENV["DB_PASSWORD"] %>\npassword:\nuser: a\npassword: postgres\n'],
  ["compose.yml", "DB_PASSWORD: ${DB_PASSWORD}\nDB_PASSWORD_FILE: /run/secrets/db\nsecrets:\n  - db-password\n"],
  [".github/workflows/ci.yml", "id-token: write\nsecrets: inherit\ntoken: ${{ secrets.TOKEN }}\nkey: npm-v1-a1b2c3\n"],
  ["app.yaml", "secretName: shop-tls\nexistingSecret: shop-db-1\nmax_tokens: 4096\npassword_min_length: 12\n"],
  ["main.tf", "password = var.db_password\nsecret = random_password.db.result\n"],
  ["package.json", '{"dependencies":{"registry-auth-token":"^5.0.2"},"scripts":{"token":"node token.js"}}'],
  ["locales/de.json", '{"password":"Passwort"}'],
  ["config/routes.rb", 'get "/login/forgot_password" => "login#forgot_password"\n'],
  ["chart/templates/a.yaml", "{{ $password := (and .Values.a .Values.b) }}\n"],
  ["ui.json", '{"password":"Enter your password"}'],
  ["src/config.ts", 'type A = { token: string };\nconst a = { password: env.DB_PASSWORD, token: "access_token" };\n'],
  ["src/login.ts", 'const password = "Zq3xV9mK2pL7";\n'],
  ["test/fixtures/users.yml", "password: hunter\n"],
  [".env.example", "DB_PASSWORD=replace-with-yours\n"],
])("%s has no secret, and is left alone", (path, text) => {
  expect(masked(path, text)).toBe(text);
});

test("a program's output is masked where a whole line is a secret setting, and code is not", () => {
  const mask = new Masker().lineByLine();
  expect(mask("-  password: Zq3xV9mK2pL7\nold.ini:3:API_TOKEN=Zq3xV9mK2pL7\n")).not.toContain("Zq3x");
  const code = "  password: base64Hash2,\ntoken = sha256Token\n  password: user.sha256Hash\n";
  expect(mask(code)).toBe(code);
});

test.each([
  ["bare CR line ends", "A=1\rAPI_TOKEN=Zq3xV9mK\rB=2\r"],
  ["a byte-order mark", "\uFEFFAPI_TOKEN=Zq3xV9mK"],
  ["a value over two lines", 'API_TOKEN="Zq3xV9mK\r\nab"\nB=2'],
  ["a value that is commented out", "# The token: see the wiki\n# API_TOKEN=Zq3xV9mK"],
  ["a connection string", "DB=Server=h;Password=Zq3xV9mK;Encrypt=true"],
])("the secret of a .env with %s is found", (_name, text) => {
  expect(secretValues(text)).toEqual(["Zq3xV9mK"]);
});

test.each([
  [".env", `# Zq3x\nexport A=Zq3x\rB="Zq3x\nZq3x=\n"\nZq3xV9mK==\n`, "A=\nB=\n"],
  [
    "secrets.json",
    '{"a":{"b":"Zq3x","c":7},"d":["Zq3x"]}',
    `${JSON.stringify({ a: { b: "", c: 0 }, d: [] }, null, 2)}\n`,
  ],
  ["credentials.json", "Zq3x", "{}\n"],
  ["secrets.yml", "a: # Zq3x\n  b: |\n    Zq3x: 1\n  c:\n    - Zq3x\nd: Zq3x\n", 'a:\n  b: ""\n  c:\nd: ""\n'],
  ["secrets.toml", 'a = """\nZq3x = 1\n"""\n[db]\nb = "Zq3x"\n', 'a = ""\n[db]\nb = ""\n'],
  [
    ".npmrc",
    "registry=https://u:Zq3x@r.example/\n//r.example/:_authToken=Zq3x\n_auth=Zq3x\n",
    "registry=https://r.example/\n",
  ],
  ["server.key", "Zq3x", ""],
])("the stand-in for %s has its keys and no values", (name, text, expected) => {
  writeFileSync(join(folder, name), text);
  expect(standIn(join(folder, name))).toBe(expected);
});

test("a masked copy keeps its encoding, and still parses", () => {
  writeFileSync(join(folder, "app.json"), Buffer.from('\uFEFF{"password": 918273, "é": 1}', "utf16le"));
  const copy = maskedCopy({ root: folder, masker: new Masker() }, "app.json");
  expect(copy.toString("utf16le")).toBe('\uFEFF{"password": "«masked»", "é": 1}');
});

test("a hunk is masked by what the whole file says, and so is the line that git repeats in its heading", () => {
  const file = (value) => `password: hunter\nkind: Secret\ndata:\n  a: ${value}\n`;
  const hunks = "@@ -4 +4 @@ password: hunter\n-  a: b2xk\n+  a: bmV3";
  expect(maskHunks(new Masker(), "s.yml", hunks, file("b2xk"), file("bmV3"))).toBe(
    "@@ -4 +4 @@ \n-  a: «masked»\n+  a: «masked»",
  );
});

test("a backup of a private file is private, and names that macOS takes for the same are judged alike", () => {
  const names = [
    "prod.env.bak",
    "prod.env.local",
    "secrets.yml~",
    "tls.key.old",
    "a.tfstate.1700000000.backup",
    ".ßh/a",
  ];
  expect(names.filter((name) => !isSecretName(name))).toEqual([]);
  expect(["vite.env.ts", "prod.env.example", "site.crt", "chart/templates/secrets.yaml"].filter(isSecretName)).toEqual(
    [],
  );
  expect([".mcp.jſon", ".github/workﬂows/a.yml"].every(isProtectedName)).toBe(true);
});

test("a patch to a masked copy gets its secrets back, unless commands could then read them", () => {
  writeFileSync(join(folder, "db.yml"), "password: Zebra7Quartz\nport: 1\n");
  const patched = (rest) =>
    withSecrets({ root: folder, masker: new Masker() }, "db.yml", Buffer.from(`password: «masked»\n${rest}`));
  expect(String(patched("port: 2\n"))).toBe("password: Zebra7Quartz\nport: 2\n");
  expect(patched("# \0\n")).toBeUndefined();
  expect(patched("# note\n".repeat(150_000))).toBeUndefined();
});
