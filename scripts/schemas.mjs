// Writes the JSON Schemas of consultations to docs/schemas. With --check it fails if they are out of date instead.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { importSource } from "./import-source.mjs";

const { manifestSchema } = await importSource("src/consult/adapters.ts");
const { OBSERVATIONS } = await importSource("src/consult/observations.ts");
const { receiptSchema } = await importSource("src/consult/receipt-schema.ts");
const { verificationSchema } = await importSource("src/consult/verification.ts");

const schemas = {
  "adapter-manifest": manifestSchema,
  "preflight-observation": OBSERVATIONS.preflight,
  "outcome-observation": OBSERVATIONS.observe,
  "recovery-observation": OBSERVATIONS.recover,
  verification: verificationSchema,
  receipt: receiptSchema,
};
for (const [name, schema] of Object.entries(schemas)) {
  const path = `docs/schemas/${name}.schema.json`;
  const text = `${JSON.stringify(z.toJSONSchema(schema, { io: "input", target: "draft-7" }), null, 2)}\n`;
  // Compared as values, since the formatter lays the files out.
  if (existsSync(path) && isDeepStrictEqual(JSON.parse(readFileSync(path, "utf8")), JSON.parse(text))) continue;
  if (process.argv.includes("--check")) throw new Error(`${path} is out of date: node scripts/schemas.mjs`);
  writeFileSync(path, text);
}
