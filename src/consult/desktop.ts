import { once } from "node:events";
import { TrestleError } from "../base/errors.js";
import { platform } from "../base/platform/index.js";
import { windows } from "../base/platform/windows.js";
import { capture, findProgram, launch } from "../base/programs.js";
import type { Roots } from "../policy/roots.js";

const TIMEOUT_MS = 10_000;
const CHATGPT = "https://chatgpt.com/";

// With ".exe" the Windows programs are found from WSL too.
const COPIERS = [["pbcopy"], ["wl-copy"], ["xclip", "-selection", "clipboard"], ["xsel", "-ib"], ["clip.exe"]];
const PASTERS = [
  ["pbpaste"],
  ["wl-paste", "--no-newline"],
  ["xclip", "-selection", "clipboard", "-o"],
  ["xsel", "-ob"],
  ["powershell.exe", "-NoProfile", "-Command", "[Console]::OutputEncoding=[Text.Encoding]::UTF8; Get-Clipboard -Raw"],
];
const OPENERS = [platform.opener, windows.opener];

/** The owner's clipboard and browser, through the platform's own programs. */
export class Desktop {
  private readonly env: NodeJS.ProcessEnv;

  constructor(
    private readonly roots: Roots,
    env: NodeJS.ProcessEnv,
  ) {
    this.env = { ...env, ...platform.clipboardVariables };
  }

  /** False if there is no clipboard, as over SSH. */
  async copy(text: string): Promise<boolean> {
    for (const { file, args } of this.installed(COPIERS)) {
      // xclip and wl-copy leave a child that serves the clipboard, and that would hold a pipe of ours open.
      const child = launch(file, args, { env: this.env, stdio: ["pipe", "ignore", "ignore"], timeout: TIMEOUT_MS });
      child.stdin?.on("error", () => {}).end(file.endsWith(".exe") ? Buffer.from(`\uFEFF${text}`, "utf16le") : text);
      const [exitCode] = await once(child, "exit").catch(() => []);
      if (exitCode === 0) return true;
    }
    return false;
  }

  /** Stops reading soon after `maxBytes`. */
  async paste(maxBytes: number): Promise<Buffer> {
    for (const { file, args } of this.installed(PASTERS)) {
      const read = await capture(file, args, { env: this.env, timeout: TIMEOUT_MS, maxBytes });
      if (read.exitCode === 0 || read.overflowed) return read.stdout;
    }
    const next = "Give the answer as a file or on standard input. On Linux, wl-clipboard or xclip adds a clipboard.";
    throw new TrestleError("no_display", "The clipboard cannot be read.", next);
  }

  /** Opens ChatGPT's front page. The address contains nothing of the prompt. */
  openChat(): void {
    this.open(CHATGPT);
  }

  /** False if there is no program to open it with. */
  open(url: string): boolean {
    const [opener] = this.installed(OPENERS);
    if (!opener) return false;
    launch(opener.file, [...opener.args, url], { env: this.env, stdio: "ignore", detached: true, windowsHide: false })
      .on("error", () => {})
      .unref();
    return true;
  }

  private installed(commands: (readonly string[])[]): { file: string; args: string[] }[] {
    const folders = this.roots.trustedFolders(this.env.PATH ?? this.env.Path);
    return commands.flatMap(([name = "", ...args]) => {
      const file = findProgram(name, folders);
      return file ? { file, args } : [];
    });
  }
}
