// Saves the manual's picture of the console. Given a folder, it also saves each view there: light and dark, wide and narrow.
import { copyFileSync } from "node:fs";
import { join } from "node:path";

import { openConsole } from "../test/console/owner.js";
import { playScene } from "../test/console/scene.js";
import { launchBrowser } from "../test/support/browser.js";
import { createWorld } from "../test/support/world.js";

const LOOKS = [
  ["light", 1200],
  ["dark", 1200],
  ["light", 390],
  ["dark", 390],
];

const [folder] = process.argv.slice(2);
const [world, browser] = await Promise.all([
  createWorld({ settings: { approvals: { mode: "normal" } } }),
  launchBrowser(),
]);
try {
  // The projects then lie under ~/code, as they would for a user.
  copyFileSync(join(world.env.HOME, ".gitconfig"), join(world.folder, ".gitconfig"));
  world.env.HOME = world.folder;
  const { shop } = await playScene(world, await world.http());
  const { page, show, sees } = await openConsole(world, browser, { deviceScaleFactor: folder ? 1 : 2 });
  const saveLooks = async (name) => {
    for (const [colorScheme, width] of folder ? LOOKS : []) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 1400 });
      await page.waitForTimeout(200);
      await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${width}.png`) });
    }
  };

  await page.setViewportSize({ width: 1200, height: 1090 });
  await show("Timeline");
  await page.getByLabel("Project").selectOption(shop.root);
  await page.locator(".row > summary").filter({ hasText: "edit_pack" }).click();
  await sees("To restore");
  await page.getByRole("button", { name: "Undo this step" }).click({ trial: true });
  await page.evaluate("scrollTo(0, 0)");
  await page.mouse.move(0, 0);
  const text = await page.locator("body").innerText();
  if (text.includes(world.folder)) throw new Error(`The page shows a path of this machine:\n${text}`);
  await page.screenshot({ path: folder ? join(folder, "manual.png") : "docs/console.png" });
  await saveLooks("timeline");

  for (const view of folder ? ["Jobs", "Approvals", "Plan", "Usage", "Connections", "Consultations"] : []) {
    await show(view);
    if (view === "Jobs") await page.getByRole("link", { name: "implement" }).click();
    await page.waitForTimeout(3000);
    await saveLooks(view.toLowerCase());
  }
} finally {
  await Promise.all([browser.close(), world.close()]);
}
