// Saves each view of the console, light and dark, wide and narrow, in the folder that is given.
import { copyFileSync } from "node:fs";
import { join } from "node:path";

import { openConsole } from "../test/console/owner.js";
import { ANSWER, playScene } from "../test/console/scene.js";
import { launchBrowser } from "../test/support/browser.js";
import { createWorld } from "../test/support/world.js";

const [folder = "screenshots"] = process.argv.slice(2);
const [world, browser] = await Promise.all([createWorld(), launchBrowser()]);
try {
  // The projects then lie under ~/code, as they would for a user.
  copyFileSync(join(world.env.HOME, ".gitconfig"), join(world.folder, ".gitconfig"));
  world.env.HOME = world.folder;
  await playScene(world, await world.http());
  const { page, show, press } = await openConsole(world, browser);
  const save = async (name) => {
    await page.waitForTimeout(1500);
    for (const [colorScheme, width] of [
      ["light", 1200],
      ["dark", 1200],
      ["light", 420],
      ["dark", 420],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 800 });
      await page.waitForTimeout(100);
      await page.screenshot({ path: `${folder}/${name}-${colorScheme}-${width}.png` });
    }
  };
  for (const view of [
    "Approvals",
    "Activity",
    "Jobs",
    "Checkpoints",
    "Plan",
    "Usage",
    "Connections",
    "Consultations",
  ]) {
    await show(view);
    await save(view.toLowerCase());
  }
  await page.getByLabel("ChatGPT’s answer").fill(ANSWER);
  await press("Save and check");
  await save("findings");
  await show("Approvals");
  await press("Deny");
  await save("empty");
} finally {
  await Promise.all([browser.close(), world.close()]);
}
