// The commands that the owner has allowed in a project for good: one exact command, or all that start with some words.

import { TrestleError } from "../base/errors.js";
import { fingerprint, newId } from "../base/ids.js";
import type { Store } from "../base/store.js";
import { clip, commandLine } from "../base/wording.js";

const LONGEST_PREFIX = 12;

/** What a prefix rule is made from, and matched against. */
export interface RuleCommand {
  /** The program and its arguments. */
  words: string[];
  /** Each `NAME=value` that it is given. Leaving one out can widen it too, so a rule needs exactly these. */
  variables: string[];
  /** One entry for each thing that it may do beyond an ordinary command. A rule covers a command with no others. */
  grants: string[];
  /** The same for the owner, such as ", with network to package registries". */
  grantsText: string;
}

export interface Rule {
  id: string;
  project: string;
  action: string;
}

export interface FullRule extends Rule {
  isPrefix: boolean;
  /** An earlier release did not store it. */
  command?: RuleCommand;
}

type Row = Rule & { prefix: string | null; exact: string | null };
const COLUMNS = "id, project, action, prefix, exact";

/** The prefixes that the owner can choose from, shortest first. */
export function prefixesOf({ words }: RuleCommand): string[] {
  // Whatever follows `env` can set any variable.
  if (/(^|\/)env$/.test(words[0] ?? "")) return [];
  return words.slice(0, LONGEST_PREFIX).map((_, index) => commandLine(words.slice(0, index + 1)));
}

export class Rules {
  constructor(private readonly store: Store) {}

  /** `exact` is the `rememberAs` of the command's request. */
  allow(project: string, exact: string, command: RuleCommand): boolean {
    const sql = "SELECT prefix FROM remembered WHERE project = ? AND (command = ? OR prefix IS NOT NULL)";
    const rules = this.store.all<{ prefix: string | null }>(sql, project, exact);
    return rules.some(({ prefix }) => !prefix || covers(JSON.parse(prefix), command));
  }

  addExact(project: string, key: string, action: string, command?: RuleCommand): void {
    const exact = command ? JSON.stringify(command) : null;
    this.store.insert("remembered", { id: newId("cmd"), project, command: key, action, exact });
  }

  /** `typed` is the start of the command as the owner wrote it, with or without a closing `*`. */
  addPrefix(project: string, command: RuleCommand, typed: string): { key: string; action: string } {
    const { variables, grantsText } = command;
    const environment = variables.length > 0 ? `${commandLine(["env", ...variables])} ` : "";
    const wanted = typed
      .trim()
      .replace(/\s+\*$/, "")
      .replace(/\s+/g, " ");
    const choices = prefixesOf(command);
    const length = 1 + choices.findIndex((choice) => [choice, environment + choice].includes(wanted));
    if (length === 0) {
      const cause = `${JSON.stringify(clip(typed, 100))} is not a prefix of this command that can be allowed.`;
      const example = choices[1] ?? choices[0];
      const next = example ? `Give its first words, such as: ${clip(example, 100)}` : "Approve it without a prefix.";
      throw new TrestleError("invalid_arguments", cause, next);
    }
    const rule = { ...command, words: command.words.slice(0, length) };
    const [key, action] = [fingerprint(rule), `Run ${environment}${choices[length - 1]} *${grantsText}`];
    this.store.insert("remembered", { id: newId("cmd"), project, command: key, action, prefix: JSON.stringify(rule) });
    return { key, action };
  }

  list(): Rule[] {
    return this.store.all("SELECT id, project, action FROM remembered ORDER BY project, rowid");
  }

  remove(id: string): FullRule | undefined {
    // Making a rule leaves its approval unused. Withdraw it, or the same call could run once more without asking.
    const same = "(project, rememberAs) = (SELECT project, command FROM remembered WHERE id = ?)";
    this.store.run(`UPDATE approvals SET state = 'withdrawn' WHERE state = 'approved' AND ${same}`, id);
    const row = this.store.get<Row>(`DELETE FROM remembered WHERE id = ? RETURNING ${COLUMNS}`, id);
    return row && fromRow(row);
  }

  /** The project's rules that allow all that a removed one did, and those that allow a part of it. */
  overlapping({ project, command, isPrefix }: FullRule): { all: Rule[]; part: Rule[] } {
    const others = this.store.all<Row>(`SELECT ${COLUMNS} FROM remembered WHERE project = ?`, project).map(fromRow);
    if (!command) return { all: [], part: [] };
    return {
      all: others.filter((other) => other.isPrefix && other.command && covers(other.command, command)),
      part: others.filter((other) => isPrefix && other.command && covers(command, { ...other.command, grants: [] })),
    };
  }
}

function covers(prefix: RuleCommand, { words, variables, grants }: RuleCommand): boolean {
  return (
    prefix.words.every((word, index) => words[index] === word) &&
    fingerprint(prefix.variables) === fingerprint(variables) &&
    grants.every((grant) => prefix.grants.includes(grant))
  );
}

function fromRow({ prefix, exact, ...rule }: Row): FullRule {
  return { ...rule, isPrefix: prefix !== null, command: JSON.parse(prefix ?? exact ?? "null") ?? undefined };
}
