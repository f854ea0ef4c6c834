// What a path is, judged by its name alone. Patterns match whole segments at any depth, ignoring case.

import { toPosix } from "../base/paths.js";

/** The owner's lists of private files. The second is codex-with-chatgpt's, so that a user who switches leaks nothing. */
export const IGNORE_FILES = [".trestleignore", ".c2cignore"];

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
  "Application Support/BraveSoftware",
  "Application Support/Microsoft Edge",
  "Microsoft/Edge/User Data",
  "Brave-Browser/User Data",
  "Library/Keychains",
  "Library/Cookies",
  "AppData/*/Microsoft/Credentials",
  "AppData/*/Microsoft/Protect",
  "AppData/*/Microsoft/Vault",
  "Firefox/Profiles",
];

const SECRET_FILES = [
  "*.env",
  "*.env.*",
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
  "*.tfstate.*",
  ".terraformrc",
  "credentials.tfrc.json",
  ".my.cnf",
  ".s3cfg",
  "*.kdbx",
  "*.keychain-db",
  "*.binarycookies",
  "Login Data",
  "cookies.sqlite",
  "key4.db",
];

const KEY_FILES = [
  ...["pem", "key", "p8", "p12", "pfx", "jks", "keystore", "ppk"].map((ending) => `*.${ending}`),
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
  ...IGNORE_FILES,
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
const PROTECTED_PARENT = named(PROTECTED.filter((path) => path.includes("/")).map((path) => path.replace(/\/.*/, "")));
const DEPENDENCY = within(["node_modules", "site-packages", ".venv", "venv", "vendor/bundle"]);
const HARMLESS_ENV =
  /(?:^|\/)(?:\.envrc|[^/]*\.env[^/]*[._-](?:example|sample|template|dist|defaults|schema|md|d\.ts)|(?:example|sample|template)\.env)$/i;
const SOURCE_OR_PUBLIC =
  /\.(?:pub|md|[cm]?[jt]sx?|py|go|rs|rb|java|cs|c|h|cpp|php|sh)$|(?:^|[/._-])(?:ca|(?:ca)?cert|(?:full)?chain|pub(?:lic)?)\.pem$/i;
/** Code that is only named after secrets: `vite.env.ts`, `compose.env.yml`, the template of a Helm chart. */
const ABOUT_SECRETS =
  /[^/]\.env\.(?:[^/]*\.)?(?:[cm]?[jt]sx?|py|go|rs|rb|java|cs|php|sh|html?|rst|map|snap|json|ya?ml|toml)$|(?:^|\/)templates\/secrets\.ya?ml$/i;
const BACKUP_ENDING = /(?<=[^/])(?:[._-](?:bak|backup|bkp|old|orig|save|swp|tmp|copy|\d+)| copy|~)+$/i;

/** Git's and Trestle's own folders, which no setting opens. */
export function isInternalName(path: string): boolean {
  return INTERNAL.test(fold(path));
}

/** One spelling for all paths that name the same file on macOS, which ignores case, ligatures and how accents are stored. */
export function fold(native: string): string {
  const path = toPosix(native);
  if (/^[ -~]*$/.test(path)) return path.toLowerCase();
  // HFS+ ignores format characters, such as joiners. The three changes of case turn ẞ into ß, then SS, then ss.
  return path
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .toLowerCase()
    .toUpperCase()
    .toLowerCase();
}

/** `fold` for an ignore pattern. A full-width sign such as ！ folds to one that is syntax there, so that is escaped. */
export function foldPattern(pattern: string): string {
  return pattern.normalize().replace(/[^ -~]+/g, (text) => fold(text).replace(/[!#*?[\]\\]/g, "\\$&"));
}

/** A backup holds what its original does. */
function original(path: string): string {
  return fold(path).replace(BACKUP_ENDING, "");
}

/** The files of which this may be an editor's copy: Vim's swap and undo files, Emacs's auto-saves, and backups. */
export function editedOriginals(path: string): string[] {
  const [, folder, vim, emacs, backup] = /^(.*\/|)(?:\.([^/]+)\.(?:sw[a-p]|un~)|#([^/]+)#|([^/]+)~)$/.exec(path) ?? [];
  return [vim, vim && `.${vim}`, emacs, backup].flatMap((name) => (name ? folder + name : []));
}

export function isSecretName(path: string): boolean {
  return isKeyName(path) || isCredentialName(path);
}

/** Named like a private key. Dependencies ship public certificates and test keys. */
export function isKeyName(path: string): boolean {
  const name = original(path);
  return KEY_FILE.test(name) && !SOURCE_OR_PUBLIC.test(name) && !DEPENDENCY.test(name);
}

export function isCredentialName(path: string): boolean {
  const name = original(path);
  if (IN_SECRET_FOLDER.test(name.replace(/[^/]*$/, ""))) return true;
  if (HARMLESS_ENV.test(name)) return false;
  return IN_SECRET_FOLDER.test(name) || (SECRET_FILE.test(name) && !ABOUT_SECRETS.test(name));
}

/** A file of NAME=value lines whose values may be secret. */
export function isEnvFile(path: string): boolean {
  const name = original(path);
  if (/(?:^|\/)\.envrc$/.test(name)) return true;
  return /(?:^|\/)(?:\.env[^/]*|[^/]*\.env(?:\.[^/]*)?|\.dev\.vars)$/.test(name) && isCredentialName(path);
}

/** In `lines` a value runs to the end of its line; in `code` only a quoted literal is a value. */
export type Format = "env" | "key" | "yaml" | "xml" | "lines" | "shell" | "code";

const FORMATS: [Format, RegExp][] = [
  ["yaml", /\.ya?ml$|kubeconfig$/],
  ["xml", /\.(?:xml|config|plist|pubxml|publishsettings)$/],
  ["code", /\.(?:json[c5]?|toml|tf|tfvars|tfstate|hcl|nomad)$/],
  [
    "lines",
    /\.(?:ini|cfg|cnf|conf|properties|service|xcconfig|env|vars)$|(?:^|\/)(?:\.[\w.-]+rc|\.pgpass|\.s3cfg|config|hosts|inventory|env(?:\.(?:txt|prod\w*|dev\w*|staging))?)$/,
  ],
  ["lines", /(?:^|\/)(?:[^/.]*(?:credentials?|secrets?|passwords?)(?:\.txt)?|\.env[^/]*)$/],
  ["shell", /\.(?:sh|bash|zsh|fish|ps1|bat|cmd)$|(?:^|[/.])(?:dockerfile|containerfile|makefile|procfile)(?:\.\w+)?$/],
];
const SETTINGS_IN_CODE =
  /(?:(?:^|[/._-])(?:settings|config|secrets?|credentials?|knexfile|local|env)(?:[._-][\w.-]+)?|(?:^|\/)(?:settings|config|environments)\/(?:initializers\/)?[^/]+)\.(?:[cm]?[jt]s|py|rb|php|exs|lua)$|\.gradle(?:\.kts)?$/;
/** Here `password` is a label or the name of a package. */
const NO_SETTINGS =
  /(?:^|\/)(?:_?locales?|i18n|l10n|langs?|languages|translations?|values(?:-[\w-]+)?(?=\/strings))\/|(?:^|\/)messages[\w-]*\.properties$|[.-]lock\.(?:json|ya?ml|hcl)$|shrinkwrap\.json$/;
const SAMPLE =
  /(?:^|\/)_*(?:tests?|testing|specs?|e2e|fixtures?|test-?data|mocks?|examples?|samples?|docs?)_*\/|[._-](?:example|sample|template|dist|spec|schema)(?:\.\w+)?$|\.test\.[cm]?[jt]s$|(?:^|\/)(?:test_[^/]*|package\.json|composer\.json|(?:openapi|swagger)[^/]*)$/;

/** How a file that may keep secrets under their names is written; undefined for any other file. */
export function formatOf(path: string): Format | undefined {
  if (isEnvFile(path)) return "env";
  if (isKeyName(path)) return "key";
  const name = original(path).replace(/(?<=\.\w+)\.(?:example|sample|template|dist|local|erb|j2|te?m?pl)$/, "");
  if (NO_SETTINGS.test(name)) return undefined;
  return FORMATS.find(([, pattern]) => pattern.test(name))?.[0] ?? (SETTINGS_IN_CODE.test(name) ? "code" : undefined);
}

/** Whether masking this file takes more than masking its text: it needs the path, and the whole file. */
export function masksByPath(path: string): boolean {
  return formatOf(path) !== undefined;
}

/** Tests, examples and documentation, where most passwords are made up. */
export function isSample(path: string): boolean {
  return SAMPLE.test(original(path));
}

export function isSourceCode(path: string): boolean {
  return SETTINGS_IN_CODE.test(original(path));
}

export function isProtectedName(path: string): boolean {
  return PROTECTED_PATH.test(fold(path));
}

export function leadsToProtectedName(path: string): boolean {
  return PROTECTED_PARENT.test(fold(path));
}

export function isDependency(path: string): boolean {
  return DEPENDENCY.test(fold(path));
}

/** The built-in private files as globs, for programs that do their own matching. */
export const SECRET_GLOBS: readonly string[] = [...SECRET_FOLDERS, ...SECRET_FILES, ...KEY_FILES].flatMap((glob) =>
  // A glob has no exception for source files such as vite.env.ts.
  glob === "*.env.*" ? ["bak", "backup", "old", "orig", "local", "prod*"].map((ending) => `*.env.${ending}`) : glob,
);

/** Holds a project's plan files, which git never sees. */
export const PLAN_FOLDER = ".codex-bridge";

export function isIgnoreFile(path: string): boolean {
  return IGNORE_FILES.includes(fold(path).replace(/.*\//s, ""));
}
