// An answer as the lines that ChatGPT's page shows. The copy button gives Markdown and a selection gives those lines
// themselves, so both are read alike from here on.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { splitLines } from "../../base/text.js";

/** The lexer takes quadratic time on some input, and recurses. No real answer comes near these. */
const LONGEST_LEXED = { text: 500_000, line: 5000, marks: 400 };
const TOO_DEEP = /^(?: *(?:>|[-*+] |\d+[.)] )){20}/;
const MARKDOWN = /^ *(?:#{1,6} |[-*+>] |\|.*\|)|`|\*\*|\\[_*[]/;
export const LIST_RANK = 10;
const LANGUAGE =
  /^(?:[jt]sx?|javascript|typescript|py|python|go|rust|java|kotlin|swift|ruby|php|c|cpp|csharp|sh|bash|sql|json|yaml|toml|html|css|diff|text)$/i;
const COPY_BUTTON = /^\w* ?Copy ?(?:code|Edit)?$/;
const PAGE_CHROME = /^(?:ChatGPT said:|Thought for \d.{0,20}|ChatGPT can make mistakes\..*|Edit|Request:? ask_\w+\.?)$/;
const OWN_NUMBER =
  /^(?:(?:finding|issue|problem|bug) #?(\d+)\b[.):]?|#(\d+)\b[.):]?|[[(]?(?!P\d\b)([A-Z]{1,3}-?\d+|\d+(?:\.\d+)*)(?:[\]).:]| [—–-])|(\d+\.\d+)|(\d)\uFE0F?\u20E3)\s+(?:[—–-] )?/iu;
/** Chinese and Japanese put no space after a number. */
const UNSPACED_NUMBER = /^(\d+)[、．）]/;
const LOOKS_LIKE_CODE = /^(?!\S+: )(?=.*[(=]|.{0,20}$).*(?:[;{}]|\w\(.*\):)$|^[\w.$[\]]+(?:\(.*\)| [-+|]?= .*[^.])$/;

export interface Line {
  text: string;
  /** A heading's level, or for the first line of a list's item 10 and its depth. A selection has lost both. */
  rank?: number;
  /** The answer's own, which `text` no longer has. */
  number?: string;
  isCode?: boolean;
  /** The cells of a table's row. */
  cells?: string[];
}

export function linesOf(answer: string): Line[] {
  const rows = splitLines(answer.replace(/\r\n?/g, "\n").replaceAll("\u00A0", " "));
  const isMarkdown = rows.some((row) => MARKDOWN.test(row)) && !rows.some((row) => COPY_BUTTON.test(row.trim()));
  const isPlausible = (row: string) => row.length < LONGEST_LEXED.line && !TOO_DEEP.test(row);
  const isLexed = isMarkdown && answer.length < LONGEST_LEXED.text && rows.every(isPlausible) && hasFewMarks(answer);
  // Firefox indents a nested list, and keeps its numbers.
  const selected = (row: string) => plain(row, /^(?: {3}| {5,})\d+\. /.test(row) ? LIST_RANK + 1 : undefined);
  const all = isLexed ? blocks(Lexer.lex(rows.join("\n")), 0) : rows.flatMap(selected);
  const isButton = (line?: Line) => COPY_BUTTON.test(line?.text ?? "");
  return all.flatMap((line, index) => {
    const isLabel = LANGUAGE.test(line.text) && !line.isCode;
    if (isButton(line) || isLabel || PAGE_CHROME.test(line.text)) return [];
    const follows = isButton(all[index - 1]) || all[index - 1]?.text === "Edit";
    return follows ? { text: line.text, isCode: true } : line;
  });
}

/** Each paragraph, item and row is lexed by itself. */
function hasFewMarks(answer: string): boolean {
  const blocks = answer.replace(/^ *```.*?^ *```/gms, "").split(/\n\s{0,20}(?:\n|[-*+] |\d+\. |\|)/);
  return blocks.every((block) => (block.match(/[*[]|\b_|_\b/g)?.length ?? 0) < LONGEST_LEXED.marks);
}

function plain(typed: string, rank?: number, number?: string): Line[] {
  const text = typed.trim().replace(/^(?:[\p{Extended_Pictographic}•◦]|\uFE0F|[-*] )+\s*/u, "");
  if (!text) return number ? [{ text, rank, number }] : [];
  if (text.includes("\t")) return [{ text, cells: typed.split("\t").map((cell) => cell.trim()) }];
  if (!rank && text.length < 300 && LOOKS_LIKE_CODE.test(text)) return [{ text, isCode: true }];
  const [label, ...numbers] = (!number && (OWN_NUMBER.exec(`${text} `) ?? UNSPACED_NUMBER.exec(text))) || [];
  return label ? plain(text.slice(label.length), rank, numbers.find(Boolean)) : [{ text, rank, number }];
}

function blocks(tokens: Token[], depth: number): Line[] {
  return (tokens as MarkedToken[]).flatMap((token): Line[] => {
    switch (token.type) {
      case "heading":
        return plain(inline(token.tokens), token.depth);
      case "blockquote":
        return blocks(token.tokens, depth);
      case "list":
        return token.items.flatMap((item, index) => {
          const [first, ...rest] = blocks(item.tokens, depth + 1);
          if (!first) return [];
          const number = first.number ?? itemNumber(token, item, index);
          return [{ ...first, rank: LIST_RANK + depth, number, isCode: undefined }, ...rest];
        });
      case "table":
        return [token.header, ...token.rows].map((row) => {
          const cells = row.map((cell) => inline(cell.tokens).replaceAll("\n", " "));
          return { text: cells.join("\t"), cells };
        });
      case "code":
        // ChatGPT fences its code. What is only indented is a list, as Firefox copies one.
        if (token.codeBlockStyle) return splitLines(token.text).flatMap((row) => plain(row));
        return splitLines(token.text).flatMap((row) => (row.trim() ? { text: row.trim(), isCode: true } : []));
      case "paragraph":
      case "text":
      case "html":
        return splitLines(inline("tokens" in token && token.tokens ? token.tokens : [token])).flatMap((row) =>
          plain(row),
        );
      default:
        return [];
    }
  });
}

/** Markdown lets every item be "1.", and the page then counts up. */
function itemNumber({ ordered, start }: Tokens.List, { raw }: Tokens.ListItem, index: number): string | undefined {
  const typed = Number.parseInt(raw, 10);
  return ordered ? String(typed === start ? typed + index : typed) : undefined;
}

function inline(tokens: Token[]): string {
  const texts = (tokens as MarkedToken[]).map((token, index) => {
    if (token.type === "br" || /^<br ?\/?>$/.test(token.raw)) return "\n";
    if (token.type === "codespan" || token.type === "escape") return token.text;
    // Marks that touch a word, as in a*b*c or __init__, are code that has lost its backticks.
    const isMark = !token.raw.startsWith("__") && !/\w$/.test(tokens[index - 1]?.raw ?? "");
    return isMark && token.type !== "del" && "tokens" in token && token.tokens ? inline(token.tokens) : token.raw;
  });
  return texts.join("");
}
