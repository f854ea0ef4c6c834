import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { writeWhole } from "../base/files.js";
import { digest } from "../base/ids.js";
import { asRecords, type Git, type GitOptions, records } from "../git/git.js";

/** A file in a tree, as git writes it: its mode, a space and its object's id. */
export type Entry = string;

export interface TreeChange {
  path: string;
  before?: Entry;
  after?: Entry;
}

/** These outrank every `.gitattributes`, so bytes go in and come out unconverted. */
const ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding !diff !merge\n";
const IGNORED_WITHOUT_GIT = "node_modules/\n.venv/\nvenv/\n__pycache__/\n";
const CONFIG = [
  ...["gc.auto=0", "core.looseCompression=1", "user.name=Trestle", "user.email=trestle@localhost"],
  // Each snapshot writes the index twice. This form is smaller, and from 2.40 on git can leave out a checksum that
  // it never reads.
  ...["index.version=4", "index.skipHash=true"],
];

/** Trestle's private git directory for one project. It leaves the project's own refs and objects alone. */
export class Shadow {
  constructor(
    private readonly git: Git,
    readonly folder: string,
  ) {}

  /** `cwd` is also the work tree. */
  run(cwd: string, args: readonly string[], options: GitOptions = {}): Promise<string> {
    const env = { GIT_DIR: this.folder, GIT_WORK_TREE: cwd, GIT_CONFIG_NOSYSTEM: "1", GIT_CONFIG_GLOBAL: devNull };
    const config = [...CONFIG, `core.protectNTFS=${process.platform === "win32"}`, ...(options.config ?? [])];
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
      env: { GIT_CONFIG_GLOBAL: devNull },
    });
    writeFileSync(join(this.folder, "info", "exclude"), IGNORED_WITHOUT_GIT);
    writeWhole(attributes, ATTRIBUTES);
  }

  /** The permissions that a saved file has, unless a checkpoint lists others. They follow the umask. */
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

  async changes(from: string, to: string): Promise<TreeChange[]> {
    const fields = records(await this.query(["diff-tree", "-r", "-z", "--no-renames", from, to]));
    const entry = (mode?: string, id?: string) => (Number(mode) === 0 ? undefined : `${mode} ${id}`);
    return fields.flatMap((field, index) => {
      if (index % 2 === 1) return [];
      const [modeBefore, modeAfter, idBefore, idAfter] = field.slice(1).split(" ");
      return { path: fields[index + 1] ?? "", before: entry(modeBefore, idBefore), after: entry(modeAfter, idAfter) };
    });
  }

  async entries(tree: string): Promise<Map<string, Entry>> {
    const listed = records(await this.query(["ls-tree", "-r", "-z", tree]));
    return new Map(listed.map((line) => [line.slice(line.indexOf("\t") + 1), line.replace(/ blob|\t.*/gs, "")]));
  }

  /** Runs `work` with a folder of its own, which is removed afterwards. */
  async withScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    const scratch = mkdtempSync(join(this.folder, "scratch-"));
    try {
      return await work(scratch);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }

  /** Stores files and links of the folder `root`, outside any snapshot. */
  store(root: string, paths: readonly string[]): Promise<Map<string, Entry>> {
    return this.withScratch(async (scratch) => {
      const env = { GIT_INDEX_FILE: join(scratch, "index") };
      await this.run(root, ["update-index", "-z", "--add", "--stdin"], { env, input: asRecords(paths) });
      return this.entries((await this.query(["write-tree"], { env })).trim());
    });
  }

  /** A tree of these files. Where two claim a name, as a file or as a folder, the later one has it. */
  treeOf(entries: Iterable<[string, Entry]>): Promise<string> {
    return this.withScratch(async (scratch) => {
      const env = await this.fillIndex(scratch, entries);
      return (await this.query(["write-tree"], { env })).trim();
    });
  }

  /** Writes the entries to `scratch` as files and links named 0, 1, 2 and so on. */
  async extract(entries: readonly Entry[], scratch: string): Promise<string[]> {
    const env = await this.fillIndex(
      scratch,
      entries.map((entry, index) => [String(index), entry]),
    );
    await this.run(scratch, ["checkout-index", "--all"], { env });
    return entries.map((_, index) => join(scratch, String(index)));
  }

  private async fillIndex(scratch: string, entries: Iterable<[string, Entry]>) {
    const env = { GIT_INDEX_FILE: join(scratch, "index") };
    const input = asRecords([...entries].map(([path, entry]) => `${entry}\t${path}`));
    await this.query(["update-index", "-z", "--index-info"], { env, input });
    return env;
  }
}
