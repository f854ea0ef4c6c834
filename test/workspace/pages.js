/** The call that a text offers as the way to go on, as `[tool, arguments]`. */
export function continuation(text) {
  const [, tool, json] = /Continue: (\w+) (\{.*\})/.exec(text) ?? [];
  return tool && [tool, JSON.parse(json)];
}

/** The bodies of a call and of each continuation, followed as a model would. */
export async function allPages(chat, ...first) {
  const pages = [];
  for (let call = first; call; call = continuation(pages.at(-1))) {
    if (pages.length === 200) throw new Error(`The pages do not end: ${pages.at(-1)}`);
    pages.push((await chat.ok(...call)).body);
  }
  return pages;
}

/** A page without its first line and its continuation. */
export function rowsOf(page) {
  return page
    .split("\n")
    .slice(1)
    .filter((row) => !/^\[\d+ more/.test(row));
}

export function repeated(count, line) {
  return Array.from({ length: count }, (_, index) => line(index + 1));
}

export function utf16(text) {
  return Buffer.from(`\uFEFF${text}`, "utf16le");
}

/** The least that the settings allow, so that small files already need several pages. */
export const SMALL_RESULTS = { settings: { limits: { resultBytes: 8000 } } };
