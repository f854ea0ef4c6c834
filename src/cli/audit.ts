import type { Command } from "commander";
import { visible } from "../base/visible.js";
import { lines } from "../base/wording.js";
import { inCurrentFolder, JSON_FLAG, report, wholeNumber } from "./open.js";

export function auditCommand(program: Command): void {
  program
    .command("audit")
    .description("show the latest calls and decisions, oldest first")
    .option("--limit <number>", "how many", wholeNumber, 50)
    .option(...JSON_FLAG)
    .action(({ limit }, command) =>
      inCurrentFolder(command, ({ audit }) => {
        const entries = audit.latest(limit).map(({ time, kind, channel, durationMs, ...rest }) => ({
          time: new Date(time).toISOString(),
          kind,
          door: channel,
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
