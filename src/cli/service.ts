import type { Command } from "commander";
import { platform } from "../base/platform/index.js";
import { removeLoginService, startAtLogin, thisHost } from "../owner/setup.js";
import { configFlag, report, withServices } from "./open.js";

export function service(action: "install" | "remove", _flags: unknown, command: Command): Promise<void> {
  return withServices(command, async (services) => {
    const { path } = platform.loginService(thisHost(services));
    if (action === "remove") {
      const text = (await removeLoginService(services)) ? `Removed ${path}.` : "No login service is installed.";
      return report(command, { installed: false, path }, text);
    }
    const { origin } = await startAtLogin(services, configFlag(services, command));
    report(
      command,
      { installed: true, path },
      `Trestle serves at ${origin}/mcp, and starts when you log in (${path}).`,
    );
  });
}
