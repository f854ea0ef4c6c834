import { posix } from "node:path";
import { lines } from "../wording.js";
import { type Platform, unix } from "./platform.js";

export const linux: Platform = {
  ...unix,
  hasProc: true,
  cacheFolder: ".cache",
  sandbox: "bubblewrap",
  usesX11: true,
  opener: ["xdg-open"],
  clipboardVariables: {},

  lockProbe(env) {
    // logind sets this variable, so without it there is no session to ask about.
    if (!env.XDG_RUNTIME_DIR) return undefined;
    const args = ["show-session", env.XDG_SESSION_ID ?? "auto", "--property=LockedHint"];
    return { file: "/usr/bin/loginctl", args, locked: /^LockedHint=yes$/m };
  },

  loginService({ userHome, ownerEnv, argv, env }) {
    // systemd reads C escapes in quotes, expands % everywhere, and $ in a command's arguments.
    const quoted = (text: string) => JSON.stringify(text).replaceAll("%", "%%");
    const [program, ...args] = [...argv, "start", "--managed"].map(quoted);
    const systemctl = (...words: string[]) => ["systemctl", "--user", ...words];
    return {
      path: posix.join(ownerEnv.XDG_CONFIG_HOME || posix.join(userHome, ".config"), "systemd/user/trestle.service"),
      text: lines(
        "[Unit]",
        "Description=Trestle",
        "StartLimitIntervalSec=0",
        "[Service]",
        `ExecStart=${program} ${args.join(" ").split("$").join("$$")}`,
        ...Object.entries(env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
        "Restart=on-failure",
        "RestartSec=3",
        "KillMode=mixed",
        "[Install]",
        "WantedBy=default.target\n",
      ),
      managed: true,
      enable: [systemctl("daemon-reload"), systemctl("enable", "--now", "trestle")],
      disable: [systemctl("disable", "--now", "trestle")],
    };
  },
};
