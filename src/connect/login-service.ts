import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, posix, win32 } from "node:path";
import { TrestleError } from "../base/errors.js";
import { capture } from "../base/programs.js";
import { commandLine, firstLine, lines } from "../base/wording.js";

const LABEL = "trestle";

/** What a login service has to know. It gets no variable but those in `env`. */
export interface Host {
  platform: NodeJS.Platform;
  userHome: string;
  uid: number;
  /** `XDG_CONFIG_HOME`, or on Windows `APPDATA`. */
  configFolder?: string;
  /** Node, Trestle's script, and any global flags. */
  argv: string[];
  env: Record<string, string>;
}

export interface LoginService {
  path: string;
  text: string;
  /** Its manager starts Trestle now, and again if it fails. */
  managed: boolean;
  enable: string[][];
  disable: string[][];
}

export function loginService(host: Host): LoginService {
  if (host.platform === "win32") return windowsLogon(host);
  return host.platform === "darwin" ? launchAgent(host) : systemdUnit(host);
}

function systemdUnit({ userHome, configFolder, argv, env }: Host): LoginService {
  // systemd reads C escapes in quotes, expands % everywhere, and $ in a command.
  const quoted = (text: string) => JSON.stringify(text).replaceAll("%", "%%");
  const systemctl = (...args: string[]) => ["systemctl", "--user", ...args];
  return {
    path: posix.join(configFolder ?? posix.join(userHome, ".config"), "systemd/user", `${LABEL}.service`),
    text: lines(
      "[Unit]",
      "Description=Trestle",
      "StartLimitIntervalSec=0",
      "[Service]",
      `ExecStart=${[...argv, "start", "--managed"].map((word, index) => (index === 0 ? quoted(word) : quoted(word).split("$").join("$$"))).join(" ")}`,
      ...Object.entries(env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
      "Restart=on-failure",
      "RestartSec=3",
      "KillMode=mixed",
      "[Install]",
      "WantedBy=default.target\n",
    ),
    managed: true,
    enable: [systemctl("daemon-reload"), systemctl("enable", "--now", LABEL)],
    disable: [systemctl("disable", "--now", LABEL)],
  };
}

function launchAgent({ userHome, uid, argv, env }: Host): LoginService {
  const escaped = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  const string = (text: string) => `<string>${escaped(text)}</string>`;
  const path = posix.join(userHome, "Library/LaunchAgents", `${LABEL}.plist`);
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${string(value)}`);
  return {
    path,
    text: lines(
      '<?xml version="1.0" encoding="UTF-8"?>',
      '<plist version="1.0"><dict>',
      `<key>Label</key>${string(LABEL)}`,
      `<key>ProgramArguments</key><array>${[...argv, "start", "--managed"].map(string).join("")}</array>`,
      `<key>EnvironmentVariables</key><dict>${variables.join("")}</dict>`,
      "<key>RunAtLoad</key><true/>",
      "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
      "</dict></plist>\n",
    ),
    managed: true,
    enable: [["launchctl", "bootstrap", `gui/${uid}`, path]],
    disable: [["launchctl", "bootout", `gui/${uid}/${LABEL}`]],
  };
}

/** The Startup folder needs no administrator, as a scheduled task at logon would. */
function windowsLogon(host: Host): LoginService {
  const appData = host.configFolder ?? win32.join(host.userHome, "AppData/Roaming");
  const path = win32.join(appData, "Microsoft/Windows/Start Menu/Programs/Startup/Trestle.cmd");
  return { path, text: batchFile(host, ["start --detach"]), managed: false, enable: [], disable: [] };
}

/** A file in the Start menu that starts Trestle on a double click and says how it is. */
export function windowsLauncher(host: Host): Pick<LoginService, "path" | "text"> {
  const path = win32.join(win32.dirname(windowsLogon(host).path), "..", "Trestle.cmd");
  return { path, text: `${batchFile(host, ["start --detach", "status"])}pause\r\n` };
}

function batchFile({ argv, env }: Host, commands: string[]): string {
  const quoted = (text: string) => `"${text.replaceAll("%", "%%")}"`;
  const rows = [
    "@echo off",
    // Without this, cmd reads the file in the system's old code page, and garbles a name with an accent.
    "chcp 65001 >nul",
    ...Object.entries(env).map(([name, value]) => `set ${quoted(`${name}=${value}`)}`),
    ...commands.map((command) => `${argv.map(quoted).join(" ")} ${command}`),
  ];
  return `${rows.join("\r\n")}\r\n`;
}

export function writeOwnFile({ path, text }: Pick<LoginService, "path" | "text">): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

export async function installService(service: LoginService): Promise<void> {
  await removeService(service);
  writeOwnFile(service);
  for (const [program = "", ...args] of service.enable) {
    const { exitCode, stderr } = await capture(program, args).catch((error) => ({
      exitCode: 1,
      stderr: String(error),
    }));
    if (exitCode === 0) continue;
    rmSync(service.path);
    const cause = `${commandLine([program, ...args])} failed: ${firstLine(stderr, 300)}`;
    throw new TrestleError("system_error", cause, "Without a login service, use: trestle start --detach");
  }
}

/** Whether there was one. A service that was not loaded cannot be disabled, which is not an error. */
export async function removeService({ path, disable }: LoginService): Promise<boolean> {
  if (!existsSync(path)) return false;
  for (const [program = "", ...args] of disable) await capture(program, args).catch(() => {});
  rmSync(path);
  return true;
}
