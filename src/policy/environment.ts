import { platform } from "../base/platform/index.js";

/** Variables that say where things are and how to print, and hold no secret. */
const HARMLESS = new RegExp(
  `^(?:${[
    "PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\\w+|TZ|TMPDIR|XDG_CONFIG_HOME|XDG_DATA_HOME",
    "(?:JAVA|CARGO|RUSTUP|ANDROID|PNPM|VOLTA|GEM|MAVEN)_HOME|(?:PYENV|RBENV|DOTNET)_ROOT|(?:NVM|FNM|ASDF|DEVELOPER)_DIR",
    "GOPATH|GOROOT|GEM_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYENV_VERSION|RUSTUP_TOOLCHAIN|SDKROOT|CC|CXX|PKG_CONFIG_PATH",
    "SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE",
    "TEMP|TMP",
  ].join("|")})$`,
  "i",
);

/** What a child may see of `env`: the harmless variables, and those named in `also`. */
export function cleanEnvironment(env: NodeJS.ProcessEnv, also: readonly string[] = []): Record<string, string> {
  const named = [...platform.usualVariables, ...also.map(platform.variableName)];
  const variables = Object.entries(mergeEnvironments(env));
  return Object.fromEntries(variables.filter(([name]) => HARMLESS.test(name) || named.includes(name)));
}

/** A later value wins. Windows ignores the case of names, and of `Path` and `PATH` a child would get either one. */
export function mergeEnvironments(...all: NodeJS.ProcessEnv[]): Record<string, string> {
  const variables = all.flatMap((env) => Object.entries(env));
  return Object.fromEntries(
    variables.flatMap(([name, value]) => (value === undefined ? [] : [[platform.variableName(name), value]])),
  );
}
