import { type Definition, oneLine } from "./definition.js";

interface Heading {
  level: number;
  title: string;
  line: number;
}

export function isMarkdown(path: string): boolean {
  return /\.(?:md|mdx|markdown)$/i.test(path);
}

export function headings(text: string): Definition[] {
  const lines = text.replace(/\n$/, "").split("\n");
  const sections: Definition[] = [];
  const open: { level: number; section: Definition }[] = [];
  for (const { level, title, line } of scan(lines)) {
    for (let last = open.at(-1); last && last.level >= level; last = open.at(-1)) {
      last.section.endLine = line - 1;
      open.pop();
    }
    if (title === "") continue;
    const parent = open.at(-1)?.section;
    const section = {
      name: title,
      qualifiedName: parent ? `${parent.qualifiedName}.${title}` : title,
      kind: "heading",
      signature: oneLine(`${"#".repeat(level)} ${title}`),
      depth: open.length,
      startLine: line,
      nameLine: line,
      endLine: lines.length,
    };
    sections.push(section);
    open.push({ level, section });
  }
  return sections;
}

function* scan(lines: string[]): Generator<Heading> {
  let closer: RegExp | undefined;
  // Only a plain paragraph can be underlined; below a list, a quote or a table, "---" is a rule.
  let block: { start: number; plain: boolean } | undefined;
  const bodyStart = frontMatterLength(lines);
  for (const [index, line] of lines.entries()) {
    if (index < bodyStart) continue;
    if (closer) {
      if (closer.test(line)) closer = undefined;
      continue;
    }
    closer = closerFor(line);
    const hashes = /^ {0,3}(#{1,6})(?:[ \t]|$)/.exec(line);
    const underline = /^ {0,3}(?:=+|-+)[ \t]*$/.test(line);
    if (hashes?.[1]) {
      const title = line
        .slice(hashes[0].length)
        .trim()
        .replace(/(?:^|\s)#+$/, "");
      yield { level: hashes[1].length, title: title.trim(), line: index + 1 };
    } else if (underline && block?.plain) {
      const title = lines.slice(block.start, index).map((part) => part.trim());
      yield { level: line.includes("=") ? 1 : 2, title: title.join(" "), line: block.start + 1 };
    }
    if (closer || hashes || underline || /^(?:\s*| {0,3}[*_]{3,}\s*)$/.test(line)) block = undefined;
    else if (/^ {0,3}(?:[>|<]|(?:[-*+]|\d+[.)])\s)/.test(line)) block = { start: index, plain: false };
    else if (!/^(?: {4}|\t)/.test(line)) block ??= { start: index, plain: true };
  }
}

function closerFor(line: string): RegExp | undefined {
  if (/^ {0,3}<!--/.test(line) && !line.includes("-->")) return /-->/;
  const [, indent = "", fence] = /^( {0,3}(?:(?:[-*+]|\d+[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})/.exec(line) ?? [];
  const deepest = indent.trim() === "" ? 3 : indent.length + 3;
  return fence ? new RegExp(`^ {0,${deepest}}${fence[0]}{${fence.length},}\\s*$`) : undefined;
}

function frontMatterLength(lines: string[]): number {
  const mark = lines[0]?.trimEnd();
  if (mark !== "---" && mark !== "+++") return 0;
  return lines.findIndex((line, index) => index > 0 && [mark, "..."].includes(line.trimEnd())) + 1;
}
