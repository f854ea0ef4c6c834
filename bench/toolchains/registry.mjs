// A registry on loopback that holds one small library, `greet`, for Python, Go, Cargo and Maven.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { strToU8, zipSync } from "fflate";
import { writeFiles } from "../../test/support/world.js";

const zip = (files) => zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, strToU8(text)])));

function python() {
  const wheel = "greet-1.0-py3-none-any.whl";
  return {
    "/python/greet/": `<!DOCTYPE html><a href="${wheel}">${wheel}</a>`,
    [`/python/greet/${wheel}`]: zip({
      "greet.py": 'TEXT = "hello"\n',
      "greet-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n",
      "greet-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "greet-1.0.dist-info/RECORD": "",
    }),
  };
}

function go() {
  const [base, mod] = ["/go/example.test/greet/@v", "module example.test/greet\n"];
  return {
    [`${base}/list`]: "v1.0.0\n",
    [`${base}/v1.0.0.info`]: '{"Version":"v1.0.0"}',
    [`${base}/v1.0.0.mod`]: mod,
    [`${base}/v1.0.0.zip`]: zip({
      "example.test/greet@v1.0.0/go.mod": mod,
      "example.test/greet@v1.0.0/greet.go": 'package greet\n\nconst Text = "hello"\n',
    }),
  };
}

function cargo(folder, url) {
  writeFiles(join(folder, "greet-1.0.0"), {
    "Cargo.toml": '[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": 'pub const TEXT: &str = "hello";\n',
  });
  const crate = execFileSync("tar", ["-czf", "-", "greet-1.0.0"], { cwd: folder });
  const cksum = createHash("sha256").update(crate).digest("hex");
  return {
    "/cargo/config.json": JSON.stringify({ dl: `${url}/crates` }),
    "/cargo/gr/ee/greet": JSON.stringify({ name: "greet", vers: "1.0.0", deps: [], cksum, features: {} }),
    "/crates/greet/1.0.0/download": crate,
  };
}

function maven(folder) {
  writeFiles(folder, { "Greet.java": 'package greet; public class Greet { public static String text = "hello"; }' });
  execFileSync("javac", ["--release", "11", "-d", ".", "Greet.java"], { cwd: folder });
  const base = "/maven/example/greet/1.0/greet-1.0";
  const coordinates = "<groupId>example</groupId><artifactId>greet</artifactId><version>1.0</version>";
  return {
    [`${base}.pom`]: `<project><modelVersion>4.0.0</modelVersion>${coordinates}</project>`,
    [`${base}.jar`]: zipSync({ "greet/Greet.class": readFileSync(join(folder, "greet/Greet.class")) }),
  };
}

/** Starts the registry, and points the tools at it as an owner would: in their own settings under `home`. */
export async function startRegistry(folder, home, withMaven) {
  const files = {};
  const server = createServer(({ url }, reply) => {
    const type = url.endsWith("/") ? "text/html" : "application/octet-stream";
    reply.writeHead(url in files ? 200 : 404, { "content-type": type }).end(files[url]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  Object.assign(files, python(), go(), cargo(folder, url), withMaven && maven(folder));
  writeFiles(home, {
    ".config/pip/pip.conf": `[global]\nindex-url = ${url}/python\n`,
    ".config/uv/uv.toml": `[[index]]\nurl = "${url}/python"\ndefault = true\n`,
    ".config/go/env": `GOPROXY=${url}/go\nGOSUMDB=off\n`,
    ".cargo/config.toml": `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+${url}/cargo/"\n`,
  });
  return { url, close: () => server.close().closeAllConnections() };
}
