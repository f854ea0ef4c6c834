// Measures the console's timeline in Chromium: a project with 50,000 rows beside one with 500, in one run.

import { fillTimeline, openConsole } from "../test/console/owner.js";
import { launchBrowser } from "../test/support/browser.js";
import { tabulate } from "./table.mjs";
import { compare, timed } from "./timing.mjs";

const SIZES = { ours: 50_000, theirs: 500 };
const FRAMES = 120;
/** A brisk flick of the wheel. It covers 420 rows, so the small timeline does not end first. */
const PIXELS_A_FRAME = 120;
const ROUNDS = 5;

async function* timeline(world) {
  const [server, browser] = await Promise.all([world.http(), launchBrowser()]);
  try {
    const client = await server.connect();
    const roots = {};
    for (const [side, rows] of Object.entries(SIZES)) {
      roots[side] = world.project(side).root;
      await client.arm({ root: roots[side] });
      fillTimeline(world, roots[side], rows);
    }
    const { context, page } = await openConsole(world, browser);
    // This looks on every frame. A locator backs off to one look in 500 ms, which would be timed too.
    const sees = (text) =>
      page.waitForFunction(
        (sought) => [...document.querySelectorAll(".subject")].some(({ textContent }) => textContent === sought),
        text,
      );
    const devtools = await context.newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    const busyMs = async () =>
      1000 * (await devtools.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration").value;

    const open = async (side) => {
      await page.goto("about:blank");
      const address = new URL(`/?${new URLSearchParams({ project: roots[side] })}#timeline`, server.url);
      return timed(() => page.goto(address.href).then(() => sees(`src/file-${SIZES[side]}.js`)));
    };
    const scroll = async (side) => {
      await open(side);
      const before = await busyMs();
      await page.evaluate(
        async ([frames, pixels]) => {
          for (let frame = 0; frame < frames; frame++) {
            scrollBy(0, pixels);
            await new Promise(requestAnimationFrame);
          }
        },
        [FRAMES, PIXELS_A_FRAME],
      );
      return ((await busyMs()) - before) / FRAMES;
    };
    const jump = async (side) => {
      await open(side);
      return timed(() => page.evaluate("scrollTo(0, 1e9)").then(() => sees("src/file-1.js")));
    };
    const search = async (side) => {
      await open(side);
      return timed(() =>
        page
          .getByRole("searchbox")
          .fill("file-317.")
          .then(() => sees("src/file-317.js")),
      );
    };

    const measures = [
      ["Open it", open, { factor: 1.5, plusMs: 50 }],
      ["Scroll: the page's CPU time for each frame", scroll, { factor: 1.5, plusMs: 2 }],
      ["Jump to the oldest row", jump, { factor: 1.5, plusMs: 100 }],
      ["Search, with the pause for typing", search, { factor: 1.5, plusMs: 200 }],
    ];
    for (const [measure, work, target] of measures) {
      const sides = { ours: () => work("ours"), theirs: () => work("theirs") };
      yield await compare(`${measure}: 50,000 rows, beside 500`, { ...sides, ...target, rounds: ROUNDS });
    }
  } finally {
    await browser.close();
  }
}

await tabulate({ timeline }, []);
