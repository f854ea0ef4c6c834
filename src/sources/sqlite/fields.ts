// Turns the fields of a structured change into SQL. Names come from the schema, and values are bound.

import { TrestleError } from "../../base/errors.js";
import { listSome } from "../../base/wording.js";
import { MASK } from "../../policy/secret-shapes.js";
import { REDACTED } from "../redaction.js";
import type { Column } from "./columns.js";
import { quoteName, quoteText, toValue, type Value } from "./database.js";
import { named } from "./tables.js";

/** By column, or by a path into a column's JSON, such as `job_json.steps[0].enabled`. */
export type FieldValues = Record<string, unknown>;

export interface Clause {
  sql: string;
  values: Value[];
}

export function joined(clauses: Clause[], between: string): Clause {
  return { sql: clauses.map(({ sql }) => sql).join(between), values: clauses.flatMap(({ values }) => values) };
}

/** That each field has its value, or one of those in its list. */
export function conditions(columns: Column[], fields: FieldValues): (Clause & { field: string })[] {
  return Object.entries(fields).map(([field, wanted]) => {
    const { column, path } = locate(columns, field);
    if (column.hidden === "whole") {
      throw new TrestleError("refused", `${field} is redacted, so it cannot be compared.`, "Use another column.");
    }
    const { shown } = column;
    const value = path ? `iif(json_valid(${shown}), json_extract(${shown}, ${quoteText(path)}), NULL)` : shown;
    const values = (Array.isArray(wanted) ? wanted : [wanted]).map(toValue);
    const orNull = values.includes(null) ? ` OR ${value} IS NULL` : "";
    return { field, sql: `(${value} IN (${values.map(() => "?").join()})${orNull})`, values };
  });
}

/** The new value of each column that `fields` names. In a new row, a path starts from an empty object. */
export function assignments(columns: Column[], fields: FieldValues, isNewRow: boolean): Map<string, Clause> {
  const assigned = new Map<string, Clause>();
  const located = Object.entries(fields).map(([field, value]) => ({ field, value, ...locate(columns, field) }));
  for (const { field, value, column, path } of located.toSorted((a, b) => a.path.length - b.path.length)) {
    const mark = [MASK, REDACTED].find((each) => JSON.stringify(value).includes(each));
    if (mark) {
      const cause = `The new value of ${field} contains ${mark}, which would take the place of what it hides.`;
      throw new TrestleError("masked_text", cause, "Set only the fields that change.");
    }
    const name = quoteName(column.name);
    const plain = { sql: "?", values: [toValue(value)] };
    const { sql, values } = assigned.get(name) ?? { sql: isNewRow ? "'{}'" : `coalesce(${name}, '{}')`, values: [] };
    const set = `json_set(${sql}, ${quoteText(path)}, json(?))`;
    assigned.set(name, path ? { sql: set, values: [...values, JSON.stringify(value)] } : plain);
  }
  return assigned;
}

/** For each path among `fields`: that its column is JSON text or empty, and that the path leads somewhere. */
export function pathChecks(columns: Column[], fields: FieldValues) {
  return Object.keys(fields).flatMap((field) => {
    const { column, path } = locate(columns, field);
    const name = quoteName(column.name);
    const isJson = `${name} IS NULL OR (typeof(${name}) = 'text' AND json_valid(${name}))`;
    return path ? [{ field, isJson, isSet: `json_type(${name}, ${quoteText(path)}) NOT NULL` }] : [];
  });
}

function locate(columns: Column[], field: string): { column: Column; path: string } {
  const ends = [field.length, ...[...field.matchAll(/[.[]/g)].map(({ index }) => index).reverse()];
  for (const end of ends) {
    const column = named(columns, field.slice(0, end));
    if (column) return { column, path: end < field.length ? `$${field.slice(end)}` : "" };
  }
  const names = columns.map(({ name }) => name);
  throw new TrestleError("not_found", `The table has no column ${field}.`, `Use one of: ${listSome(names, 60)}.`);
}
