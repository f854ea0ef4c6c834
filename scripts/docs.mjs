// Writes the parts of the manual that follow from the source. With --check it fails if they are out of date instead.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { importSource } from "./import-source.mjs";

const { PROFILE_BY_NAME, listTools } = await importSource("src/server/profiles.ts");
const { settingsSchema } = await importSource("src/base/settings-schema.ts");
const { ERROR_CODES } = await importSource("src/base/errors.ts");
const { editOperation } = await importSource("src/tools/edit-operations.ts");
const { createProgram } = await importSource("src/cli/commands.ts");
const schema = z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7" });

const code = (text) => `\`${text}\``;
const tableRow = (cells) => `| ${cells.map((cell = "") => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (head, ...rows) => [head, head.map(() => "---"), ...rows].map(tableRow).join("\n");

function typeOf({ type, enum: values, items, properties }) {
  if (values) return values.map(code).join(", ");
  if (items) return `list of ${items.items ? "lists" : items.properties ? typeOf(items) : `${items.type ?? "value"}s`}`;
  return properties ? code(`{${Object.keys(properties).join(", ")}}`) : type;
}

/** A row for each argument, and for each field inside one whose values or note say more than its name. */
function argumentRows({ properties = {}, required = [] }, prefix = "") {
  return Object.entries(properties).flatMap(([key, value]) => {
    const name = code(prefix + key) + (required.includes(key) ? ", required" : "");
    const isListed = prefix ? value.enum || value.description : key !== "session_token";
    const inner = argumentRows(value.items ?? value, `${prefix}${key}${value.items ? "[]" : ""}.`);
    return [...(isListed ? [[name, typeOf(value), value.description]] : []), ...inner];
  });
}

function toolSection({ name, description, inputSchema, annotations }) {
  const rows = argumentRows(inputSchema);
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

function editOperations() {
  const rows = editOperation.options.map(({ shape: { op, path, hash, encoding, ...fields }, description }) => [
    [...op.values].map(code).join(", "),
    Object.keys(fields).map(code).join(", "),
    description,
  ]);
  return ["## Edit operations", table(["`op`", "Fields besides `path`", "Effect"], ...rows)];
}

function errorCodes() {
  const rows = Object.entries(ERROR_CODES).map(([name, meaning]) => [code(name), meaning]);
  return ["## Errors", table(["Code", "Meaning"], ...rows)];
}

function settingRows({ properties }, prefix = "") {
  return Object.entries(properties).flatMap(([key, value]) => {
    if (value.properties) return settingRows(value, `${prefix}${key}.`);
    const fallback = value.default === undefined ? "" : code(JSON.stringify(value.default));
    const row = [code(prefix + key), typeOf(value), fallback, value.description];
    return value.description ? [row, ...entryRows(value.items?.oneOf ?? [], `${prefix}${key}[].`)] : [];
  });
}

/** The keys of a list whose entries come in kinds. A key that only some kinds have names them. */
function entryRows(kinds, prefix) {
  const rows = kinds.flatMap((kind) =>
    settingRows(kind, prefix).map((row) => ({ row, kind: kind.properties.kind.const })),
  );
  const names = (some) => some.map(({ kind }) => code(kind)).join(", ");
  return [...new Set(rows.map(({ row }) => row[0]))].map((key) => {
    const having = rows.filter(({ row }) => row[0] === key);
    const [, type, fallback, meaning] = having[0].row;
    return [key, type, fallback, having.length < kinds.length ? `For ${names(having)}. ${meaning}` : meaning];
  });
}

function commandSections(parent, words = "trestle") {
  const help = parent.createHelp();
  return help
    .visibleCommands(parent)
    .filter((command) => command.name() !== "help")
    .flatMap((command) => {
      const name = `${words} ${command.name()}`;
      const described = command.registeredArguments.filter((each) => help.argumentDescription(each));
      const rows = [
        ...described.map((each) => [code(each.name()), help.argumentDescription(each)]),
        ...command.options
          .filter(({ hidden }) => !hidden)
          .map((each) => [code(each.flags), help.optionDescription(each)]),
      ];
      const does = command.description().replace(/^./, (first) => first.toUpperCase());
      return [
        `${parent.parent ? "###" : "##"} ${code(name)}`,
        `${does}: ${code(`${name} ${command.usage()}`.trim())}`,
        ...(rows.length > 0 ? [table(["Argument or flag", "Meaning"], ...rows)] : []),
        ...commandSections(command, name),
      ];
    });
}

/** A page keeps what is written above its marker. */
function below(path, parts) {
  const marker = "<!-- `npm run docs` writes everything below this line. -->";
  return `${[readFileSync(path, "utf8").split(marker)[0] + marker, ...parts].join("\n\n")}\n`;
}

const pages = {
  "docs/tools.md": below("docs/tools.md", [...toolReference(), ...editOperations(), ...errorCodes()]),
  "docs/cli.md": below("docs/cli.md", commandSections(createProgram())),
  "docs/settings.md": below("docs/settings.md", [table(["Key", "Type", "Default", "Meaning"], ...settingRows(schema))]),
  "docs/config.schema.json": `${JSON.stringify(schema, null, 2)}\n`,
};
for (const [path, text] of Object.entries(pages)) {
  if (!process.argv.includes("--check")) writeFileSync(path, text);
  else if (!existsSync(path) || readFileSync(path, "utf8") !== text)
    throw new Error(`${path} is out of date: npm run docs`);
}
