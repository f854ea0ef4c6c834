import type { Command } from "commander";
import { encode } from "uqr";
import * as z from "zod";
import { asTrestleError } from "../base/errors.js";
import { ago, count, lines } from "../base/wording.js";
import { beginPairing, confirmPairing, type PairedPhone, pairedPhones, unpairPhones } from "../owner/phones.js";
import type { Services } from "../tools/services.js";
import { report, withServices } from "./open.js";
import { Questions } from "./questions.js";

export function list(command: Command): Promise<void> {
  return withServices(command, (services) => {
    const phones = pairedPhones(services);
    const rows = phones.map(({ id, name, url, usedAt, problem }) =>
      lines(`${id}  ${name} at ${url}; used ${ago(usedAt)}`, problem && `  It cannot answer. ${problem}`),
    );
    report(command, phones.map(asJson), lines(...rows) || "No phone is paired. To pair one: trestle phone pair");
  });
}

export function pair(command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const { url, expiresAt, warning } = beginPairing(services, "cli");
    const questions = new Questions(command.opts().json);
    const text = lines(
      qrCode(url),
      `Scan this with your phone within five minutes, or open ${url} on it.`,
      warning,
      !questions.interactive && "The phone then shows a code. Enter it with: trestle phone confirm CODE",
    );
    report(command, { url, expires_at: new Date(expiresAt).toISOString(), warning }, text);
    while (questions.interactive) {
      const code = await questions.text("CODE", undefined, "The code that your phone shows", z.string());
      try {
        return confirmWith(services, code, command);
      } catch (error) {
        const { code: kind, ownerMessage } = asTrestleError(error);
        if (kind !== "invalid_arguments" && kind !== "out_of_order") throw error;
        console.error(ownerMessage);
      }
    }
  });
}

export function confirm(command: Command, code = ""): Promise<void> {
  return withServices(command, (services) => confirmWith(services, code, command));
}

export function unpair(command: Command, id?: string): Promise<void> {
  return withServices(command, (services) => {
    const unpaired = unpairPhones(services, id, "cli");
    report(command, { unpaired }, `Unpaired ${count(unpaired.length, "phone")}.`);
  });
}

function confirmWith(services: Services, code: string, command: Command): void {
  const phone = confirmPairing(services, code, "cli");
  report(command, asJson(phone), `Paired as ${phone.id}. To answer on it, open ${phone.url}`);
}

function asJson({ pairedAt, usedAt, ...rest }: PairedPhone) {
  return { ...rest, paired_at: new Date(pairedAt).toISOString(), used_at: new Date(usedAt).toISOString() };
}

/** Two rows to a line. It sets both colours, because some cameras cannot read a code that a theme has inverted. */
function qrCode(text: string): string {
  const { data } = encode(text, { border: 2 });
  const cell = (x: number, y: number) => " ▄▀█"[(data[y]?.[x] ? 2 : 0) + (data[y + 1]?.[x] ? 1 : 0)];
  const rows = data.flatMap((row, y) => (y % 2 === 0 ? [row.map((_, x) => cell(x, y)).join("")] : []));
  return rows.map((row) => (process.stdout.isTTY ? `\x1b[38;5;16;48;5;231m${row}\x1b[0m` : row)).join("\n");
}
