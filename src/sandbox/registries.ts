import { homedir } from "node:os";
import { join } from "node:path";
import { isInside, pathFrom, realPath, upwards } from "../base/paths.js";
import { readSmallText } from "../base/text.js";
import { type Host, hostIn } from "./proxy-hosts.js";

/** Where the tools download from unless told otherwise, with the hosts that those redirect to. */
const PUBLIC = [
  "registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com",
  "pypi.org files.pythonhosted.org",
  "proxy.golang.org sum.golang.org",
  "index.crates.io static.crates.io",
  "repo.maven.apache.org repo1.maven.org plugins.gradle.org plugins-artifacts.gradle.org services.gradle.org",
].flatMap((names) => names.split(" "));

const VARIABLES =
  /^(?:npm_config_registry|YARN_(?:NPM_REGISTRY_SERVER|REGISTRY)|COREPACK_NPM_REGISTRY|PIP_(?:EXTRA_)?INDEX_URL|UV_(?:DEFAULT_INDEX|INDEX|(?:EXTRA_)?INDEX_URL)|GO(?:PROXY|SUMDB|PRIVATE|NOPROXY|NOSUMDB)|CARGO_REGISTRIES_\w+_INDEX)$/i;

/** Each picks out of a settings file the parts that choose a registry. None of those parts is a credential. */
const NPM = /^[ \t]*(?:@[\w.-]+:)?registry[ \t]*=.*/gm;
/** npm's settings that an install needs besides. */
const NPM_WITH_OPTIONS = new RegExp(
  `${NPM.source}|^(?:nodedir|cafile|strict-ssl|legacy-peer-deps|ignore-scripts|save-exact|min-release-age)[ \\t]*=.*`,
  "gm",
);
const YARN_1 = /^"?(?:@[\w.-]+:)?registry"?[ \t].*/gm;
const YARN = /^npmScopes:[ \t]*$|^ {2}"?[\w.-]+"?:[ \t]*$|^[ \t]*npmRegistryServer:.*/gm;
const PIP = /^\[\w+\]|^(?:(?:extra[-_])?index[-_]url|trusted[-_]host)[ \t]*[=:].*(?:\r?\n[ \t]+\S.*)*/gm;
const UV =
  /^\[\[?(?:index|pip)\]\]?|^(?:(?:extra-)?index-url|url|name|default|explicit)[ \t]*=[ \t]*(?:\[[^\]]*\]|.*)/gm;
const GO = /^GO(?:PROXY|SUMDB|PRIVATE|NOPROXY|NOSUMDB)=.*/gm;
const CARGO = /^\[(?:source|registries)\.[^\]]+\]|^(?:replace-with|registry|index)[ \t]*=.*/gm;
const MAVEN = /<(mirror|repository|pluginRepository)>.*?<\/\1>/gs;
const GRADLE = /\b(?:maven|url|setUrl)\b[\s=(]*(?:uri\s*\(\s*)?["']https?:[^"']+/g;
const PYPROJECT = /^\[\[?tool\.(?:uv|uv\.index|uv\.pip|poetry\.source|pdm\.source)\]\]?(?:\r?\n(?!\[).*)*/gm;

const GRADLE_SCRIPTS = ["settings", "build"].flatMap((name) => [`${name}.gradle`, `${name}.gradle.kts`]);

const PROJECT_FILES: Record<string, RegExp> = {
  ".npmrc": NPM,
  ".yarnrc": YARN_1,
  ".yarnrc.yml": YARN,
  "pnpm-workspace.yaml": /^registr(?:y|ies):.*(?:\r?\n[ \t]+\S.*)*/gm,
  "requirements.txt": /^(?:-i|--(?:extra-)?index-url)\b.*/gm,
  "pyproject.toml": PYPROJECT,
  "uv.toml": UV,
  ".cargo/config.toml": CARGO,
  "pom.xml": MAVEN,
  "gradle/wrapper/gradle-wrapper.properties": /^distributionUrl=.*/gm,
  ...Object.fromEntries(GRADLE_SCRIPTS.map((name) => [name, GRADLE])),
};

/** The owner's files, by their usual place in the home, with what is picked from each. */
function ownersFiles(env: NodeJS.ProcessEnv): [name: string, parts: string[]][] {
  const home = homedir();
  const config = env.XDG_CONFIG_HOME ?? join(home, ".config");
  const library = join(home, "Library", "Application Support");
  const cargo = env.CARGO_HOME ?? join(home, ".cargo");
  const files: [string, RegExp, ...(string | undefined)[]][] = [
    [".npmrc", NPM_WITH_OPTIONS, env.NPM_CONFIG_USERCONFIG ?? env.npm_config_userconfig],
    [".yarnrc", YARN_1],
    [".yarnrc.yml", YARN],
    [".config/pnpm/rc", NPM, join(config, "pnpm/rc")],
    [
      ".config/pip/pip.conf",
      PIP,
      env.PIP_CONFIG_FILE,
      join(config, "pip/pip.conf"),
      join(library, "pip/pip.conf"),
      join(home, ".pip/pip.conf"),
      "/etc/pip.conf",
    ],
    [".config/uv/uv.toml", UV, env.UV_CONFIG_FILE, join(config, "uv/uv.toml"), "/etc/uv/uv.toml"],
    [".config/go/env", GO, env.GOENV, join(config, "go/env"), join(library, "go/env")],
    [".cargo/config.toml", CARGO, join(cargo, "config.toml"), join(cargo, "config")],
    [".m2/settings.xml", /<mirror>.*?<\/mirror>/gs],
  ];
  return files.map(([name, pattern, ...places]) => {
    const text = [...places, join(home, name)].map((place) => place && readSmallText(place)).find(Boolean);
    return [name, partsOf(text, pattern)];
  });
}

/** The hosts that `network` opens. A model can write the project's files, so each of their hosts names its file. */
export function registryHosts(root: string, cwd: string, env: NodeJS.ProcessEnv): Host[] {
  const owners = [...Object.values(ownersVariables(env)), ...ownersFiles(env).flatMap(([, parts]) => parts)];
  const projects = upwards(cwd)
    .filter((folder) => isInside(folder, root))
    .flatMap((folder) =>
      Object.entries(PROJECT_FILES).map(([name, pattern]) => ({ path: join(folder, name), pattern })),
    )
    .flatMap(({ path, pattern }) => {
      const text = readSmallText(path);
      if (!text || !isInside(realPath(path), root)) return [];
      return hostsIn(partsOf(text, pattern), false, `Named in the project's ${JSON.stringify(pathFrom(root, path))}`);
    });
  const all: Host[] = [
    ...hostsIn(owners, true, "Registries in your own settings"),
    // No model controls where these names lead, and a company may point them at a mirror of its own.
    ...PUBLIC.map((name) => ({ name, local: true, source: "Public registries" })),
    ...projects,
  ];
  return all.filter(
    (host, index) => all.findIndex(({ name, port }) => name === host.name && port === host.port) === index,
  );
}

/** The owner's choice of registries for a sandbox that hides their home: variables, and files for the home. */
export function registrySettings(env: NodeJS.ProcessEnv, proxyPort: number) {
  const picked = ownersFiles(env).filter(([, parts]) => parts.some((part) => /:\/\/|^[\w-]+ *=/.test(part)));
  const files = Object.fromEntries(picked.map(([name, parts]) => [name, `${parts.join("\n")}\n`]));
  // Maven's newer transport takes a proxy only from its settings.
  const proxy = `<proxy><host>127.0.0.1</host><port>${proxyPort}</port><nonProxyHosts>localhost|127.0.0.1</nonProxyHosts></proxy>`;
  files[".m2/settings.xml"] =
    `<settings><mirrors>${files[".m2/settings.xml"] ?? ""}</mirrors><proxies>${proxy}</proxies></settings>\n`;
  return { env: ownersVariables(env), files };
}

function ownersVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value && VARIABLES.test(name) ? [[name, withoutLogin(value)]] : [],
    ),
  );
}

function partsOf(text: string | undefined, pattern: RegExp): string[] {
  const uncommented = (text ?? "").replace(/<!--.*?-->/gs, "").replace(/(?:^[ \t]*(?:[#;]|\/\/ )|[ \t]#).*/gm, "");
  return (uncommented.replaceAll("\\:", ":").match(pattern) ?? []).map(withoutLogin);
}

function withoutLogin(text: string): string {
  return text.replace(/:\/\/[^\s/"'<,|]*@/g, "://");
}

function hostsIn(parts: string[], isOwners: boolean, source: string): Host[] {
  const addresses = parts.flatMap((part) => part.match(/https?:\/\/[^\s/"'<,|]+/g) ?? []);
  return addresses.flatMap((address) => hostIn(address, isOwners) ?? []).map((host) => ({ ...host, source }));
}
