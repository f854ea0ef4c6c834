// Which server speaks each language, where it is found, and what it must be told.

import { devNull, homedir } from "node:os";
import { dirname, extname, join, posix, resolve } from "node:path";
import { isInside, upwards } from "../base/paths.js";
import { findProgram, isExecutable } from "../base/programs.js";
import { expandHome } from "../base/settings.js";
import type { Settings } from "../base/settings-schema.js";
import { readTextIfPossible } from "../base/text.js";
import type { Project } from "../policy/project.js";
import { entriesOf } from "../sandbox/toolchains.js";

/** One way to start a server. */
export interface Program {
  argv: [file: string, ...args: string[]];
  /** Its initialization options. */
  options?: object;
  /** What it gets when it asks for a section of its settings. */
  settings?(section: string): unknown;
  /** What tells that it has read the project. Without this, it holds each answer back until it has. */
  readyOn?: "progress" | "status" | RegExp;
  /** It gives diagnostics only through the commands of the `tsserver` behind it. */
  wrapsTsserver?: boolean;
  /** It runs none of the project's code: no plugin, build script or interpreter. */
  isPassive?: boolean;
  /** It reads the project's dependencies from a package cache. */
  usesCaches?: boolean;
}

interface Surroundings {
  project: Project;
  /** The folders that may hold the server: the project's own, from the file upwards, and then the PATH. */
  folders: string[];
  /** The project's files that match the language's `manifests`. */
  manifests: string[];
  /** Only a passive server will be started. */
  mustBePassive: boolean;
}

export interface Language {
  name: string;
  /** The protocol's id of the language, for each ending. */
  ids: Record<string, string>;
  /** The files that say how the project is built. A server starts again when one changes. */
  manifests?: RegExp;
  /** How to get a server. */
  install: string;
  /** None of its servers is known to be passive. */
  runsProjectCode?: boolean;
  /** A program that the server runs. */
  needs?: string;
  /** The installed servers, best first. */
  programs(surroundings: Surroundings): Program[];
}

const OWN_TOOLS = ["node_modules/.bin", ".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts"];

function found(name: string, folders: string[], args: string[], rest: Omit<Program, "argv"> = {}): Program[] {
  const file = findProgram(name, folders);
  return file ? [{ argv: [file, ...args], ...rest }] : [];
}

/** Only from version 7 is `tsc` a language server. Its package lies beside the folder of programs, or under `lib`. */
function hasNativeTsc(folder: string): boolean {
  return ["..", "../lib/node_modules", "node_modules"].some((place) => {
    const manifest = readTextIfPossible(join(folder, place, "typescript/package.json")) ?? "";
    return Number(/"version":\s*"(\d+)/.exec(manifest)?.[1]) >= 7;
  });
}

const typescript: Language = {
  name: "TypeScript",
  ids: {
    ...{ ts: "typescript", mts: "typescript", cts: "typescript", tsx: "typescriptreact" },
    ...{ js: "javascript", mjs: "javascript", cjs: "javascript", jsx: "javascriptreact" },
  },
  manifests: /^(?:[jt]sconfig.*\.json|package(?:-lock)?\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/,
  install: "run: npm install --global typescript@7",
  programs({ project, folders }) {
    const native = (name: string, where: string[]) => found(name, where, ["--lsp", "--stdio"], { isPassive: true });
    // Its second, syntax-only server would answer from one file while the project loads.
    const options = { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: "never" } };
    const own = folders.filter((folder) => isInside(folder, project.root));
    return [
      ...native("tsc", own.filter(hasNativeTsc)),
      // This one uses the project's own TypeScript, and so agrees with the project's own check.
      ...found("typescript-language-server", folders, ["--stdio"], { options, wrapsTsserver: true }),
      ...native("tsc", folders.filter(hasNativeTsc)),
      ...native("tsgo", folders),
    ];
  },
};

/** The folders of installed packages in the virtual environments that lie in `folder`. */
function sitePackages(folder: string): string[] {
  return [".venv", "venv"].flatMap((name) => [
    join(folder, name, "Lib/site-packages"),
    ...entriesOf(join(folder, name, "lib")).map((python) => join(folder, name, "lib", python.name, "site-packages")),
  ]);
}

const python: Language = {
  name: "Python",
  ids: { py: "python", pyi: "python" },
  manifests: /^(?:pyrightconfig\.json|pyproject\.toml|setup\.(?:py|cfg)|requirements.*\.txt|(?:uv|poetry)\.lock)$/,
  install: "run: npm install --global pyright",
  programs({ project, folders, manifests, mustBePassive: isPassive }) {
    const pythons = folders.map((folder) => findProgram("python3", [folder]) ?? findProgram("python", [folder]));
    // Pyright runs the interpreter in the project to find its packages. Given none, it would pick one itself.
    const pythonPath = isPassive ? devNull : pythons.find(Boolean);
    // The packages of a monorepo import each other, also before they are installed.
    const packages = new Set(manifests.map((path) => join(project.root, dirname(path))));
    const installed = isPassive ? [...new Set([project.root, ...packages])].flatMap(sitePackages) : [];
    const extraPaths = [...[...packages].flatMap((path) => [path, join(path, "src")]), ...installed];
    const analysis = { autoSearchPaths: true, extraPaths };
    const settings = (section: string) => (section.endsWith(".analysis") ? analysis : { pythonPath, analysis });
    const readyOn = /^(?:Found \d+|No) source files?/;
    return ["pyright-langserver", "basedpyright-langserver"].flatMap((name) =>
      found(name, folders, ["--stdio"], { settings, readyOn, isPassive }),
    );
  },
};

const go: Language = {
  name: "Go",
  ids: { go: "go" },
  manifests: /^go\.(?:mod|sum|work)$/,
  install: "run: go install golang.org/x/tools/gopls@latest",
  needs: "go",
  programs: ({ folders }) =>
    found("gopls", [...folders, join(homedir(), "go/bin")], [], {
      options: { pullDiagnostics: true, env: { GOPROXY: "off" } },
      isPassive: true,
      usesCaches: true,
    }),
};

const rust: Language = {
  name: "Rust",
  ids: { rs: "rust" },
  manifests: /^(?:Cargo\.(?:toml|lock)|rust-toolchain(?:\.toml)?)$/,
  install: "run: rustup component add rust-analyzer rust-src",
  needs: "cargo",
  runsProjectCode: true,
  programs({ project, folders, manifests }) {
    const crates = manifests.filter((path) => posix.basename(path) === "Cargo.toml").map(posix.dirname);
    const isBelow = (path: string, other: string) => path !== other && (other === "." || path.startsWith(`${other}/`));
    const outermost = crates.filter((path) => !crates.some((other) => isBelow(path, other)));
    const options = {
      linkedProjects: outermost.map((path) => join(project.root, path, "Cargo.toml")),
      checkOnSave: false,
      cachePriming: { enable: false },
      diagnostics: { experimental: { enable: true } },
      // The project is read-only, and build scripts and macros must be compiled somewhere.
      cargo: { targetDir: "/tmp/rust-analyzer", extraEnv: { CARGO_NET_OFFLINE: "true" } },
    };
    // Rustup puts a rust-analyzer on the PATH whether or not it is installed, so each one is tried.
    return folders.flatMap((folder) => found("rust-analyzer", [folder], [], { options, readyOn: "status" }));
  },
};

export function languagesOf({ servers }: Settings["languageServers"]): Language[] {
  const configured = servers.map(({ language, extensions, command: [name = "", ...args], options }): Language => {
    const rest = { options, readyOn: "progress" } as const;
    return {
      name: language,
      ids: Object.fromEntries(extensions.map((ending) => [ending.replace(/^\./, "").toLowerCase(), language])),
      install: `install ${name}, which languageServers.servers names.`,
      runsProjectCode: true,
      programs({ project, folders }) {
        if (!/[\\/]/.test(name)) return found(name, folders, args, rest);
        const file = resolve(project.root, expandHome(name));
        return isExecutable(file) ? [{ argv: [file, ...args], ...rest }] : [];
      },
    };
  });
  return [...configured, typescript, python, go, rust];
}

/** Undefined for a file of another language. */
export function languageId({ ids }: Language, path: string): string | undefined {
  const ending = extname(path).slice(1).toLowerCase();
  return Object.hasOwn(ids, ending) ? ids[ending] : undefined;
}

/** Where a project installs tools for `file`. Above the project, the sandbox shows only `node_modules`. */
export function ownToolFolders(project: Project, file: string): string[] {
  return upwards(dirname(join(project.root, file))).flatMap((folder) =>
    OWN_TOOLS.slice(0, isInside(folder, project.root) ? undefined : 1).map((tools) => join(folder, tools)),
  );
}
