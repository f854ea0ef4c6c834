import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { deflate } from "node:zlib";
import { moveFile, writeWhole } from "../base/files.js";
import { digest, newId } from "../base/ids.js";
import { removeFolder } from "../base/pacing.js";
import { platform } from "../base/platform/index.js";
import { asRecords, type Git, type GitOptions, records } from "../git/git.js";
import { type Change, treeEntry, type Version } from "./version.js";

/** These outrank every `.gitattributes`, so bytes go in and come out unconverted. */
const ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding !diff !merge\n";
const IGNORED_WITHOUT_GIT = "node_modules/\n.venv/\nvenv/\n__pycache__/\n";
/** Git for Windows knows this name of the null device, and refuses the system's own. */
const NO_CONFIG = { GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: "/dev/null" };
const CONFIG = [
  ...["gc.auto=0", "core.looseCompression=1", "user.name=Trestle", "user.email=trestle@localhost"],
  // Without this, Git for Windows cannot open a path of more than 260 characters.
  "core.longpaths=true",
  // This form of the index is smaller, and from 2.40 on git can leave out a checksum that it never reads.
  ...["index.version=4", "index.skipHash=true"],
];
/** Git then reads a large file once and does not compress it, which is quick and works on a file that is being written. */
const STREAMING = ["core.bigFileThreshold=4m", "pack.compression=0"];

/** Trestle's private git directory for one project. It leaves the project's own refs and objects alone. */
export class Shadow {
  constructor(
    private readonly git: Git,
    readonly folder: string,
  ) {}

  /** `cwd` is also the work tree. */
  run(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
    const env = { GIT_DIR: this.folder, GIT_WORK_TREE: cwd, ...NO_CONFIG };
    const config = [...CONFIG, `core.protectNTFS=${platform.misreadsPath(".git.")}`, ...(options.config ?? [])];
    return this.git.run(cwd, args, { ...options, config, env: { ...env, ...options.env } });
  }

  /** For commands that need no work tree. */
  query(args: readonly string[], options?: GitOptions): Promise<string> {
    return this.run(this.folder, args, options);
  }

  async create(): Promise<void> {
    const attributes = join(this.folder, "info", "attributes");
    if (existsSync(attributes)) return;
    for (const part of ["info", "kept"]) mkdirSync(join(this.folder, part), { recursive: true });
    // A process that was killed here may have left its locks.
    for (const lock of ["config.lock", "HEAD.lock"]) rmSync(join(this.folder, lock), { force: true });
    await this.git.run(this.folder, ["init", "--quiet", "--bare", "--template=", "."], {
      env: { ...NO_CONFIG, GIT_DEFAULT_HASH: "sha1" },
    });
    writeFileSync(join(this.folder, "info", "exclude"), IGNORED_WITHOUT_GIT);
    writeWhole(attributes, ATTRIBUTES);
  }

  /** The permissions that a saved file has, unless a snapshot lists others. They follow the umask. */
  usualMode(executable: boolean): number {
    return statSync(join(this.folder, executable ? "info" : "HEAD")).mode & 0o777;
  }

  /** Stores bytes that are no file of the project, and returns their name. */
  keep(content: string | Buffer): string {
    const name = digest(content);
    if (!existsSync(this.keptPath(name))) writeWhole(this.keptPath(name), content);
    return name;
  }

  keptPath(name: string): string {
    return join(this.folder, "kept", name);
  }

  readKept(name: string): string {
    return readFileSync(this.keptPath(name), "utf8");
  }

  /**
   * Stores bytes as a loose object and returns its id. Starting git for this would double the time of an edit.
   * `flush` is for bytes that are about to exist nowhere else.
   */
  async writeBlob(bytes: Buffer, flush = false): Promise<string> {
    const object = Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]);
    const id = createHash("sha1").update(object).digest("hex");
    const path = join(this.folder, "objects", id.slice(0, 2), id.slice(2));
    // A power cut can leave an empty object. The new date keeps a good one from being pruned.
    if (statSync(path, { throwIfNoEntry: false })?.size) return utimes(path, new Date(), new Date()).then(() => id);
    const draft = join(dirname(path), newId("tmp_obj"));
    mkdirSync(dirname(path), { recursive: true });
    await writeFile(draft, await promisify(deflate)(object, { level: 1 }), { flush });
    moveFile(draft, path);
    return id;
  }

  /** Adds files and links of the folder `root` to an index. One that has gone meanwhile is removed from it. */
  async addToIndex(root: string, index: string, paths: readonly string[], triesLeft = 3): Promise<void> {
    const options = { env: { GIT_INDEX_FILE: index }, input: asRecords(paths), config: STREAMING };
    rmSync(`${index}.lock`, { force: true });
    await this.run(root, ["update-index", "-z", "--add", "--remove", "--replace", "--stdin"], options).catch(
      (error) => {
        // Git gives up on a file that shrinks while it is read, as a log or a database may.
        if (triesLeft === 1) throw error;
        return this.addToIndex(root, index, paths, triesLeft - 1);
      },
    );
  }

  async writeTree(index: string): Promise<string> {
    return (await this.query(["write-tree"], { env: { GIT_INDEX_FILE: index } })).trim();
  }

  /** The versions have git's modes. */
  async changes(from: string, to: string): Promise<Change[]> {
    if (from === to) return [];
    const fields = records(await this.query(["diff-tree", "-r", "-z", "--no-renames", from, to]));
    const entry = (mode?: string, id?: string) => (Number(mode) === 0 ? undefined : `${mode} ${id}`);
    return fields.flatMap((field, index) => {
      if (index % 2 === 1) return [];
      const [modeBefore, modeAfter, idBefore, idAfter] = field.slice(1).split(" ");
      return { path: fields[index + 1] ?? "", before: entry(modeBefore, idBefore), after: entry(modeAfter, idAfter) };
    });
  }

  /** The versions have git's modes. */
  async entries(tree: string): Promise<Map<string, Version>> {
    const listed = records(await this.query(["ls-tree", "-r", "-z", tree]));
    return new Map(listed.map((line) => [line.slice(line.indexOf("\t") + 1), line.replace(/ blob|\t.*/gs, "")]));
  }

  /** Runs `work` with a folder of its own, which is removed afterwards. */
  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const scratch = mkdtempSync(join(this.folder, "scratch-"));
    try {
      return await work(scratch);
    } finally {
      await removeFolder(scratch);
    }
  }

  /** A tree of these files, or with `base`, that tree with them put in and taken out. */
  treeOf(files: Iterable<[string, Version | undefined]>, base?: string): Promise<string> {
    return this.withScratch(async (scratch) => {
      const index = join(scratch, "index");
      if (base) await this.query(["read-tree", base], { env: { GIT_INDEX_FILE: index } });
      await this.fillIndex(index, files);
      return this.writeTree(index);
    });
  }

  /** Writes the versions to `scratch` as files and links, and returns their paths. */
  async extract(versions: readonly Version[], scratch: string): Promise<string[]> {
    const [index, names] = [join(scratch, "index"), versions.map((_, at) => String(at).padStart(7, "0"))];
    await this.fillIndex(
      index,
      names.map((name, at) => [name, versions[at]]),
    );
    await this.run(scratch, ["checkout-index", "--all"], { env: { GIT_INDEX_FILE: index } });
    return names.map((name) => join(scratch, name));
  }

  /** What the folder takes on the disk. */
  async bytesUsed(): Promise<number> {
    const sizes = (await this.query(["count-objects", "-v"])).matchAll(/^size(?:-pack)?: (\d+)/gm);
    return [...sizes].reduce((sum, [, kilobytes]) => sum + Number(kilobytes) * 1024, 0);
  }

  private fillIndex(index: string, files: Iterable<[string, Version | undefined]>) {
    const lines = [...files].map(
      ([path, version]) => `${version ? treeEntry(version) : `0 ${"0".repeat(40)}`}\t${path}`,
    );
    return this.query(["update-index", "-z", "--index-info"], {
      env: { GIT_INDEX_FILE: index },
      input: asRecords(lines),
    });
  }
}
