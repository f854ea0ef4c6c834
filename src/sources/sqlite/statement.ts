// Reads just enough of a statement's text to route it. What it may do is decided from its compiled form, in vetting.ts.

import { TrestleError } from "../../base/errors.js";

const TOKEN =
  /\s+|--.*|\/\*[\s\S]*?(?:\*\/|$)|x'[\da-f]*'|(?:'[^']*')+|(?:"[^"]*")+|(?:`[^`]*`)+|\[[^\]]*\]|[:@$?]?[\w$\u0080-\uffff]+|[\s\S]/gi;

/** PRAGMAs whose argument names what to report on. */
export const REPORTS = `table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list
  foreign_key_check integrity_check quick_check`.split(/\s+/);
/** PRAGMAs that read only when they are given no argument. */
export const PROPERTIES = `application_id auto_vacuum collation_list compile_options data_version database_list encoding
  foreign_keys freelist_count function_list journal_mode module_list page_count page_size schema_version synchronous
  user_version`.split(/\s+/);

export interface Statement {
  kind: "select" | "plan" | "pragma";
  /** Without comments, a closing semicolon or EXPLAIN QUERY PLAN. */
  sql: string;
  /** The names of its named parameters, without their signs. */
  names: string[];
}

/** Joined, they are the text again. */
export function tokensOf(sql: string): string[] {
  return sql.match(TOKEN) ?? [];
}

export function parseStatement(text: string): Statement {
  const tokens = tokensOf(text).map((token) => (/^(?:--|\/\*|\uFEFF)/.test(token) ? " " : token));
  const end = tokens.includes(";") ? tokens.indexOf(";") : tokens.length;
  if (tokens.slice(end).some((token) => token.trim() && token !== ";")) {
    throw new TrestleError("invalid_arguments", "The query has several statements; none ran.", "Send one at a time.");
  }
  const whole = tokens.slice(0, end).join("").trim();
  const sql = whole.replace(/^explain\s+query\s+plan\b\s*/i, "");
  const names = tokens.filter((token) => /^[:@$]./.test(token)).map((token) => token.slice(1));
  if (/^(?:select|with|values)\b/i.test(sql)) return { kind: sql === whole ? "select" : "plan", sql, names };
  if (!/^pragma\b/i.test(sql)) throw notReading();

  // SQLite carries out many a PRAGMA while it compiles it, so this one kind has to be judged by its text.
  const [, name = "", argument] = /^pragma\s+(?:main\s*\.\s*)?(\w+)\s*([(=].*)?$/is.exec(sql) ?? [];
  if ([...REPORTS, ...(argument ? [] : PROPERTIES)].includes(name.toLowerCase())) return { kind: "pragma", sql, names };
  const next = `Use one of ${REPORTS.join(", ")}; or, with no value, ${PROPERTIES.join(", ")}.`;
  throw new TrestleError("refused", "Queries are read-only, and that is not a reading PRAGMA.", next);
}

export function notReading(): TrestleError {
  return new TrestleError(
    "refused",
    "Queries are read-only: one SELECT or WITH, or a reading PRAGMA.",
    "Send one of those. Rows are changed with data_change, where the owner allows it.",
  );
}
