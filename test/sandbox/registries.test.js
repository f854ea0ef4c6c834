import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { describeHosts } from "../../src/sandbox/proxy.ts";
import { registryHosts, registrySettings } from "../../src/sandbox/registries.ts";
import { newWorld } from "../support/fixtures.js";
import { writeFiles } from "../support/world.js";

test("the owner's registries are opened and passed on, without a credential", async () => {
  const world = await newWorld();
  vi.stubEnv("HOME", world.env.HOME);
  writeFiles(world.env.HOME, {
    ".npmrc":
      "\ufeffregistry=https://npm.corp/\r\n//npm.corp/:_authToken=MARKER\r\n;registry=https://old.corp\r\nignore-scripts=true",
    ".yarnrc.yml": 'npmScopes:\n  corp:\n    npmAuthToken: MARKER\n    npmRegistryServer: "https://yarn.corp"\n',
    ".pip/pip.conf": "[global]\nextra-index-url =\n  https://me:MAR@KER@pip.corp/simple\nproxy = http://MARKER\n",
    ".config/uv/uv.toml": '[[index]]\nurl = "https://MARKER@uv.corp/simple"\ndefault = true\n',
    ".cargo/config.toml": '[registries.corp]\nindex = "sparse+https://cargo.corp/"\ntoken = "MARKER"\n',
    ".m2/settings.xml":
      "<server><password>MARKER</password></server><mirror><url>http://mvn.corp:8081/m</url></mirror>",
  });
  const env = { GOPROXY: "https://me:MARKER@go.corp,direct", NPM_TOKEN: "MARKER" };
  expect(describeHosts(registryHosts(world.root, world.root, env))).toContain(
    "Registries in your own settings: go.corp, npm.corp, yarn.corp, pip.corp, uv.corp, cargo.corp, mvn.corp:8081\n",
  );
  const settings = registrySettings(env, 3128);
  expect(JSON.stringify(settings)).not.toMatch(/MAR|KER/);
  expect(settings.files[".npmrc"]).toBe("registry=https://npm.corp/\nignore-scripts=true\n");
  expect(settings.env).toEqual({ GOPROXY: "https://go.corp,direct" });
  expect(settings.files[".cargo/config.toml"]).toBe('[registries.corp]\nindex = "sparse+https://cargo.corp/"\n');
});

test("a host in the project's files is shown with its file, and is not trusted with local addresses", async () => {
  const world = await newWorld();
  vi.stubEnv("HOME", world.env.HOME);
  const { root } = world.project("app", {
    ".npmrc": "@a:registry=http://127.1:5432\nregistry=https://registry.npmjs.org/\n",
    "py/pyproject.toml": '[project.urls]\nhome = "https://home.test"\n[[tool.uv.index]]\nurl = "https://py.test"\n',
    "py/build.gradle.kts": 'repositories { maven { url = uri("https://jvm.test/m2") } } // https://docs.test\n',
  });
  const own = registryHosts(root, join(root, "py"), {}).filter(({ source }) => source.includes("project"));
  expect(describeHosts(own).split("\n")).toEqual([
    `Named in the project's "py/pyproject.toml": py.test`,
    `Named in the project's "py/build.gradle.kts": jvm.test`,
    `Named in the project's ".npmrc": localhost:5432 (a service on this machine or its private network)`,
  ]);
  expect(own.map(({ local }) => local)).toEqual([false, false, true]);
});
