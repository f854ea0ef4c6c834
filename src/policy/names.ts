// What a path is, judged by its name alone. Patterns match whole segments at any depth, ignoring case.

const SECRET_FOLDERS = [
  ".env*",
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".cloudflared",
  ".password-store",
  ".mozilla",
  ".config/gcloud",
  ".config/gh",
  ".config/google-chrome",
  ".config/chromium",
  ".config/BraveSoftware",
  ".config/microsoft-edge",
  "Google/Chrome/User Data",
  "Application Support/Google/Chrome",
  "Firefox/Profiles",
];

const SECRET_FILES = [
  "*.env",
  ".dev.vars",
  ".npmrc",
  ".pypirc",
  ".netrc",
  "_netrc",
  ".pgpass",
  ".htpasswd",
  ".git-credentials",
  ".vault-token",
  ".config/git/credentials",
  ".docker/config.json",
  ".cargo/credentials*",
  ".gem/credentials",
  ".codex/auth.json",
  ".credentials.json",
  "credentials.json",
  "client_secret*.json",
  "service-account*.json",
  "secrets.json",
  "secrets.toml",
  "secrets.yaml",
  "secrets.yml",
  "*.tfstate",
  "*.tfstate.backup",
  "*.kdbx",
  "Login Data",
  "cookies.sqlite",
  "key4.db",
];

const KEY_FILES = [
  ...["pem", "key", "crt", "cer", "p8", "p12", "pfx", "jks", "keystore", "ppk"].map((ending) => `*.${ending}`),
  ...["rsa", "dsa", "ecdsa", "ed25519"].map((kind) => `id_${kind}*`),
];

/** Protected places that a sandboxed command must not be able to create at the top of a project. */
export const RESERVED_AT_TOP = [
  ".codex",
  ".claude",
  ".agents",
  ".cursor",
  ".vscode",
  ".mcp.json",
  ".envrc",
  ".github/workflows",
  ".husky",
  ".githooks",
];

const PROTECTED = [
  ...RESERVED_AT_TOP,
  ".git-hooks",
  ".lefthook",
  ".lefthook-local",
  ...["lefthook", ".lefthook", "lefthook-local", ".lefthook-local"].flatMap((name) =>
    ["yml", "yaml", "toml", "json"].map((ending) => `${name}.${ending}`),
  ),
  ".pre-commit-config.yaml",
  ".pre-commit-config.yml",
  ".overcommit.yml",
  ".huskyrc*",
  "husky.config.*",
  ".simple-git-hooks.*",
  "simple-git-hooks.*",
  ".lintstagedrc*",
  "lint-staged.config.*",
  ".trestleignore",
];

/** A batch of edits is staged in a folder that starts with this. */
export const STAGING_PREFIX = ".trestle-batch-";

const anyOf = (patterns: string[]) =>
  `(?:^|/)(?:${patterns.map((pattern) => pattern.replaceAll(".", "\\.").replaceAll("*", "[^/]*")).join("|")})`;
const within = (patterns: string[]) => new RegExp(`${anyOf(patterns)}(?:/|$)`, "i");
const named = (patterns: string[]) => new RegExp(`${anyOf(patterns)}$`, "i");

const INTERNAL = within([".git", `${STAGING_PREFIX}*`]);
const IN_SECRET_FOLDER = within(SECRET_FOLDERS);
const SECRET_FILE = named(SECRET_FILES);
const KEY_FILE = named(KEY_FILES);
const PROTECTED_PATH = within(PROTECTED);
const DEPENDENCY = within(["node_modules", "site-packages", ".venv", "venv", "vendor/bundle"]);
const HARMLESS_ENV =
  /(?:^|\/)(?:\.envrc|\.env[^/]*[._-](?:example|sample|template|dist|defaults|schema|md|d\.ts)|(?:example|sample|template)\.env)$/i;
const SOURCE_OR_PUBLIC =
  /\.(?:pub|md|[cm]?[jt]sx?|py|go|rs|rb|java|cs|c|h|cpp|php|sh)$|\/(?:cacert\.pem|ca-(?:bundle|certificates)\.crt)$/i;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;

/** Git's and Trestle's own folders, which no setting opens. */
export function isInternalName(path: string): boolean {
  return INTERNAL.test(path);
}

export function isSecretName(path: string): boolean {
  // Dependencies ship public certificates and test keys.
  if (KEY_FILE.test(path) && !SOURCE_OR_PUBLIC.test(path) && !DEPENDENCY.test(path)) return true;
  if (!IN_SECRET_FOLDER.test(path) && !SECRET_FILE.test(path)) return false;
  return !HARMLESS_ENV.test(path) || IN_SECRET_FOLDER.test(path.replace(/[^/]*$/, ""));
}

/** Whether Windows would take a part of this path for another name (`.env.`, `.env::$DATA`), a device or a pattern. */
export function isAmbiguousOnWindows(path: string): boolean {
  return path
    .replace(/^[a-z]:(?=[\\/])/i, "")
    .split(/[\\/]/)
    .some((name) => !/^\.{1,2}$/.test(name) && (/[. ]$|[:*?"<>|]/.test(name) || WINDOWS_DEVICE.test(name)));
}

/** A file of NAME=value lines whose values may be secret. */
export function isEnvFile(path: string): boolean {
  return /(?:^|\/)(?:\.env[^/]*|[^/]*\.env|\.dev\.vars)$/i.test(path) && (isSecretName(path) || path.endsWith("rc"));
}

export function isProtectedName(path: string): boolean {
  return PROTECTED_PATH.test(path);
}

export function isDependency(path: string): boolean {
  return DEPENDENCY.test(path);
}

/** The built-in private files as globs, for programs that do their own matching. */
export const SECRET_GLOBS: readonly string[] = [...SECRET_FOLDERS, ...SECRET_FILES, ...KEY_FILES];

/** Holds a project's plan files, which git never sees. */
export const PLAN_FOLDER = ".codex-bridge";
