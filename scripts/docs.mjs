// Writes the parts of the manual that follow from the source. With --check it fails if they are out of date instead.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { importSource } from "./import-source.mjs";

const { PROFILE_BY_NAME, listTools } = await importSource("src/server/profiles.ts");
const { settingsSchema } = await importSource("src/base/settings-schema.ts");
const schema = z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7" });

const code = (text) => `\`${text}\``;
const table = (...rows) =>
  [rows[0], rows[0].map(() => "---"), ...rows.slice(1)].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

function typeOf({ type, enum: values, items, properties }) {
  if (values) return values.map(code).join(", ");
  if (items) return `list of ${items.items ? "lists" : items.properties ? typeOf(items) : `${items.type ?? "value"}s`}`;
  return properties ? code(`{${Object.keys(properties).join(", ")}}`) : type;
}

function toolSection({ name, description, inputSchema: { properties, required = [] }, annotations }) {
  const rows = Object.entries(properties)
    .filter(([key]) => key !== "session_token")
    .map(([key, value]) => [
      code(key) + (required.includes(key) ? ", required" : ""),
      typeOf(value),
      value.description ?? "",
    ]);
  const effect = annotations.readOnlyHint ? "Read-only" : annotations.destructiveHint ? "Destructive" : "Additive";
  const parts = [`### ${code(name)}`, `${description} *${effect}.*`];
  return [...parts, ...(rows.length > 0 ? [table(["Argument", "Type", "Note"], ...rows)] : [])].join("\n\n");
}

function toolReference() {
  const sections = new Set();
  return Object.values(PROFILE_BY_NAME)
    .filter(({ name }) => !name.includes(","))
    .flatMap((profile) => {
      const tools = listTools(profile).map((tool) => ({ name: tool.name, section: toolSection(tool) }));
      const repeated = tools.filter(({ section }) => sections.has(section));
      const own = tools.filter((tool) => !repeated.includes(tool)).map(({ section }) => section);
      for (const section of own) sections.add(section);
      const also = repeated.length > 0 ? [`As above: ${repeated.map(({ name }) => code(name)).join(", ")}.`] : [];
      return [`## Profile ${code(profile.name)}`, ...also, ...own];
    });
}

function settingRows({ properties }, prefix = "") {
  return Object.entries(properties).flatMap(([key, value]) => {
    if (value.properties) return settingRows(value, `${prefix}${key}.`);
    const fallback = value.default === undefined ? "" : code(JSON.stringify(value.default));
    return value.description ? [[code(prefix + key), typeOf(value), fallback, value.description]] : [];
  });
}

/** A page keeps what is written above its marker. */
function below(path, parts) {
  const marker = "<!-- `npm run docs` writes everything below this line. -->";
  return `${[readFileSync(path, "utf8").split(marker)[0] + marker, ...parts].join("\n\n")}\n`;
}

const pages = {
  "docs/tools.md": below("docs/tools.md", toolReference()),
  "docs/settings.md": below("docs/settings.md", [table(["Key", "Type", "Default", "Meaning"], ...settingRows(schema))]),
  "docs/config.schema.json": `${JSON.stringify(schema, null, 2)}\n`,
};
for (const [path, text] of Object.entries(pages)) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text)
    throw new Error(`${path} is out of date: npm run docs`);
}
