import { join } from "node:path";
import axe from "axe-core";
import Database from "libsql";

export async function consoleLink(trestle) {
  return JSON.parse((await trestle(["console", "--json"])).stdout).url;
}

/** A browser window that has followed a link from `trestle console`. `faults` gathers what its pages report. */
export async function openConsole(world, browser, options) {
  const context = await browser.newContext({ viewport: { width: 1200, height: 800 }, ...options });
  context.setDefaultTimeout(20_000);
  const faults = [];
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("console", (message) => /Content Security/.test(message.text()) && faults.push(message.text()));
  const page = await context.newPage();
  await page.goto(await consoleLink(world.cli));
  return {
    context,
    page,
    faults,
    show: (view) => page.getByRole("navigation").getByRole("link", { name: view }).click(),
    press: (name) => page.getByRole("button", { name }).first().click(),
    sees: (text) => page.getByText(text).first().waitFor(),
  };
}

/** Adds `rows` calls to a project's record, as months of work would. Every 1000th has failed. */
export function fillTimeline(world, root, rows) {
  inStore(
    world,
    `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rows})
     INSERT INTO audit (time, kind, channel, tool, project, outcome, session, subject, cause)
     SELECT (unixepoch() - (${rows} - i) * 30) * 1000, 'call', 'http', 'read_file', '${root}',
       iif(i % 1000, 'ok', 'not_found'), printf('%04x', i / 40), 'src/file-' || i || '.js',
       iif(i % 1000, NULL, 'It does not exist.') FROM n`,
  );
}

export async function seriousFaults(frame) {
  if (await frame.evaluate("!window.axe")) await frame.evaluate(axe.source);
  const violations = await frame.evaluate('axe.run({ resultTypes: ["violations"] }).then((all) => all.violations)');
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 120)}`));
}

/** Runs one statement, as for a history that would take days to come about. */
export function inStore(world, sql) {
  const store = new Database(join(world.env.TRESTLE_HOME, "store/trestle.db"), { timeout: 10_000 });
  const rows = store.prepare(sql).all();
  store.close();
  return rows;
}
