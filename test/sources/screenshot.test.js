import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { PNG } from "pngjs";
import { afterAll, expect, test } from "vitest";
import { resized } from "../../src/sources/screen/picture.ts";
import { describeWith, sharedServer } from "../support/fixtures.js";

const RED = [255, 0, 0];
const BLUE = [0, 0, 255];

function decoded(png) {
  const { width, height, data } = PNG.sync.read(png);
  const at = (x, y) => [...data.subarray((y * width + x) * 4).subarray(0, 3)];
  return { size: [width, height], at };
}

test("scaling down averages, so that a thin line is not lost", () => {
  const data = Uint8Array.of(255, 0, 0, 0, 0, 0, 0, 0, 0, 90, 0, 0);
  expect([...resized({ width: 3, height: 1, data }, 2 / 3).data]).toEqual([170, 0, 0, 0, 0, 60, 0, 0]);
});

describeWith(["Xvfb", "xmessage", "xwininfo", "xprop"], "under Xvfb", async () => {
  const xvfbArgs = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1920x1080x24"];
  const started = [spawn("Xvfb", xvfbArgs, { stdio: ["ignore", "pipe", "ignore"] })];
  afterAll(() => {
    for (const child of started) child.kill();
  });
  const DISPLAY = `:${String(await once(started[0].stdout, "data")).trim()}`;
  const env = { PATH: process.env.PATH, DISPLAY };
  const x11 = (program, ...args) => execFileSync(program, args, { env, encoding: "utf8", stdio: "pipe" });

  const { world, armed } = await sharedServer({
    settings: { screenshot: { enabled: true } },
    server: { env: { DISPLAY } },
  });
  const { project, chat } = await armed({ "old.png": "old" }, { git: false });
  const shoot = async (args) => {
    const { text, images } = await chat.ok("screenshot", args);
    return { text, ...decoded(Buffer.from(images[0].data, "base64")) };
  };
  const ids = {};

  async function open(title, colour, geometry) {
    const args = ["-title", title, "-bg", colour, "-fg", colour, "-bw", "0", "-geometry", geometry, " "];
    started.push(spawn("xmessage", args, { env, stdio: "ignore" }));
    await expect.poll(() => x11("xwininfo", "-name", title), { timeout: 30_000 }).toContain("IsViewable");
    ids[colour] = Number(/0x\w+/.exec(x11("xwininfo", "-name", title))[0]);
  }

  test("a missing display and a black one are errors", async () => {
    const blind = await (await world.stdio()).arm(project);
    expect((await blind.call("screenshot")).text).toMatch(/^error: no_display\n\nThere is no display/);
    expect(await chat.call("screenshot")).toMatchObject({ error: "no_display", images: [] });
  });

  test("the desktop and a monitor are scaled for a model, and a region is not", async () => {
    await open("Report (draft)", "red", "400x300+100+200");
    await open("Report (final)", "blue", "400x300+1720+0");
    const desktop = await shoot({ mode: "desktop" });
    expect(desktop.text).toBe("Desktop: 1920x1080 at 0,0.\nScaled to 1430x804; a region shows more detail.");
    expect([desktop.size, desktop.at(220, 260), desktop.at(1400, 100)]).toEqual([[1430, 804], RED, BLUE]);
    expect((await shoot({ mode: "monitor", monitor: 1 })).size).toEqual([1430, 804]);
    const region = await shoot({ region: { x: 90, y: 300, width: 20, height: 10 } });
    expect([region.size, region.at(9, 5), region.at(10, 5)]).toEqual([[20, 10], [0, 0, 0], RED]);
  });

  /** Xvfb has no window manager, so this publishes the list that one would, and a desktop's scale of 200%. */
  function manage() {
    const set = (format, name, value) => x11("xprop", "-root", "-f", name, format, "-set", name, value);
    for (const atom of ["COMPOUND_TEXT", "_NET_WM_NAME", "UTF8_STRING"]) set("8s", atom, "");
    for (const state of ["", "_HIDDEN", "_MAXIMIZED_VERT", "_MAXIMIZED_HORZ"]) set("8s", `_NET_WM_STATE${state}`, "");
    set("8s", "RESOURCE_MANAGER", "Xft.dpi:\t192");
    set("32c", "_NET_CLIENT_LIST_STACKING", Object.values(ids).join());
  }

  test.each([
    ["without", () => {}],
    ["with", manage],
  ])("a window is found by its title or id %s a window manager's list", async (_name, prepare) => {
    prepare();
    const draft = await shoot({ mode: "window", window_title: "(DRAFT" });
    expect(draft.text).toBe(`Window ${ids.red}, "Report (draft)": 400x300 at 100,200.`);
    expect([draft.size, draft.at(200, 150)]).toEqual([[400, 300], RED]);
    const partlyOff = await shoot({ window_id: `0x${ids.blue.toString(16)}` });
    expect([partlyOff.size, partlyOff.at(100, 150)]).toEqual([[200, 300], BLUE]);
    const twice = await chat.call("screenshot", { window_title: "Report" });
    expect(twice.body).toMatch(/^2 windows match/);
    for (const id of Object.values(ids)) expect(twice.body).toContain(`${id}: "Report`);
  });

  test.each([
    [{ window_title: "Letter" }, "No window matches. These are open:"],
    [{ monitor: 2 }, "There is no monitor 2.\nMonitors: 1 is 1920x1080 at 0,0."],
    [{ region: { x: 5000, y: 0, width: 9, height: 9 } }, "lies outside the desktop"],
    [{ mode: "region" }, "region needs region"],
    [{ mode: "desktop", window_title: "draft" }, "do not fit mode desktop"],
  ])("%j gives no picture", async (args, cause) => {
    expect(await chat.call("screenshot", args)).toMatchObject({ body: expect.stringContaining(cause), images: [] });
  });

  test("save_path keeps the full size, and obeys the file policy", async () => {
    expect((await shoot({ save_path: "shots/a.png" })).text).toContain("Saved at full size as shots/a.png");
    expect(decoded(readFileSync(project.path("shots/a.png"))).size).toEqual([1920, 1080]);
    symlinkSync(world.folder, project.path("out"));
    const errors = {
      "out/a.png": "outside_project",
      ".git/a.png": "private_file",
      "old.png": "already_exists",
      "a.js": "invalid_arguments",
    };
    for (const [save_path, error] of Object.entries(errors))
      expect((await chat.call("screenshot", { save_path })).error, save_path).toBe(error);
    expect(project.read("old.png")).toBe("old");
    await chat.approved("screenshot", { window_id: ids.red, save_path: ".vscode/a.png" });
    expect(existsSync(project.path(".vscode/a.png"))).toBe(true);
  });
});
