import type { Definition } from "./definition.js";
import { bracketTokens, excess, firstBrokenLine, firstJsonErrorLine, isJson } from "./errors.js";
import { languageOf } from "./languages/extensions.js";
import { headings, isMarkdown } from "./markdown.js";
import { outline } from "./outline.js";
import { Parsers } from "./parsers.js";
import { Recent } from "./recent.js";
import { type Position, placesOfIdentifier } from "./uses.js";

export { type Definition, definitionsNamed } from "./definition.js";

export function hasOutline(path: string): boolean {
  return isMarkdown(path) || languageOf(path) !== undefined;
}

/** A file that the parser gives up on is answered like one in an unknown language. */
export class Syntax {
  private readonly parsers = new Parsers();
  private readonly outlines = new Recent<Definition[]>();
  private readonly places = new Recent<Position[] | undefined>();

  /** In source order; empty for an unknown language. */
  async definitions(path: string, text: string): Promise<Definition[]> {
    if (isMarkdown(path)) return headings(normalized(text));
    const language = languageOf(path);
    if (!language) return [];
    return this.outlines.get(path, text, async () => {
      const source = normalized(text, language.prepare);
      return (await this.parsers.read(language.grammar, source, (root) => outline(root, source, language))) ?? [];
    });
  }

  /** Lines where `name` is an identifier, outside comments and strings; undefined without a grammar. */
  async linesUsing(path: string, text: string, name: string): Promise<number[] | undefined> {
    const places = await this.placesUsing(path, text, name);
    return places && [...new Set(places.map(({ line }) => line + 1))];
  }

  async placesUsing(path: string, text: string, name: string): Promise<Position[] | undefined> {
    const language = languageOf(path);
    if (!language) return undefined;
    if (name === "" || !text.includes(name)) return [];
    return this.places.get(`${name}\0${path}`, text, () => {
      const source = normalized(text);
      return this.parsers.read(language.grammar, source, (root) => placesOfIdentifier(root, source, name, language));
    });
  }

  /** Undefined if the text parses or the language is unknown. Grammars reject some valid code, most often in C. */
  async firstErrorLine(path: string, text: string): Promise<number | undefined> {
    if (isJson(path)) return firstJsonErrorLine(path, normalized(text));
    const language = languageOf(path);
    if (!language) return undefined;
    return this.parsers.read(language.grammar, normalized(text, language.prepare), firstBrokenLine);
  }

  /**
   * The first error that an edit has brought into a text that parsed. The grammars lag behind their languages, so an
   * error is certain only in JSON, or if the edit has also left a bracket without its partner.
   */
  async newError(
    path: string,
    before: string,
    after: string,
  ): Promise<{ line: number; isCertain: boolean } | undefined> {
    const line = await this.firstErrorLine(path, after);
    if (!line || (await this.firstErrorLine(path, before))) return undefined;
    const language = languageOf(path);
    if (!language) return { line, isCertain: true };
    const tokens = (text: string) =>
      this.parsers.read(language.grammar, normalized(text, language.prepare), bracketTokens);
    const [old = "", next = ""] = [await tokens(before), await tokens(after)];
    // Each branch of a conditional directive may open the same block, and a shell's `case` closes what it never opened.
    const branches = (text: string) => text.match(/^[ \t]*#[ \t]*el(?:se|if)/gm)?.length;
    const pairs = language.grammar === "bash" ? ["{}"] : ["()", "[]", "{}"];
    const isCertain =
      branches(before) === branches(after) &&
      pairs.some((pair) => excess(before, pair) !== excess(after, pair) && excess(old, pair) !== excess(next, pair));
    // These two grammars reject so much valid code that anything less says nothing.
    return isCertain || !["cpp", "bash"].includes(language.grammar) ? { line, isCertain } : undefined;
  }
}

// Some grammars misread a CR after a backslash or a heredoc's delimiter. Dropping it moves no line.
function normalized(text: string, prepare?: (text: string) => string): string {
  const plain = text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");
  // Go's grammar wants the last declaration ended by a line break.
  const ended = plain.endsWith("\n") ? plain : `${plain}\n`;
  return prepare ? prepare(ended) : ended;
}
