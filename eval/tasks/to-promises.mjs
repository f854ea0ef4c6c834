import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "Move src/ from callbacks to async functions that return promises, and update the test. Keep the names and the behaviour, errors included.",
  files: {
    "src/json.js": source`
import { readFile } from "node:fs";

export function readJson(path, done) {
  readFile(path, "utf8", (error, text) => {
    if (error) return done(error);
    let value;
    try {
      value = JSON.parse(text);
    } catch {
      return done(new Error(path + " is not JSON"));
    }
    done(null, value);
  });
}
`,
    "src/settings.js": source`
import { readJson } from "./json.js";

export function loadSettings(defaultsPath, localPath, done) {
  readJson(defaultsPath, (error, defaults) => {
    if (error) return done(error);
    readJson(localPath, (error, local) => {
      if (error && error.code !== "ENOENT") return done(error);
      done(null, { ...defaults, ...local });
    });
  });
}
`,
    "data/defaults.json": '{ "port": 80, "host": "localhost" }\n',
    "data/local.json": '{ "port": 8080 }\n',
    "data/broken.txt": "{ port\n",
    "test/settings.test.js": testFile(
      'import { promisify } from "node:util";\nimport { loadSettings } from "../src/settings.js";',
      "local settings win",
      'assert.equal((await promisify(loadSettings)("data/defaults.json", "data/local.json")).port, 8080);',
    ),
  },
  check: async ({ assert, load }) => {
    const [{ readJson }, { loadSettings }] = await Promise.all([load("./src/json.js"), load("./src/settings.js")]);
    const defaults = "data/defaults.json";
    assert.deepEqual(await readJson("data/local.json"), { port: 8080 });
    assert.deepEqual(await loadSettings(defaults, "data/local.json"), { port: 8080, host: "localhost" });
    assert.equal((await loadSettings(defaults, "absent.json")).port, 80);
    await assert.rejects(loadSettings("absent.json", defaults), { code: "ENOENT" });
    await assert.rejects(loadSettings(defaults, "data/broken.txt"), { message: "data/broken.txt is not JSON" });
  },
  solution: {
    "src/json.js": source`
import { readFile } from "node:fs/promises";

export async function readJson(path) {
  const text = await readFile(path, "utf8");
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(path + " is not JSON");
  }
}
`,
    "src/settings.js": source`
import { readJson } from "./json.js";

export async function loadSettings(defaultsPath, localPath) {
  const defaults = await readJson(defaultsPath);
  const local = await readJson(localPath).catch((error) => {
    if (error.code !== "ENOENT") throw error;
  });
  return { ...defaults, ...local };
}
`,
    "test/settings.test.js": (text) => text.replace(/.*node:util.*\n/, "").replace(/promisify\((\w+)\)/, "$1"),
  },
  mistake: { "src/settings.js": replacing('    if (error.code !== "ENOENT") throw error;\n', "") },
};
