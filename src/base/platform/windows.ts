import { spawnSync } from "node:child_process";
import { win32 } from "node:path";
import { TrestleError } from "../errors.js";
import type { Platform, ServiceHost } from "./platform.js";

/** PATHEXT also lists scripts, such as `.js`, that only a file association can open. */
const STARTABLE = /\.(?:com|exe|bat|cmd)$/i;
const DEVICE = /^(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$)/i;

export const windows: Platform = {
  programEnding: ".exe",
  longestCommandLine: 32_767,
  // A file without an ending, like the `npm` beside `npm.cmd`, is a script for another system.
  programFiles(name) {
    if (STARTABLE.test(name)) return [name];
    const listed = (process.env.PATHEXT ?? "").toLowerCase().split(";");
    const endings = new Set([...listed.filter((ending) => STARTABLE.test(ending)), ".com", ".exe", ".bat", ".cmd"]);
    return [...endings].map((ending) => name + ending);
  },

  // Node refuses to start a batch file. cmd.exe reads the line again for each batch file that passes it on, so no escape
  // would last. Quotes do, for all that is not refused here.
  invocation(file, args) {
    if (!/\.(?:cmd|bat)$/i.test(file)) return { file, args };
    const unquotable = [file, ...args].find((word) => /["%!\r\n]/.test(word));
    if (unquotable !== undefined) {
      throw new TrestleError(
        "invalid_arguments",
        `${file} is a batch file, which would read ${JSON.stringify(unquotable)} as shell text.`,
        `Leave out ", %, ! and line breaks, or run the tool's script with its interpreter.`,
      );
    }
    // The program behind the batch file would take a backslash before the closing quote for an escape.
    const quoted = (word: string) => `"${word.replace(/\\+$/, "$&$&")}"`;
    // A batch file that compares its first argument, as in `if "%1"=="test"`, would find the quotes.
    const words = args.map((word) => (/^[\w./:@+-]+$/.test(word) ? word : quoted(word)));
    const line = [quoted(file), ...words].join(" ");
    return { file: systemProgram("cmd"), args: ["/d", "/s", "/c", `"${line}"`], verbatim: true };
  },

  endTree: (pid) => void spawnSync(systemProgram("taskkill"), ["/pid", `${pid}`, "/t", "/f"], { windowsHide: true }),
  hasProcessGroups: false,

  variableName: (name) => name.toUpperCase(),
  usualVariables: [
    ...["SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "OS", "POWERSHELL", "PWSH"],
    ...["USERNAME", "USERDOMAIN", "USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA"],
    ...["PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "PROGRAMDATA", "ALLUSERSPROFILE", "PSMODULEPATH"],
    ...["COMMONPROGRAMFILES", "COMMONPROGRAMFILES(X86)", "COMMONPROGRAMW6432"],
    ...["PROCESSOR_ARCHITECTURE", "NUMBER_OF_PROCESSORS"],
  ],

  // A virus scanner or the search index opens each new file for a moment.
  heldFileCodes: ["EPERM", "EACCES", "EBUSY"],
  // Windows reads `.env.` and `.env::$DATA` as `.env`.
  misreadsPath: (path) =>
    path
      .replace(/^[a-z]:(?=[\\/])/i, "")
      .split(/[\\/]/)
      .some((name) => !/^\.{1,2}$/.test(name) && (/[. ]$|[:*?"<>|]/.test(name) || DEVICE.test(name))),
  applicationData: /^appdata(?:$|\/(?!local\/temp\/))/,
  cacheFolder: "AppData/Local",
  sharedFolder: process.env.PUBLIC ?? "C:\\Users\\Public",
  sandbox: "windows",
  opener: ["rundll32.exe", "url.dll,FileProtocolHandler"],
  clipboardVariables: {},

  lockProbe: (env) => ({
    file: systemProgram("tasklist"),
    args: ["/FI", `SESSIONNAME eq ${env.SESSIONNAME ?? "Console"}`],
    locked: /^LogonUI\.exe/im,
  }),

  // The Startup folder needs no administrator, as a scheduled task at logon would.
  loginService: (host) => ({
    path: inStartMenu(host, "Startup/Trestle.cmd"),
    text: batchFile(host, ["start --detach"]),
    managed: false,
    enable: [],
    disable: [],
  }),
  shortcut: (host) => ({
    path: inStartMenu(host, "Trestle.cmd"),
    text: `${batchFile(host, ["start --detach", "status"])}pause\r\n`,
  }),
};

/** Windows would look for a bare name in the current folder first. */
function systemProgram(name: string): string {
  return win32.join(process.env.SystemRoot ?? "C:\\Windows", "System32", `${name}.exe`);
}

function inStartMenu({ ownerEnv, userHome }: ServiceHost, name: string): string {
  const appData = ownerEnv.APPDATA || win32.join(userHome, "AppData/Roaming");
  return win32.join(appData, "Microsoft/Windows/Start Menu/Programs", name);
}

function batchFile({ argv, env }: ServiceHost, commands: string[]): string {
  const quoted = (text: string) => `"${text.replaceAll("%", "%%")}"`;
  // It gets the owner's PATH of that day from Windows.
  const variables = Object.entries(env).filter(([name]) => name !== "PATH");
  const rows = [
    "@echo off",
    // Without this, cmd reads the file in the system's old code page, and garbles a name with an accent.
    "chcp 65001 >nul",
    ...variables.map(([name, value]) => `set ${quoted(`${name}=${value}`)}`),
    ...commands.map((command) => `${argv.map(quoted).join(" ")} ${command}`),
  ];
  return `${rows.join("\r\n")}\r\n`;
}
