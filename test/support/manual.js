import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const ROOT = join(import.meta.dirname, "..", "..");
export const PAGES = [
  "README.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

export const read = (page) => readFileSync(join(ROOT, page), "utf8");

/** A page without the part that `npm run docs` generates. */
export const writtenPart = (page) => read(page).split("<!-- `npm run docs`")[0];

/** The text of each code block in `language`, also of those inside a list. */
export function blocksOf(page, language) {
  const block = new RegExp(`^ *\`\`\`${language}\\n(.*?)^ *\`\`\`$`, "gms");
  return [...writtenPart(page).matchAll(block)].map(([, text]) => text);
}
