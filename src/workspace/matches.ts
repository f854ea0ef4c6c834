// Finds the matching lines of candidate files, in their masked text.

import { setImmediate } from "node:timers/promises";
import { systemCode, TrestleError } from "../base/errors.js";
import { withLineFeeds } from "../edit/line-endings.js";
import { TextFile } from "../edit/text-file.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { type Block, blocksOf, lineFeeds } from "./lines.js";
import { escaped, exactPattern, PLACEHOLDER, type Query, searchable } from "./patterns.js";
import { type Ripgrep, SEARCH_MS, tooSlow, type Walk } from "./ripgrep.js";

const BATCH_CHARACTERS = 2 ** 20;
const BATCH_FILES = 500;

export interface Searched extends Block {
  /** The number of lines of the file before this block. */
  linesBefore: number;
  /** `line` counts from 0 in the block, and `column` is where the first match starts in the masked line. */
  matches: { line: number; column: number }[];
  /** It has more matches if it is read in another encoding. */
  isDoubtful: boolean;
}

/**
 * The blocks of files that ripgrep has named. In a folder, `encoding` is only for the files that need one. A file that
 * cannot be read gives none, and is not counted here: being a candidate may depend on its secrets.
 */
export function* readable(project: Project, name: string, walk?: Walk, encoding?: string): Generator<Block> {
  try {
    const location = walk?.locations.get(name);
    const [plain] = encoding && walk ? blocksOf(project, name, undefined, location) : [];
    const needsOne = !plain || plain.file.doubt || (plain.file.isBinary && /^utf-?16/i.test(encoding ?? ""));
    for (const block of blocksOf(project, name, needsOne ? encoding : undefined, location)) {
      // Masking can fail only in another encoding than UTF-8, and must then do so here.
      if (!block.file.isBinary && block.file.encoding !== "utf-8") block.file.mask();
      yield block;
    }
  } catch (error) {
    if (!walk || !(error instanceof TrestleError || systemCode(error))) throw error;
  }
}

/** Each block in order, with its matches. Blocks are searched some at a time, and no further than they are asked for. */
export async function* searchBlocks(
  ripgrep: Ripgrep,
  names: Iterable<string>,
  read: (name: string) => Iterable<Block>,
  query: Query,
): AsyncGenerator<Searched> {
  const deadline = Date.now() + SEARCH_MS;
  const plain = exactPattern(query).includes(PLACEHOLDER) ? undefined : plainPattern(query);
  let batch: Searched[] = [];
  let characters = 0;
  const takeBatch = () => {
    const taken = batch;
    [batch, characters] = [[], 0];
    return searchBatch(ripgrep, taken, query);
  };
  for (const name of names) {
    let linesBefore = 0;
    for (const block of read(name)) {
      const isPart = !block.isWhole && !block.file.isBinary;
      if (isPart && query.multiline && !plain) {
        yield* await takeBatch();
        yield* searchAcrossBlocks(ripgrep, () => read(name), query, deadline);
        break;
      }
      // Of a large file, a block without the plain text is not worth masking.
      const isRuledOut = isPart && plain && !block.file.doubt && !plain.test(block.file.text);
      if (!isRuledOut) batch.push({ ...block, linesBefore, matches: [], isDoubtful: false });
      if (isPart) linesBefore += lineFeeds(block.file.text);
      characters += block.file.bytes.length;
      // A batch saves starts of ripgrep, which plain text does not need.
      if (characters < (plain ? BATCH_CHARACTERS / 16 : BATCH_CHARACTERS) && batch.length < BATCH_FILES) continue;
      yield* await takeBatch();
      if (Date.now() > deadline) throw tooSlow();
      await setImmediate();
    }
  }
  yield* await takeBatch();
}

/** A match may run over any number of blocks. So ripgrep gets a large file whole, and a second reading finds the lines. */
async function* searchAcrossBlocks(
  ripgrep: Ripgrep,
  read: () => Iterable<Block>,
  query: Query,
  deadline: number,
): AsyncGenerator<Searched> {
  let isDoubtful = false;
  function* texts() {
    for (const { file } of read()) {
      if (Date.now() > deadline) throw tooSlow();
      const [text = "", other = text] = readingsOf(file);
      isDoubtful ||= other !== text;
      yield withLineFeeds(text);
    }
  }
  const [found = []] = await ripgrep.matchingLinesOfEach([texts()], flagsOf(exactPattern(query), query));
  let [linesBefore, next] = [0, 0];
  for (const block of read()) {
    const end = linesBefore + lineFeeds(block.file.text);
    const lastLine = block.file.text.endsWith("\n") ? end - 1 : end;
    const first = next;
    while ((found[next]?.[0] ?? Number.POSITIVE_INFINITY) <= lastLine) next++;
    const lines = next > first ? searchable(block.file).split("\n") : [];
    const matches = found
      .slice(first, next)
      .map(([line, byte]) => placeOfByte(lines[line - linesBefore] ?? "", line - linesBefore, byte));
    yield { ...block, linesBefore, matches, isDoubtful };
    if (next === found.length) return;
    linesBefore = end;
    await setImmediate();
  }
}

async function searchBatch(ripgrep: Ripgrep, batch: Searched[], query: Query): Promise<Searched[]> {
  const readings = batch
    .filter(({ file }) => !file.isBinary)
    .map((block) => ({ block, texts: readingsOf(block.file) }));
  const found = await matchTexts(
    ripgrep,
    readings.flatMap(({ texts }) => texts),
    query,
  );
  for (const { block, texts } of readings) {
    const [matches = [], others = []] = found.splice(0, texts.length);
    Object.assign(block, { matches, isDoubtful: others.length > matches.length });
  }
  return batch;
}

/** The text to search and, if the encoding is in doubt, the one that shows what that search may miss. */
function readingsOf(file: TextFile): string[] {
  const text = searchable(file);
  const { doubt } = file;
  if (doubt === "looks_utf8") return [text, searchable(new TextFile(file.project, file.name, file.bytes, "utf-8"))];
  return doubt === "undeclared" ? [text.replace(TextFile.POSSIBLE_SECOND_BYTE, "\uFFFD"), text] : [text];
}

export function flagsOf(pattern: string, { ignoreCase, multiline }: Query): string[] {
  return [`--regexp=${pattern}`, ...(ignoreCase ? ["--ignore-case"] : []), ...(multiline ? ["--multiline"] : [])];
}

/** JavaScript's engine backtracks, so it gets only plain text, for which starting ripgrep would cost more than it saves. */
function plainPattern(query: Query): RegExp | undefined {
  const text = query.patterns.join("");
  const isPlain = (query.literal || escaped(text) === text) && !/[\0\r\n]/.test(text);
  return isPlain ? new RegExp(exactPattern(query), query.ignoreCase ? "iu" : "u") : undefined;
}

function place(text: string, line: number, index: number) {
  const masks = text.slice(0, index).split(PLACEHOLDER).length - 1;
  return { line, column: index + masks * (MASK.length - 1) };
}

function placeOfByte(text: string, line: number, byte: number) {
  return place(text, line, Buffer.from(text).toString("utf8", 0, byte).length);
}

/** One scan of the whole text is far quicker than one for each line. A plain pattern has no line break in it. */
function plainMatches(text: string, plain: RegExp): Searched["matches"] {
  const matches: Searched["matches"] = [];
  let [line, start] = [0, 0];
  for (const { index } of text.matchAll(new RegExp(`(?:${plain.source})[^\\n]*`, `g${plain.flags}`))) {
    const lineStart = text.lastIndexOf("\n", index) + 1;
    line += lineFeeds(text.slice(start, lineStart));
    start = lineStart;
    matches.push(place(text.slice(start, index), line, index - start));
  }
  return matches;
}

async function matchTexts(ripgrep: Ripgrep, texts: string[], query: Query): Promise<Searched["matches"][]> {
  const plain = plainPattern(query);
  if (plain) return texts.map((text) => plainMatches(text, plain));
  const all = texts.map((text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n")));
  const flags = flagsOf(exactPattern(query), query);
  if (query.multiline) {
    const found = await ripgrep.matchingLinesOfEach(texts.map(withLineFeeds), flags);
    return found.map((matches, index) =>
      matches.map(([line, byte]) => placeOfByte(all[index]?.[line] ?? "", line, byte)),
    );
  }
  const input = texts.map((text) => (text === "" || text.endsWith("\n") ? text : `${text}\n`)).join("");
  const found = all.map((): Searched["matches"] => []);
  let [index, first] = [0, 0];
  for (const [number, byte] of await ripgrep.matchingLines(input, flags)) {
    while (number >= first + (all[index]?.length ?? Number.POSITIVE_INFINITY)) first += all[index++]?.length ?? 0;
    found[index]?.push(placeOfByte(all[index]?.[number - first] ?? "", number - first, byte));
  }
  return found;
}
