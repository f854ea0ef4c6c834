import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writeWhole } from "../base/files.js";
import { readSmallText, splitLines } from "../base/text.js";

/** Runs git on a folder of Trestle's own. Unless `borrow` is false, it can also read the owner's objects. */
export type OwnGit = (args: string[], input?: string, borrow?: boolean) => Promise<string>;

interface Wanted {
  store: string;
  shallow: string;
  tips: string[];
  staged: { id: string; hidden: boolean }[];
  isHidden(path: string): boolean;
  isSameRules: boolean;
}

/** What the store holds, so that the next update reads only new commits. */
interface Contents {
  version: 1;
  shallow: string;
  tips: string[];
  /** Every path in the history, as it was judged. */
  shownPaths: string[];
  hiddenPaths: string[];
  /** The blobs that have been at a hidden path. */
  hiddenBlobs: string[];
}

const COMMITS_AT_ONCE = 1000;
const MOST_PACKS = 20;

/** One changed file in `diff-tree -c --raw -z`: modes, then ids, of which the last is the new one, and the path. */
const CHANGE = /:+(?:\d{6} )*(\d{6}) (?:\w+ )*(\w{40,64}) [A-Z]+\0([^\0]*)\0/g;

/**
 * Copies into the store every object that the tips and the index reach, except the blobs of hidden paths. Commands
 * only read the store. Returns the blobs left out, and the id of the empty one.
 */
export async function updateStore(git: OwnGit, wanted: Wanted): Promise<{ hidden: string[]; empty: string }> {
  const { store, shallow, tips, staged, isHidden } = wanted;
  const [record, packs] = [join(store, "contents.json"), join(store, "objects", "pack")];
  const saved = readSmallText(record, 2 ** 29);
  let known: Contents | undefined = saved ? JSON.parse(saved) : undefined;
  const isJudgedAlike = ({ shownPaths, hiddenPaths }: Contents) =>
    !shownPaths.some(isHidden) && hiddenPaths.every(isHidden);
  if (known?.version !== 1 || known.shallow !== shallow || !(wanted.isSameRules || isJudgedAlike(known))) {
    for (const path of [record, packs, join(store, "shallow")]) rmSync(path, { recursive: true, force: true });
    if (shallow) writeFileSync(join(store, "shallow"), shallow);
    known = { version: 1, shallow, tips: [], shownPaths: [], hiddenPaths: [], hiddenBlobs: [] };
  }
  mkdirSync(packs, { recursive: true });

  const oldTips = new Set(known.tips);
  const hasNewTips = tips.some((id) => !oldTips.has(id));
  const range = [...tips, ...known.tips.map((id) => `^${id}`)];
  const commits = hasNewTips ? splitLines(await git(["rev-list", "--stdin"], lines(range))) : [];
  const [shownPaths, hiddenPaths] = [new Set(known.shownPaths), new Set(known.hiddenPaths)];
  const hiddenBlobs = new Set(known.hiddenBlobs);
  for (let start = 0; start < commits.length; start += COMMITS_AT_ONCE) {
    const listing = ["diff-tree", "--stdin", "-r", "-c", "--root", "--raw", "-z", "--no-abbrev", "--no-commit-id"];
    const changes = await git(listing, lines(commits.slice(start, start + COMMITS_AT_ONCE)));
    for (const [, mode, id = "", path = ""] of changes.matchAll(CHANGE)) {
      if (mode === "000000" || mode === "160000" || shownPaths.has(path)) continue;
      if (hiddenPaths.has(path) || isHidden(path)) {
        hiddenPaths.add(path);
        hiddenBlobs.add(id);
      } else shownPaths.add(path);
    }
  }

  // Content that is now also in a readable file, as when .env began as a copy of .env.example, is no secret.
  const empty = (await git(["hash-object", "-w", "--stdin"], "", false)).trim();
  const readable = new Set([empty, ...staged.filter((entry) => !entry.hidden).map(({ id }) => id)]);
  const stagedHidden = staged.filter((entry) => entry.hidden).map(({ id }) => id);
  const hidden = [...new Set([...hiddenBlobs, ...stagedHidden])].filter((id) => !readable.has(id));
  const present = async (ids: string[], borrow: boolean) => {
    if (ids.length === 0) return [];
    const answers = await git(["cat-file", "--batch-check=%(objectname)", "--buffer"], lines(ids), borrow);
    return splitLines(answers).filter((line) => !line.endsWith(" missing"));
  };
  const stored = new Set(await present([...hidden, ...readable], false));
  if (known.tips.length + readdirSync(packs).length > 0 && hidden.some((id) => stored.has(id))) {
    // A file has been moved to a private name.
    rmSync(record, { force: true });
    return updateStore(git, wanted);
  }

  const lacking = [...readable].filter((id) => !stored.has(id));
  if (hasNewTips || lacking.length > 0) {
    // A partial clone lacks some blobs, and git refuses to name those.
    const available = await present([...hidden, ...lacking], true);
    const blobs = available.map((id) => (readable.has(id) ? id : `^${id}`));
    const options = ["--revs", "--quiet", "--non-empty", "--window=0", "--delta-base-offset", "--missing=allow-any"];
    await git(["pack-objects", ...options, join(packs, "pack")], lines([...blobs, ...range]));
    if (readdirSync(packs).filter((name) => name.endsWith(".pack")).length > MOST_PACKS) {
      // Without this the store is only slower, and git before 2.32 cannot do it.
      await git(["repack", "--geometric=2", "-d", "-n", "--quiet"], undefined, false).catch(() => {});
    }
    const paths = { shownPaths: [...shownPaths], hiddenPaths: [...hiddenPaths], hiddenBlobs: [...hiddenBlobs] };
    writeWhole(record, JSON.stringify({ ...known, ...paths, tips: hasNewTips ? tips : known.tips } satisfies Contents));
  }
  return { hidden, empty };
}

function lines(items: readonly string[]): string {
  return items.map((item) => `${item}\n`).join("");
}
