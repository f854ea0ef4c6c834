import { cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { entryAt, isInside, realPath } from "../base/paths.js";
import { expandHome } from "../base/settings.js";
import { readSmallText, splitLines } from "../base/text.js";
import type { GitFolders } from "./git-link.js";
import { type OwnGit, updateStore } from "./git-view-store.js";

export type RunGit = (
  cwd: string,
  args: readonly string[],
  options?: { input?: string; env?: Record<string, string>; alsoFine?: readonly number[] },
) => Promise<string>;

interface Source {
  top: string;
  /** The project's folder. */
  root: string;
  folders: GitFolders;
  /** Holds the object store, which lasts from one build to the next. */
  base: string;
  /** The git folder to make. */
  draft: string;
  isHidden(path: string): boolean;
  /** For a worktree of Trestle's own history, whose other commits hold ignored files and old versions. */
  headOnly: boolean;
  /** `isHidden` answers as it did in the last build. */
  isSameRules: boolean;
}

/** The settings that change what git reports, and can neither run a program nor hold a credential. */
const KEPT_SETTING = new RegExp(
  `^(?:${[
    "core\\.(?:filemode|ignorecase|symlinks|precomposeunicode|autocrlf|eol|abbrev|trustctime|checkstat|hookspath)",
    "user\\.(?:name|email)|init\\.defaultbranch|diff\\.(?:renames|algorithm|ignoresubmodules)|status\\.showuntrackedfiles",
    "remote\\..+\\.(?:url|fetch)|branch\\..+\\.(?:remote|merge)|submodule\\..+\\.(?:url|active|ignore)",
  ].join("|")})$`,
);

const LFS = {
  clean: "git-lfs clean -- %f",
  smudge: "git-lfs smudge --skip -- %f",
  process: "git-lfs filter-process --skip",
};
const STATE_REFS = ["HEAD", "ORIG_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD"];
const REF_FORMAT = "--format=%(objecttype)%(*objecttype) %(objectname) %(refname) %(symref)";

/** Makes a git folder with the repository's refs, index and harmless settings. It always keeps its refs in files. */
export async function buildView(git: RunGit, source: Source): Promise<void> {
  const { top, folders, base, draft, isHidden, headOnly } = source;
  const read = (args: string[], input?: string) =>
    git(top, args, {
      input,
      env: { GIT_DIR: folders.own, GIT_ALLOW_PROTOCOL: "" },
      alsoFine: args[0] === "symbolic-ref" ? [1] : [],
    });
  const stateRefs = headOnly ? ["HEAD"] : STATE_REFS;
  const [config, refList, states, branch] = await Promise.all([
    read(["config", "-z", "--list", "--show-scope"]),
    headOnly ? "" : read(["for-each-ref", REF_FORMAT, "refs/heads", "refs/remotes", "refs/tags"]),
    read(["cat-file", "--batch-check=%(objecttype) %(objectname)"], stateRefs.map((name) => `${name}\n`).join("")),
    read(["symbolic-ref", "--quiet", "HEAD"]),
  ]);
  const settings = [...config.matchAll(/([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
    ([, scope = "", key = "", value = "true"]) => ({ scope, key, value }),
  );
  const hash =
    settings.findLast(({ key }) => key === "extensions.objectformat")?.value === "sha256" ? "sha256" : "sha1";
  const format = `[core]\nrepositoryformatversion = ${Number(hash === "sha256")}\n${hash === "sha256" ? "[extensions]\nobjectformat = sha256\n" : ""}`;

  const store = join(base, "store");
  const write = (folder: string, name: string, text: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  };
  const isPlainFile = (path: string) => entryAt(path)?.isFile() && realPath(path) === path;
  const ownText = (name: string) =>
    (isPlainFile(join(folders.common, name)) && readSmallText(join(folders.common, name), 2 ** 26)) || "";
  const shallow = ownText("shallow");
  for (const folder of [store, draft]) {
    mkdirSync(join(folder, "refs", "heads"), { recursive: true });
    write(folder, "HEAD", branch ? `ref: ${branch}` : "ref: refs/heads/main\n");
    write(folder, "config", format);
  }
  write(draft, "objects/info/alternates", `${join(store, "objects")}\n`);
  for (const name of readdirSync(folders.own).filter((each) => /^(?:index|sharedindex\.\w+)$/.test(each))) {
    if (isPlainFile(join(folders.own, name)))
      cpSync(join(folders.own, name), join(draft, name), { preserveTimestamps: true });
  }

  // With none of the owner's settings, no filter runs and nothing is fetched.
  const inFolder =
    (folder: string): OwnGit =>
    (args, input, borrow = true) => {
      const borrowed = borrow ? JSON.stringify(join(folders.common, "objects")) : "";
      const env = { GIT_DIR: folder, GIT_WORK_TREE: top, GIT_ALTERNATE_OBJECT_DIRECTORIES: borrowed };
      return git(top, args, { input, env: { ...env, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" } });
    };
  const staged = [
    ...(await inFolder(draft)(["ls-files", "--stage", "-z"])).matchAll(/(\d+) (\w+) (\d)\t([^\0]*)\0/g),
  ].map(([, mode, id = "", stage, path = ""]) => ({
    id,
    path,
    stage,
    isBlob: mode !== "160000",
    hidden: isHidden(path),
  }));
  // A ref to a bare tree or blob has no path to be judged by.
  const refs = splitLines(refList)
    .map((line) => line.split(" "))
    .filter(([type]) => type === "commit" || type === "tagcommit")
    .map(([, id = "", name = "", target]) => ({ id, name, target }));
  const heads = splitLines(states).flatMap((line, index) =>
    line.startsWith("commit ") ? { id: line.slice("commit ".length), name: stateRefs[index] ?? "" } : [],
  );
  const { hidden, empty } = await updateStore(inFolder(store), {
    store,
    shallow,
    tips: [...new Set([...refs, ...heads].map(({ id }) => id))],
    staged: staged.filter(({ isBlob }) => isBlob),
    isHidden,
    isSameRules: source.isSameRules,
  });

  // A stand-in, or a file outside the project, would otherwise show as changed.
  const isInProject = (path: string) => isInside(join(top, path), source.root);
  const skipped = staged.filter(({ path, stage, hidden }) => stage === "0" && (hidden || !isInProject(path)));
  if (skipped.length > 0) {
    const paths = skipped.map(({ path }) => `${path}\0`).join("");
    await inFolder(draft)(["update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin"], paths);
  }
  // Git shows an empty file for each missing blob, where `log -p` would otherwise stop.
  const replacements = hidden.map((id) => ({ id: empty, name: `refs/replace/${id}` }));
  const packed = [...refs.filter(({ target }) => !target), ...replacements].map(({ id, name }) => `${id} ${name}\n`);
  write(draft, "packed-refs", packed.join(""));
  for (const { name, target } of refs) if (target) write(draft, name, `ref: ${target}\n`);
  for (const { id, name } of heads) if (name !== "HEAD" || !branch) write(draft, name, `${id}\n`);
  if (shallow) write(draft, "shallow", shallow);

  // A repository's own setting could name any file, so only the owner's counts.
  const ownersFile = (key: string, usual: string) => {
    const named = settings.findLast((each) => each.key === key && /^(?:global|system)$/.test(each.scope))?.value;
    return readSmallText(named ? expandHome(named) : join(homedir(), ".config", "git", usual)) ?? "";
  };
  write(draft, "info/exclude", `${ownersFile("core.excludesfile", "ignore")}\n${ownText("info/exclude")}`);
  write(draft, "info/attributes", ownText("info/attributes"));
  const kept = settings.filter(({ key }) => KEPT_SETTING.test(key));
  const usesLfs = settings.some(({ key }) => key.startsWith("filter.lfs."));
  const lfs = usesLfs ? Object.entries(LFS).map(([name, value]) => ({ key: `filter.lfs.${name}`, value })) : [];
  const upkeep = [
    { key: "gc.auto", value: "0" },
    { key: "maintenance.auto", value: "false" },
  ];
  write(draft, "config", format + [...kept, ...lfs, ...upkeep].map(configEntry).join(""));
  // A stash would take the work out of the project, and be thrown away with the view. A held lock makes git refuse.
  write(draft, "refs/stash.lock", "");
  mkdirSync(join(draft, "hooks"));
}

function configEntry({ key, value }: { key: string; value: string }): string {
  const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
  const quote = (text: string) => `"${withoutCredentials(text).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return `[${section}${subsection === undefined ? "" : ` ${quote(subsection)}`}]\n${name} = ${quote(value)}\n`;
}

/** A token can be a URL's user, its password or a part of its query. */
function withoutCredentials(text: string): string {
  return text.includes("://") ? text.replace(/:\/\/(?!git@).*@/, "://").replace(/[?#].*/, "") : text;
}
