import { mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { lastingPath } from "../../src/base/installation.ts";
import { linux } from "../../src/base/platform/linux.ts";
import { macos } from "../../src/base/platform/macos.ts";
import { windows } from "../../src/base/platform/windows.ts";
import { newWorld } from "../support/fixtures.js";
import { ON_WINDOWS } from "../support/systems.js";
import { writeFiles } from "../support/world.js";

test("paths stay text in the service files of all three systems", () => {
  const host = {
    uid: 501,
    userHome: "/home/zoë",
    ownerEnv: {},
    argv: ["/opt/no de", '/a "b" 100% $x & <c>/cli.js'],
    env: { TRESTLE_HOME: "/5% $y" },
  };
  const unit = linux.loginService(host).text;
  expect(unit).toContain('ExecStart="/opt/no de" "/a \\"b\\" 100%% $$x & <c>/cli.js" "start"');
  expect(unit).toContain('Environment="TRESTLE_HOME=/5%% $y"');
  expect(macos.loginService(host).text).toContain('<string>/a "b" 100% $x &#38; &#60;c&#62;/cli.js</string>');

  const pc = { ...host, userHome: "C:\\Users\\Zoë", argv: ["C:\\Program Files\\node.exe", "D:\\R&D 100%\\cli.js"] };
  expect(windows.loginService(pc)).toMatchObject({
    path: "C:\\Users\\Zoë\\AppData\\Roaming\\Microsoft\\Windows\\Start Menu\\Programs\\Startup\\Trestle.cmd",
    text: expect.stringContaining('"C:\\Program Files\\node.exe" "D:\\R&D 100%%\\cli.js" start --detach\r\n'),
  });
  expect(windows.shortcut(pc).path).toMatch(/Start Menu\\Programs\\Trestle\.cmd$/);
});

test.each([
  ["Linux", linux, "LockedHint=yes\n", "LockedHint=no\n"],
  ["macOS", macos, '({"CGSSessionScreenIsLocked"=Yes})', '({"kCGSSessionOnConsoleKey"=Yes})'],
  ["Windows", windows, "explorer.exe 1 Console\r\nLogonUI.exe 2 Console", "explorer.exe 1 Console"],
])("a locked screen is told from an open one on %s", (_name, platform, locked, open) => {
  const probe = platform.lockProbe({ XDG_RUNTIME_DIR: "/run/user/1000" });
  expect([probe.locked.test(locked), probe.locked.test(open)]).toEqual([true, false]);
});

test.skipIf(ON_WINDOWS)("Node is recorded by the link that outlasts an upgrade", async () => {
  const { folder } = await newWorld();
  const installed = (version, link) => {
    writeFiles(folder, { [`${version}/bin/node`]: "" });
    if (link) mkdirSync(dirname(join(folder, link)), { recursive: true });
    if (link) symlinkSync(join(folder, version), join(folder, link));
    return lastingPath(join(folder, version, "bin/node")).slice(folder.length + 1);
  };
  expect(installed("Cellar/node@22/22.1.0_1", "opt/node@22")).toBe("opt/node@22/bin/node");
  expect(installed("scoop/apps/nodejs/22.1.0", "scoop/apps/nodejs/current")).toBe("scoop/apps/nodejs/current/bin/node");
  // The link leads to another version.
  expect(installed("Cellar/node@22/22.0.0")).toBe("Cellar/node@22/22.0.0/bin/node");
});
