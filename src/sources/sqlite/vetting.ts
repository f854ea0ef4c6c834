// A read-only connection keeps the database whole, but libsql also builds in functions and tables that reach past it:
// readfile(), writefile(), fsdir, sqlite_dbpage and sha3_query(). Its authorizer cannot be used, as it denies every
// function. So the compiled program is checked against what is known to be harmless.

import { TrestleError } from "../../base/errors.js";
import { type Database, quoteName } from "./database.js";
import { notReading, PROPERTIES, REPORTS, tokensOf } from "./statement.js";

/** Beside SQLite's core functions. */
const HARMLESS_FUNCTIONS = `match bm25 highlight snippet offsets matchinfo regexp regexpi sha3 uuid uuid_str uuid_blob
  median mode stdev variance lower_quartile upper_quartile pi ceil ceiling floor sign sqrt square power exp ln log log10
  sin cos tan cot asin acos atan atan2 sinh cosh tanh asinh acosh atanh degrees radians reverse`.split(/\s+/);
const HARMLESS_MODULES = /\busing\s+\W?(?:fts[345](?:vocab|aux)?|rtree(?:_i32)?|geopoly)\b/i;

type Instruction = [address: bigint, opcode: string, p1: bigint, p2: bigint, p3: bigint, p4: string | null];

/** EXPLAIN lists a blob literal as text, at which libsql panics. */
export function withoutBlobLiterals(sql: string): string {
  return tokensOf(sql)
    .map((token) => (/^x'/i.test(token) ? ` unhex(${token.slice(1)})` : token))
    .join("");
}

/** Throws unless `sql` only reads the database. Returns the number of its parameters. */
export function vet(database: Database, sql: string): number {
  const program = compile(database, sql);
  if (program.some(([, opcode, , writes]) => opcode === "Transaction" && writes)) throw notReading();

  const core = database.rows("SELECT name FROM pragma_function_list WHERE builtin AND name <> 'load_extension'");
  const allowed = new Set([...core.flat(), ...HARMLESS_FUNCTIONS]);
  for (const call of operands(program, /^(?:Function|PureFunc|Agg)/)) {
    const name = call.replace(/\(-?\d+\)$/, "").toLowerCase();
    if (!allowed.has(name)) throw unavailable(`The function ${name}()`);
  }

  const opened = operands(program, /^VOpen$/);
  const harmless = opened.length > 0 ? harmlessTables(database) : [];
  if (opened.some((table) => !harmless.includes(table))) throw unavailable("A virtual table that the query reads");
  return program.reduce(
    (most, [, opcode, number]) => (opcode === "Variable" ? Math.max(most, Number(number)) : most),
    0,
  );
}

function compile(database: Database, sql: string): Instruction[] {
  return database.rows<Instruction>(`EXPLAIN ${sql}`);
}

function operands(program: Instruction[], opcodes: RegExp): string[] {
  return program.filter(([, opcode]) => opcodes.test(opcode)).map((instruction) => instruction[5] ?? "");
}

/** A program knows a virtual table only by its address in memory, so each harmless one is compiled to learn that. */
function harmlessTables(database: Database): string[] {
  const own = database.rows<[string]>("SELECT name FROM pragma_database_list").flatMap(([schema]) =>
    database
      .rows<[string, string]>(
        `SELECT name, sql FROM ${quoteName(schema)}.sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL%'`,
      )
      .filter(([, sql]) => HARMLESS_MODULES.test(sql))
      .map(([name]) => `${quoteName(schema)}.${quoteName(name)}`),
  );
  const pragmas = [...REPORTS, ...PROPERTIES].map((name) => `pragma_${name}`);
  return ["json_each", "json_tree", "generate_series(1)", "dbstat", ...pragmas, ...own].flatMap((table) => {
    try {
      // A view of such a name could stand for any table.
      const isShadowed = database.rows("SELECT 1 FROM pragma_table_list(?)", [table.replace("(1)", "")]).length > 0;
      return isShadowed ? [] : operands(compile(database, `SELECT * FROM ${table}`), /^VOpen$/);
    } catch {
      return [];
    }
  });
}

function unavailable(what: string): TrestleError {
  return new TrestleError("refused", `${what} is not available: a query reads only its database.`, "Do without it.");
}
