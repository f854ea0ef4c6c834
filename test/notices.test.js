import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { notices } from "../scripts/notices.mjs";

test("a file of the MCP SDK brings the notices of the packages that are inside it", () => {
  const folder = "node_modules/@modelcontextprotocol/server/dist";
  const file = readdirSync(folder).find((name) => /^ajvProvider-.*\.mjs$/.test(name));
  const text = notices([`${folder}/${file}`]);
  for (const name of ["@modelcontextprotocol/server", "ajv-formats"]) expect(text).toContain(`=\n${name} (`);
});
