import { expect, test } from "vitest";
import { search } from "../../src/tools/research.js";
import { CodeFinder } from "../../src/workspace/find/finder.js";

test("search says that it is incomplete while the files are still being listed", async () => {
  const slowRipgrep = { files: () => new Promise(() => {}) };
  const noGit = { pick: () => Promise.reject(new Error("There is no repository.")) };
  const call = {
    project: { root: "/shop", files: { resolve: (relative) => ({ relative }) }, sensitive: { masked: [] } },
    codeFinder: new CodeFinder(slowRipgrep, noGit),
    settings: { limits: { resultBytes: 10_000 } },
    waitUntil: Date.now,
    signal: AbortSignal.abort(),
  };
  expect((await search.run({ query: "total" }, call)).structured).toEqual({
    results: [],
    note: "Incomplete: all files are not indexed yet. Send this again shortly.",
  });
});
