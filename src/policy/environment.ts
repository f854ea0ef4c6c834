/** Variables that say where things are and how to print, and hold no secret. */
const HARMLESS = new RegExp(
  `^(?:${[
    "PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\\w+|TZ|TMPDIR|XDG_CONFIG_HOME|XDG_DATA_HOME",
    "(?:JAVA|CARGO|RUSTUP|ANDROID|PNPM|VOLTA|GEM|MAVEN)_HOME|(?:PYENV|RBENV|DOTNET)_ROOT|(?:NVM|FNM|ASDF|DEVELOPER)_DIR",
    "GOPATH|GOROOT|GEM_PATH|VIRTUAL_ENV|CONDA_PREFIX|PYENV_VERSION|RUSTUP_TOOLCHAIN|SDKROOT|CC|CXX|PKG_CONFIG_PATH",
    "SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|CURL_CA_BUNDLE",
    "SystemRoot|SystemDrive|ComSpec|PATHEXT|WINDIR|TEMP|TMP|USERPROFILE|APPDATA|LOCALAPPDATA|ProgramFiles|ProgramData",
  ].join("|")})$`,
  "i",
);

/** What a child may see of `env`: the harmless variables, and those named in `also`. */
export function cleanEnvironment(env: NodeJS.ProcessEnv, also: readonly string[] = []): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value !== undefined && (HARMLESS.test(name) || also.includes(name)) ? [[usualName(name), value]] : [],
    ),
  );
}

/** Windows spells it Path, and ignores case only in `process.env` itself. */
function usualName(name: string): string {
  return name === "Path" ? "PATH" : name;
}
