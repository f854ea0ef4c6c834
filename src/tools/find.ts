import * as z from "zod";
import { hint, list } from "../base/body.js";
import { count } from "../base/wording.js";
import { existing } from "../workspace/lines.js";
import { leftOutText } from "./omissions.js";
import { defineTool, shared } from "./tool.js";

/** With its line breaks and facts, a result stays within 6,000 bytes. */
const RESULT_BYTES = 5900;
const MOST_FILES = 20;

export const findCode = defineTool({
  name: "find_code",
  description: "Rank files, symbols and lines for a whole bug report, stack trace or question.",
  profiles: ["chat", "review"],
  uses: ["codeFinder", "reads"],
  effect: "read",
  input: z.object({
    query: shared.text.max(500_000),
    path: z.string().optional(),
    limit: z.int().min(1).optional(),
  }),
  paths: ["path"],
  async run({ query, path, limit = 10 }, { project, codeFinder, reads, waitUntil, signal, progress }) {
    existing(path, project.files);
    const request = { query, folder: path, limit: Math.min(limit, MOST_FILES), until: waitUntil(), signal, progress };
    const { matches, omissions, ranked, gap } = await codeFinder.rank(project, request);

    const head = `${matches.length > 0 ? "The best" : "No match in any"} of ${count(ranked, "file")}${leftOutText(omissions)}.`;
    const items = await codeFinder.excerpts.of(matches, RESULT_BYTES - Buffer.byteLength(`${head}${gap ?? ""}`));
    const onShown = (page: typeof items) =>
      reads.record(
        project,
        page.map(({ shown }) => shown),
      );
    return {
      body: [
        head,
        gap,
        list({ items, line: ({ text }) => text, onShown, unit: "file", next: () => "Narrow it with path." }),
        matches.length === 0 && !gap && hint`Try the words that the code would use, or grep for a part of a word.`,
      ],
    };
  },
});
