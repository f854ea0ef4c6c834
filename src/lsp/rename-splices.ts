// The splices of one rename, which are gathered from several answers of a server.

import type { Splice } from "../edit/splice.js";
import { bracesAround } from "./javascript.js";
import { inGroups, keyOf, type Place, type Session } from "./session.js";

export class RenameSplices {
  private readonly byPath = new Map<string, Splice[]>();
  /** The imports and exports at which the server would have kept the old name alive as an alias. */
  readonly aliases: Place[] = [];

  constructor(
    private readonly session: Session,
    readonly name: string,
    readonly to: string,
  ) {}

  /**
   * An import and a shorthand property are each two names in one word, and an answer renames only one of them. An
   * `import` or `export` gets the new name whole. A shorthand does once each of its names has been renamed.
   */
  add(path: string, splice: Splice): void {
    const { name, to } = this;
    const halves = (between: string) => [name + between + to, to + between + name];
    const isAlias =
      halves(" as ").includes(splice.text) ||
      (splice.text === `${to}: ${name}` && ["import", "export"].includes(this.bracesAround(path, splice)));
    const all = this.byPath.get(path) ?? [];
    const known = all.find(({ start }) => start === splice.start);
    if (known) {
      const texts = [known.text, splice.text];
      if (halves(": ").every((half) => texts.includes(half))) known.text = to;
      return;
    }
    if (isAlias) this.aliases.push({ path, offset: splice.start });
    all.push(isAlias ? { ...splice, text: to } : splice);
    this.byPath.set(path, all.sort(byStart));
  }

  /**
   * Settles the keys that the server has left as they were. One in a destructuring follows the key that it reads. One in
   * `module.exports` changes only if a renamed use needs it, since another program may read it, as from a config file.
   */
  async settleKeys(built: string[]): Promise<void> {
    const { session, to } = this;
    const oldKey = `${this.name}: ${to}`;
    const kept = (...kinds: string[]) =>
      this.files.flatMap(([path, splices]) =>
        splices
          .filter((splice) => splice.text === oldKey && kinds.includes(this.bracesAround(path, splice)))
          .map((splice) => ({ path, splice })),
      );
    const exported = kept("export");
    for (const { splice } of exported) splice.text = to;
    const hasNewKey = ({ path, offset }: Place) =>
      built.includes(path) || this.byPath.get(path)?.some(({ start, text }) => start === offset && text !== oldKey);
    for (const { path, splice } of kept("import", "pattern")) {
      const keys = await session.knownTargets("definition", { path, offset: splice.start });
      if (keys.some((key) => "path" in key && hasNewKey(key))) splice.text = to;
    }
    const unresolved = exported.length > 0 ? await this.countUnresolved(built) : 0;
    for (const { splice } of exported) {
      splice.text = oldKey;
      if ((await this.countUnresolved(built)) > unresolved) splice.text = to;
    }
  }

  /** How many of the renamed places would lead to nothing but themselves. */
  private countUnresolved(skipped: string[]): Promise<number> {
    return this.preview(skipped, async (moved) => {
      const found = await inGroups(
        moved.filter((place) => this.bracesAround(place.path, { start: place.offset }) !== "export"),
        async (place) =>
          (await this.session.knownTargets("definition", place)).some((each) => keyOf(each) !== keyOf(place)),
      );
      return found.filter((isFound) => !isFound).length;
    });
  }

  private bracesAround(path: string, { start }: Pick<Splice, "start">) {
    return bracesAround(this.session.document(path).text, start);
  }

  covers({ path, offset }: Place): boolean {
    return this.byPath.get(path)?.some(({ start, end }) => start <= offset && offset < end) ?? false;
  }

  /** Each file with its splices, in order. */
  get files(): [string, Splice[]][] {
    return [...this.byPath].sort();
  }

  /** Lets `look` see the files as they will be. It gets each splice with the place where its text then starts. */
  async preview<T>(skipped: string[], look: (moved: Moved[]) => Promise<T>): Promise<T> {
    const { session } = this;
    const files = this.files.filter(([path]) => !skipped.includes(path));
    const moved: Moved[] = [];
    try {
      for (const [path, splices] of files) {
        const old = session.document(path).text;
        let [text, done] = ["", 0];
        for (const splice of splices) {
          text += old.slice(done, splice.start);
          moved.push({ path, offset: text.length, splice });
          text += splice.text;
          done = splice.end;
        }
        session.pretend(path, text + old.slice(done));
      }
      return await look(moved);
    } finally {
      await session.stopPretending();
    }
  }
}

export interface Moved extends Place {
  splice: Splice;
}

function byStart(a: Splice, b: Splice): number {
  return a.start - b.start;
}
