import { type Command, InvalidArgumentError } from "commander";
import { lines } from "../base/wording.js";
import { visible } from "../policy/display.js";
import { inCurrentFolder, JSON_FLAG, report } from "./open.js";

export function auditCommand(program: Command): void {
  program
    .command("audit")
    .description("show the latest calls and decisions, oldest first")
    .option("--limit <number>", "how many", wholeNumber, 50)
    .option(...JSON_FLAG)
    .action(({ limit }, command) =>
      inCurrentFolder(command, ({ audit }) => {
        const entries = audit.latest(limit).map(({ time, durationMs, ...rest }) => ({
          time: new Date(time).toISOString(),
          ...rest,
          duration_ms: durationMs,
        }));
        const rows = entries.map(({ time, door, tool, outcome, duration_ms, project }) =>
          visible(
            `${time} ${door.padEnd(11)} ${tool.padEnd(17)} ${outcome.padEnd(17)} ${`${duration_ms} ms`.padStart(9)}  ${project ?? ""}`,
          ).trimEnd(),
        );
        report(command, entries, lines(...rows) || "Nothing has been recorded yet.");
      }),
    );
}

function wholeNumber(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number above 0.");
}
