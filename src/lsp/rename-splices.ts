// The splices of one rename, which are gathered from several answers of a server.

import type { Splice } from "../edit/splice.js";
import { bracesAround } from "./javascript.js";
import type { Place, Session } from "./session.js";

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
   * An import and a shorthand property are each two names in one word, and an answer renames only one of them. Every
   * import and export gets the new name whole. A shorthand does once each of its names has been renamed.
   */
  add(path: string, splice: Splice): void {
    const { name, to } = this;
    const halves = (between: string) => [name + between + to, to + between + name];
    const isAlias =
      halves(" as ").includes(splice.text) ||
      (halves(": ").includes(splice.text) && this.bracesAround(path, splice) === "module");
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

  /** `const { load } = thing` must follow a key that has been renamed, which the server may not have seen. */
  async followRenamedKeys(built: string[]): Promise<void> {
    const { session, name, to } = this;
    const hasNewKey = ({ path, offset }: Place) =>
      built.includes(path) ||
      this.byPath.get(path)?.some(({ start, text }) => start === offset && text !== `${name}: ${to}`);
    for (const [path, splices] of this.byPath) {
      for (const splice of splices) {
        if (splice.text !== `${name}: ${to}` || this.bracesAround(path, splice) !== "pattern") continue;
        const place = { path, offset: splice.start };
        const keys = await session.knownTargets("definition", place);
        if (keys.some((key) => "path" in key && hasNewKey(key))) splice.text = to;
      }
    }
  }

  private bracesAround(path: string, { start }: Splice) {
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
