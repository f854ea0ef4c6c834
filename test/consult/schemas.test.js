import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { expect, test } from "vitest";
import { manifestSchema } from "../../src/consult/adapters.ts";
import { OBSERVATIONS } from "../../src/consult/observations.ts";
import { receiptSchema } from "../../src/consult/receipt-schema.ts";
import { verificationSchema } from "../../src/consult/verification.ts";
import { example } from "./desk.js";

test("the published schemas follow from the source", () => {
  expect(spawnSync(process.execPath, ["scripts/schemas.mjs", "--check"], { encoding: "utf8" })).toMatchObject({
    status: 0,
    stderr: "",
  });
});

test.each([
  ["adapter-manifest", manifestSchema],
  ["preflight-observation", OBSERVATIONS.preflight],
  ["outcome-observation", OBSERVATIONS.observe],
  ["recovery-observation", OBSERVATIONS.recover],
  ["verification", verificationSchema],
  ["receipt", receiptSchema],
])("the example %s satisfies both its published schema and Trestle", (name, source) => {
  const schema = JSON.parse(readFileSync(`docs/schemas/${name}.schema.json`, "utf8"));
  const validate = new Ajv({ validateFormats: false }).compile(schema);
  expect(validate(example(name))).toBe(true);
  expect(source.safeParse(example(name)).error).toBeUndefined();
  expect(validate({ ...example(name), family: "unheard of" })).toBe(false);
});
