import { win32 } from "node:path";

/** A program that knows whether the screen is locked, and what it prints if so. */
export interface LockProbe {
  file: string;
  args: string[];
  locked: RegExp;
}

/** The paths are fixed, since PATH may lead into a project. */
export function lockProbe(platform: NodeJS.Platform, env: NodeJS.ProcessEnv): LockProbe | undefined {
  if (platform === "darwin")
    return { file: "/usr/sbin/ioreg", args: ["-n", "Root", "-d1"], locked: /"CGSSessionScreenIsLocked" ?= ?Yes/ };
  if (platform === "win32") {
    const file = win32.join(env.SystemRoot ?? "C:\\Windows", "System32", "tasklist.exe");
    return { file, args: ["/FI", `SESSIONNAME eq ${env.SESSIONNAME ?? "Console"}`], locked: /^LogonUI\.exe/im };
  }
  // logind sets this variable, so without it there is no session to ask about.
  if (!env.XDG_RUNTIME_DIR) return undefined;
  const args = ["show-session", env.XDG_SESSION_ID ?? "auto", "--property=LockedHint"];
  return { file: "/usr/bin/loginctl", args, locked: /^LockedHint=yes$/m };
}
