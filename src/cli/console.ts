import { type Command, Option } from "commander";
import { lines } from "../base/wording.js";
import { signOutBrowsers } from "../owner/clients.js";
import { issueConsoleLink } from "../owner/console-access.js";
import { JSON_FLAG, report, withServices } from "./open.js";
import { serveConsole, startConsole } from "./standalone-console.js";

export function consoleCommand(program: Command): void {
  program
    .command("console")
    .description("open the owner's page in your browser, through a link that works once")
    .option("--no-open", "only print the link")
    .option("--sign-out", "sign every browser out instead")
    .option(...JSON_FLAG)
    .addOption(new Option("--serve").hideHelp())
    .action((flags, command) => (flags.serve ? serveConsole(command) : openConsole(flags, command)));
}

function openConsole(flags: { open: boolean; signOut?: boolean; json?: boolean }, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const { locks, approvals, consultations } = services;
    if (flags.signOut) {
      signOutBrowsers(services, "cli");
      return report(command, { signed_out: true }, "Every browser is signed out of the console.");
    }
    const origin = await locks.withLock(
      "console",
      async () => approvals.consoleOrigin ?? startConsole(services, command),
    );
    const { url, expiresAt } = issueConsoleLink(services, origin, "cli");
    const opened = flags.open && !flags.json && consultations.desktop.open(url);
    report(
      command,
      { url, expires_at: new Date(expiresAt).toISOString() },
      lines(
        `${opened ? "Opening the console. If no browser shows it, follow" : "Follow"} this link, which works once:`,
        url,
        `That browser can then return to ${origin} for 30 days, while it is served there.`,
      ),
    );
  });
}
