import * as prompts from "@clack/prompts";
import type * as z from "zod";
import { TrestleError } from "../base/errors.js";
import { isOwnersTerminal } from "./agent-shell.js";

export interface Choice<Value> {
  value: Value;
  label: string;
  hint?: string;
}

/** Asks the owner at a terminal. Without one, or with --yes, a question takes its default or names its flag. */
export class Questions {
  readonly interactive: boolean;

  constructor(yes = false) {
    this.interactive = !yes && isOwnersTerminal() && Boolean(process.stdout.isTTY);
  }

  /** `given` is the flag's value. Either way the answer has passed `schema`. */
  async text<T>(
    flag: string,
    given: string | undefined,
    message: string,
    schema: z.ZodType<T>,
    initial?: string,
  ): Promise<T> {
    const problem = (text = "") => schema.safeParse(text).error?.issues[0]?.message;
    const text =
      given ??
      (this.interactive
        ? answered(await prompts.text({ message, initialValue: initial, validate: problem }))
        : initial);
    if (text === undefined) throw missing(flag, message);
    if (!problem(text)) return schema.parse(text);
    throw new TrestleError(
      "invalid_arguments",
      `${flag} cannot be "${text}": ${problem(text)}.`,
      "Correct it and run this again.",
    );
  }

  async secret(flag: string, message: string): Promise<string> {
    if (!this.interactive) throw missing(flag, message);
    return answered(
      await prompts.password({ message, validate: (text) => (text?.trim() ? undefined : "It is empty") }),
    );
  }

  async confirm(given: boolean | undefined, message: string, initial: boolean, unasked = initial): Promise<boolean> {
    return given ?? (this.interactive ? answered(await prompts.confirm({ message, initialValue: initial })) : unasked);
  }

  async one<Value extends string>(
    given: Value | undefined,
    message: string,
    choices: Choice<Value>[],
    initial: Value,
  ): Promise<Value> {
    if (given || !this.interactive) return given ?? initial;
    const picked = answered(await prompts.select<string>({ message, options: choices, initialValue: initial }));
    return choices.find(({ value }) => value === picked)?.value ?? initial;
  }

  async several<Value extends string>(message: string, choices: Choice<Value>[], initial: Value[]): Promise<Value[]> {
    if (!this.interactive) return initial;
    const picked = answered(
      await prompts.multiselect<string>({ message, options: choices, initialValues: initial, required: false }),
    );
    return choices.map(({ value }) => value).filter((value) => picked.includes(value));
  }
}

function answered<T>(answer: T | typeof prompts.CANCEL_SYMBOL): T {
  if (!prompts.isCancel(answer)) return answer;
  throw new TrestleError("refused", "You stopped it.", "Run it again to go on.");
}

function missing(flag: string, message: string): TrestleError {
  return new TrestleError(
    "invalid_arguments",
    `This has no answer: ${message}`,
    `Give ${flag}, or run this at a terminal.`,
  );
}
