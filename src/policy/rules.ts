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

/** The prefixes that the owner can choose from, shortest first. */
export function prefixesOf({ words }: RuleCommand): string[] {
  // Whatever follows `env` can set any variable.
  if (/(^|\/)env$/.test(words[0] ?? "")) return [];
  return words.slice(0, LONGEST_PREFIX).map((_, index) => commandLine(words.slice(0, index + 1)));
}

export class Rules {
  constructor(private readonly store: Store) {}

  /** `exact` is the `rememberAs` of the command's request. */
  allow(project: string, exact: string, { words, variables, grants }: RuleCommand): boolean {
    const sql = "SELECT command, prefix FROM remembered WHERE project = ? AND (command = ? OR prefix IS NOT NULL)";
    return this.store.all<{ command: string; prefix: string | null }>(sql, project, exact).some(({ prefix }) => {
      if (!prefix) return true;
      const rule: RuleCommand = JSON.parse(prefix);
      return (
        rule.words.every((word, index) => words[index] === word) &&
        fingerprint(rule.variables) === fingerprint(variables) &&
        grants.every((grant) => rule.grants.includes(grant))
      );
    });
  }

  addExact(project: string, key: string, action: string): void {
    this.store.insert("remembered", { id: newId("cmd"), project, command: key, action });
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

  remove(id: string): Rule | undefined {
    // Making a rule leaves its approval unused. Mark it used, or the same call could run once more without asking.
    const same = "(project, rememberAs) = (SELECT project, command FROM remembered WHERE id = ?)";
    this.store.run(`UPDATE approvals SET state = 'used' WHERE state = 'approved' AND ${same}`, id);
    return this.store.get("DELETE FROM remembered WHERE id = ? RETURNING id, project, action", id);
  }
}
