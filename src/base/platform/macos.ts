import { posix } from "node:path";
import { lines } from "../wording.js";
import { type Platform, unix } from "./platform.js";

export const macos: Platform = {
  ...unix,
  // iCloud Drive, Dropbox and the like keep the owner's own documents in ~/Library.
  applicationData: /^library(?:$|\/(?!cloudstorage\/|mobile documents\/com~apple~clouddocs(?:\/|$)))/,
  cacheFolder: "Library/Caches",
  sandbox: "seatbelt",
  opener: ["open"],
  // A host may start Trestle with no locale, and pbcopy then takes its input for Mac Roman.
  clipboardVariables: { LC_ALL: "en_US.UTF-8" },
  // OpenAI does not notarise its archives, and supports only Homebrew here.
  tunnelClientInstaller: "brew install openai/tools/tunnel-client",

  lockProbe: () => ({
    file: "/usr/sbin/ioreg",
    args: ["-n", "Root", "-d1"],
    locked: /"CGSSessionScreenIsLocked" ?= ?Yes/,
  }),

  loginService({ userHome, uid, argv, env }) {
    const escaped = (text: string) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
    const string = (text: string) => `<string>${escaped(text)}</string>`;
    const path = posix.join(userHome, "Library/LaunchAgents/trestle.plist");
    const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${string(value)}`);
    return {
      path,
      text: lines(
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<plist version="1.0"><dict>',
        `<key>Label</key>${string("trestle")}`,
        `<key>ProgramArguments</key><array>${[...argv, "start", "--managed"].map(string).join("")}</array>`,
        `<key>EnvironmentVariables</key><dict>${variables.join("")}</dict>`,
        "<key>RunAtLoad</key><true/>",
        "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
        "</dict></plist>\n",
      ),
      managed: true,
      enable: [["launchctl", "bootstrap", `gui/${uid}`, path]],
      disable: [["launchctl", "bootout", `gui/${uid}/trestle`]],
    };
  },
};
