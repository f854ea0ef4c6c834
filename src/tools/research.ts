// `search` and `fetch`, in the one form that Deep Research calls. It passes nothing but a query or an id.

import { readFileSync, statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { lineAt } from "../base/text.js";
import { size } from "../base/wording.js";
import { TextFile } from "../edit/text-file.js";
import { locateProject } from "../workspace/finder.js";
import { textStart } from "../workspace/lines.js";
import { rankFiles } from "../workspace/ranking.js";
import { pageOf } from "./long-text.js";
import { defineServerTool, defineTool, projectArgument, shared } from "./tool.js";

const MOST_RESULTS = 20;
const MAX_FETCHED_BYTES = 16 * 2 ** 20;

/** An id is a path, after `PROJECT::` unless the project is the first root, and before `#from=N` on a later page. */
const ID = /^(?:(.+?)::)?(.+?)(?:#from=(\d+))?$/s;

export const search = defineTool({
  name: "search",
  description: "Find the project's files that best match some words, by content and path. fetch reads one by its id.",
  profiles: ["review"],
  uses: ["ripgrep"],
  effect: "read",
  input: z.object({ query: shared.text.max(2000), project: projectArgument }),
  async run({ query, project: named }, { project, ripgrep, bytes }) {
    const results = (await rankFiles(project, ripgrep, query)).slice(0, MOST_RESULTS).map((path) => ({
      id: named || path.includes("::") ? `${project.root}::${path}` : path,
      title: path,
      url: pathToFileURL(`${project.root}/${path}`).href,
    }));
    while (Buffer.byteLength(JSON.stringify(results)) > bytes) results.pop();
    return { body: "", structured: { results } };
  },
});

export const fetch = defineServerTool({
  name: "fetch",
  description: "Read a file by its id from search, or by its path. If metadata has next_id, that id gives the rest.",
  profiles: ["review"],
  effect: "read",
  needs: "nothing",
  input: z.object({ id: shared.text.max(2000), project: projectArgument }),
  async run({ id, project: named }, { roots, reach, bytes }) {
    const [, folder = named ?? roots.folders[0] ?? "", file = "", from = 0] = ID.exec(id) ?? [];
    const project = await reach(locateProject(roots, folder));
    const path = project.files.resolve(file);
    textStart(path, project);
    if (statSync(path.absolute).size > MAX_FETCHED_BYTES) {
      const cause = `${path.relative} is larger than ${size(MAX_FETCHED_BYTES)}.`;
      throw new TrestleError("over_limit", cause, "Read a range of it with read_file.");
    }
    const text = new TextFile(project, path.relative, readFileSync(path.absolute)).masked;
    // The host gets the text twice, and cuts the middle out of a result that is too long as a whole.
    const { page, next } = pageOf(text, Number(from), Math.floor(bytes / 2));
    const nextId = next && `${project.root}::${path.relative}#from=${next}`;
    const metadata = { first_line: lineAt(text, Number(from)), next_id: nextId };
    return {
      body: "",
      structured: { id, title: path.relative, text: page, url: pathToFileURL(path.absolute).href, metadata },
    };
  },
});
