// What git would run outside the sandbox, and which files decide that.

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isExecutable } from "../base/programs.js";
import { readTextIfPossible, targetAt } from "../base/text.js";
import { commonFolderOf, configuredPath, type GitConfig, isFalse } from "./config.js";

export const COMMIT_EVENTS = [
  ...["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"],
  ...["post-index-change", "reference-transaction"],
];
export const PUSH_EVENTS = ["pre-push", "reference-transaction"];
const OTHER_EVENTS = [
  ...["applypatch-msg", "pre-applypatch", "post-applypatch", "pre-merge-commit", "pre-rebase", "post-checkout"],
  ...["post-merge", "pre-push", "post-rewrite", "pre-auto-gc", "sendemail-validate", "fsmonitor-watchman"],
];
/**
 * Settings that turn off every hook that Trestle's own calls can set off. `core.hooksPath` does not stop the hooks that
 * git's settings define. An older git may lack the switch for a whole event, so `Git` also names each hook.
 */
export const HOOKS_OFF = [
  "core.hooksPath=/dev/null",
  ...[...COMMIT_EVENTS, "pre-merge-commit", "post-merge", "post-checkout", "post-rewrite", "pre-push"].map(
    (event) => `hook.${event}.enabled=false`,
  ),
];
/** Settings whose value is a command that git starts by itself. */
const COMMAND =
  /^(?:hook\..*\.command|core\.(?:fsmonitor|sshcommand|editor|pager|askpass)|filter\..*\.(?:clean|smudge|process)|diff\.(?:external|.*\.(?:command|textconv))|merge\..*\.driver|credential\.(?:.*\.)?helper|gpg\.(?:.*\.)?program)$/s;

/** The hooks that are defined in git's settings, as git 2.54 and later allow. */
export function configuredHooks({ settings }: GitConfig) {
  const hooks = new Map<string, { name: string; command?: string; events: string[]; enabled: boolean }>();
  for (const { key, value } of settings) {
    const [, name, part] = /^hook\.(.*)\.(command|event|enabled)$/s.exec(key) ?? [];
    if (name === undefined) continue;
    const hook = hooks.get(name) ?? { name, events: [], enabled: true };
    hooks.set(name, hook);
    if (part === "command") hook.command = value;
    else if (part === "event") hook.events = value ? [...hook.events, value] : [];
    else hook.enabled = !isFalse(value);
  }
  return [...hooks.values()].filter(({ events }) => events.length > 0);
}

/** Every folder that the settings name for hooks. The last is the one in force. */
function hookFolders({ top, settings }: GitConfig, from: string, env: NodeJS.ProcessEnv): string[] {
  const named = settings.filter(({ key, value }) => key === "core.hookspath" && value);
  return [
    ...(top ? [join(commonFolderOf(top), "hooks")] : []),
    ...named.map(({ value }) => configuredPath(value, from, env)),
  ];
}

/**
 * Husky installs a stub for every event, which does nothing unless the project has a script of that name. Git LFS's
 * hooks, but for pre-push, only make locked files read-only. Where there are no others, git is run with hooks off.
 */
function isPlaceholder(file: string): boolean {
  const [event, text] = [basename(file), readTextIfPossible(file) ?? ""];
  if (/^#!.*\n\. "[^"\n]*(?:"\$0"\))?\/h"\s*$/.test(text)) return !existsSync(join(dirname(file), "..", event));
  return /^#!.*\ncommand -v git-lfs .*\ngit lfs post-\w+ "\$@"\s*$/.test(text);
}

/** The hooks that git runs in `top` on these events, in words for an approval. */
export function activeHooks(
  config: GitConfig,
  top: string,
  env: NodeJS.ProcessEnv,
  wanted: readonly string[],
): string[] {
  const folder = hookFolders(config, top, env).at(-1) ?? top;
  const files = wanted.map((event) => join(folder, event)).filter((file) => isExecutable(file) && !isPlaceholder(file));
  const configured = configuredHooks(config).filter(
    ({ enabled, events }) => enabled && events.some((event) => wanted.includes(event)),
  );
  return [
    ...files.map((file) => `the hook ${file.startsWith(top) ? relative(top, file) : file}`),
    ...configured.map(({ name, events, command }) => `the ${events.join(" and ")} hook "${name}" (${command})`),
  ];
}

/** The files and folders by writing which one could make git, run in `folder`, run other code. */
export function trustedPaths(config: GitConfig, folder: string, env: NodeJS.ProcessEnv): string[] {
  const from = config.top ?? folder;
  const hooks = hookFolders(config, from, env).flatMap((place) => {
    // The project itself cannot be protected, so there it is each name that a hook can have.
    if (place === from || place === folder)
      return [...COMMIT_EVENTS, ...OTHER_EVENTS].map((event) => join(place, event));
    // A hook may be a link to a script elsewhere.
    return [place, ...linksIn(place)];
  });
  const scripts = config.settings
    .filter(({ key }) => COMMAND.test(key))
    .flatMap(
      ({ value }) =>
        value
          .replace(/"?(?:\$\(git rev-parse --show-toplevel\)|\$\{?PWD\}?)"?/g, ".")
          .match(/(?<=")[^"]*\.\w+(?=")|[^\s"'`;&|()<>=!]+/g) ?? [],
    )
    .filter((word) => !word.startsWith("-"))
    .flatMap((word) => {
      const path = configuredPath(word, from, env);
      const isScript = targetAt(path)?.isFile() ?? /^\.\/|^[\w./~-]+\.(?:sh|bash|py|rb|pl|[cm]?[jt]s)$/.test(word);
      return isScript ? path : [];
    });
  return [...config.files, ...hooks, ...scripts];
}

function linksIn(folder: string): string[] {
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return links.map(({ name }) => join(folder, name));
  } catch {
    // Git cannot run a hook from a folder that is missing or closed.
    return [];
  }
}
