import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import schema from "../docs/config.schema.json" with { type: "json" };
import { parseSettings } from "../src/base/settings.ts";
import { blocksOf, PAGES, ROOT, read, writtenPart } from "./support/manual.js";

const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads to a file, and to a heading that is there", () => {
  const broken = [...PAGES, "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md"].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]+))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page of the manual", () => {
  expect(PAGES.filter((page) => !read("README.md").includes(`](${page})`))).toEqual(["README.md"]);
});

test("the manual has at most 15,000 words outside the generated reference", () => {
  expect(PAGES.flatMap((page) => writtenPart(page).match(/\S+/g)).length).toBeLessThanOrEqual(15_000);
});

test("every setting that the manual names exists", () => {
  const named = PAGES.flatMap((page) => [...writtenPart(page).matchAll(/`(\w+)\.(\w+)`/g)]);
  const settings = named.filter(([, group]) => schema.properties[group]?.properties);
  expect(settings.length).toBeGreaterThan(10);
  const unknown = settings.filter(([, group, key]) => !schema.properties[group].properties[key]);
  expect(unknown.map(([name]) => name)).toEqual([]);
});

test("the manual's examples of settings are valid", () => {
  const examples = PAGES.flatMap((page) => blocksOf(page, "jsonc").map((text) => [text, page]));
  expect(examples.length).toBeGreaterThan(1);
  for (const [text, page] of examples) expect(() => parseSettings(text, page)).not.toThrow();
});
