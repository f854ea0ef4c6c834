// `search` and `fetch`, in the one form that Deep Research calls. It passes nothing but a query or an id.

import { readFileSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { hint } from "../base/body.js";
import { partThatFits } from "../base/budget.js";
import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { count, lines, size } from "../base/wording.js";
import { TextFile } from "../edit/text-file.js";
import { locateProject } from "../workspace/finder.js";
import { requireText } from "../workspace/lines.js";
import { leftOutText } from "./omissions.js";
import { defineServerTool, defineTool, projectArgument, shared } from "./tool.js";

const MOST_RESULTS = 20;
const MAX_FETCHED_BYTES = 16 * 2 ** 20;

/** An id is a path, after `PROJECT::` unless the project is the first root, and before `#from=N` on a later page. */
const ID = /^(?:(.+?)::)?(.+?)(?:#from=(\d+))?$/s;

export const search = defineTool({
  name: "search",
  description: "Find the project's files that best match some words, by content and path. fetch reads one by its id.",
  profiles: ["review"],
  uses: ["codeFinder", "settings"],
  effect: "read",
  input: z.object({ query: shared.text.max(2000), project: projectArgument }),
  async run({ query, project: named }, { project, codeFinder, settings, waitUntil, signal }) {
    const request = { query, limit: MOST_RESULTS, until: waitUntil(), signal };
    const { paths, ranked, omissions, gap } = await codeFinder.rank(project, request);
    const results = paths.map((path) => ({
      id: named || path.includes("::") ? `${project.root}::${path}` : path,
      title: path,
      url: pathToFileURL(`${project.root}/${path}`).href,
    }));
    const leftOut = leftOutText(omissions);
    const note = lines(leftOut && `Searched ${count(ranked, "file")}${leftOut}. find_code takes a path.`, gap);
    const structured = { results, ...(note && { note }) };
    while (Buffer.byteLength(JSON.stringify(structured)) > settings.limits.resultBytes) results.pop();
    return { structured };
  },
});

export const fetch = defineServerTool({
  name: "fetch",
  description: "Read a file by its id from search, or by its path. If metadata has next_id, that id gives the rest.",
  profiles: ["review"],
  uses: ["settings"],
  effect: "read",
  needs: "nothing",
  input: z.object({ id: shared.text.max(2000), project: projectArgument }),
  async run({ id, project: named }, { roots, reach, settings }) {
    const [, folder = named ?? roots.folders[0] ?? "", file = "", from = 0] = ID.exec(id) ?? [];
    const project = await reach(locateProject(roots, folder));
    const path = project.files.resolveTyped(file);
    requireText(path, project);
    if (statSync(path.absolute).size > MAX_FETCHED_BYTES) {
      const cause = `${path.relative} is larger than ${size(MAX_FETCHED_BYTES)}.`;
      throw new TrestleError("over_limit", cause, hint`Read a range of it with read_file.`);
    }
    const { masked: text, doubt } = new TextFile(project, path.relative, readFileSync(path.absolute));
    const rest = text.slice(Number(from));
    // The host gets the text twice, and cuts the middle out of a result that is too long as a whole.
    const page = jsonPage(rest, Math.floor(settings.limits.resultBytes / 2) - 200);
    const metadata = {
      first_line: lineAt(text, Number(from)),
      next_id: page === rest ? undefined : `${project.root}::${path.relative}#from=${Number(from) + page.length}`,
      warning: doubt && "Its encoding is in doubt. If it reads wrong, use read_file with encoding.",
    };
    return { structured: { id, title: path.relative, text: page, url: pathToFileURL(path.absolute).href, metadata } };
  },
});

/** The start of `text` that fits in `bytes` as a JSON string, where a control character takes six. */
function jsonPage(text: string, bytes: number): string {
  for (let room = bytes; ; room = Math.floor(room * 0.9)) {
    const page = partThatFits(text, room);
    if (room <= bytes / 7 || Buffer.byteLength(JSON.stringify(page)) <= bytes) return page;
  }
}
