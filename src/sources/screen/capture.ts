import type { Image, Monitor } from "node-screenshots";
import { askUser, TrestleError, tellUser } from "../../base/errors.js";
import { platform } from "../../base/platform/index.js";
import { capture } from "../../base/programs.js";
import { firstLine, lines } from "../../base/wording.js";
import { type Area, around, blank, draw, isBlack, overlap, type Pixels, placeOf, resized, toPng } from "./picture.js";
import { chooseWindow, openWindows, titleOf } from "./windows.js";

/** Models scale a larger picture down themselves. Even as noise, one of this size is under 5 MB in base64. */
const LONGEST_SIDE = 1568;
const MOST_PIXELS = 1_150_000;

export interface Subject {
  mode: "desktop" | "monitor" | "window" | "region";
  windowTitle?: string;
  windowId?: number;
  /** From 1, which is the primary one. */
  monitor?: number;
  /** On the desktop, or on `monitor` if that is given. */
  region?: Area;
  /** Also return the picture at full size. */
  withOriginal: boolean;
}

interface Screen extends Area {
  native: Monitor;
}

export async function screenshot(subject: Subject) {
  const { caption, picture } = await take(subject).catch((error) => {
    if (error instanceof TrestleError) throw error;
    const isUnset = platform.usesX11 && !process.env.DISPLAY;
    throw noDisplay(
      isUnset ? "There is no display: DISPLAY is not set" : `The display failed: ${firstLine(error.message)}`,
    );
  });
  const { width, height } = picture;
  const scale = Math.min(LONGEST_SIDE / Math.max(width, height), Math.sqrt(MOST_PIXELS / (width * height)));
  const shown = scale < 1 ? resized(picture, scale) : picture;
  return {
    caption: lines(caption, scale < 1 && `Scaled to ${shown.width}x${shown.height}; a region shows more detail.`),
    png: toPng(shown),
    original: subject.withOriginal ? toPng(picture) : undefined,
  };
}

async function take(subject: Subject): Promise<{ caption: string; picture: Pixels }> {
  const { Monitor, Window } = await import("node-screenshots").catch((error) => {
    throw noDisplay(`The optional package node-screenshots cannot be loaded: ${firstLine(error.message)}`);
  });
  if (await isLocked()) throw noDisplay("The screen is locked");
  const screens = Monitor.all()
    .map(screenOf)
    .sort((a, b) => Number(b.native.isPrimary()) - Number(a.native.isPrimary()) || a.x - b.x || a.y - b.y);
  if (screens.length === 0) throw noDisplay("The display has no monitor that is on");

  if (subject.mode === "window") {
    const window = chooseWindow(await openWindows(Window), subject.windowId, subject.windowTitle);
    const name = `Window ${window.id}, ${titleOf(window)}`;
    if (window.native?.isMinimized())
      throw new TrestleError("no_display", `${name}, is minimized.`, askUser("show it."));
    // X11 refuses to capture a window that reaches past the edge of the screen.
    const image = await window.native?.captureImage().catch((error) => {
      if (!platform.usesX11 || placed(onDesktop(window, screens)) === placed(window)) throw error;
    });
    const picture = image ? pixelsOf(image) : compose(onDesktop(window, screens), screens);
    if (isBlack(picture)) throw noDisplay(`${name}, is all black: it is covered or protected, or the screen is locked`);
    return { caption: `${name}: ${placed(window)}.`, picture };
  }

  const monitors = `Monitors: ${screens.map((each, index) => `${index + 1} is ${placed(each)}`).join("; ")}.`;
  const number = subject.monitor || 1;
  const screen = screens[number - 1];
  if (!screen) throw new TrestleError("not_found", `There is no monitor ${number}.`, monitors);
  const { mode, region } = subject;
  const origin = subject.monitor === undefined ? { x: 0, y: 0 } : screen;
  const wanted = region && { ...region, x: origin.x + region.x, y: origin.y + region.y };
  const area = wanted ? onDesktop(wanted, screens) : mode === "monitor" ? screen : around(screens);
  const name = wanted ? "Region" : mode === "monitor" ? `Monitor ${number}` : "Desktop";
  return {
    caption: lines(`${name}: ${placed(area)}.`, screens.length > 1 && monitors),
    picture: compose(area, screens),
  };
}

/** On Linux node-screenshots divides the place of a monitor by its scale factor, but not that of a window. */
function screenOf(native: Monitor): Screen {
  const scale = platform.usesX11 ? native.scaleFactor() : 1;
  const at = (length: number) => Math.round(length * scale);
  return { x: at(native.x()), y: at(native.y()), width: at(native.width()), height: at(native.height()), native };
}

/** The part of `area` that some monitor shows. */
function onDesktop(area: Area, screens: Screen[]): Area {
  const parts = screens.flatMap((screen) => overlap(area, screen) ?? []);
  if (parts.length > 0) return around(parts);
  const cause = `${placed(area)} lies outside the desktop, which is ${placed(around(screens))}.`;
  throw new TrestleError("invalid_arguments", cause, "Choose a place inside it.");
}

/** Monitors may have more pixels than the desktop has units, and each its own number. The densest sets the scale. */
function compose(area: Area, screens: Screen[]): Pixels {
  const shots = screens.flatMap((screen) => {
    const part = overlap(area, screen);
    return part ? [{ screen, part, pixels: pixelsOf(screen.native.captureImageSync()) }] : [];
  });
  if (shots.every(({ pixels }) => isBlack(pixels))) throw noDisplay("The screen is all black: locked, asleep or empty");
  const density = Math.max(...shots.map(({ screen, pixels }) => pixels.width / screen.width));
  const picture = blank(Math.round(area.width * density), Math.round(area.height * density));
  for (const { screen, part, pixels } of shots)
    draw(pixels, placeOf(part, screen, pixels), picture, placeOf(part, area, picture));
  return picture;
}

async function isLocked(): Promise<boolean> {
  const probe = platform.lockProbe(process.env);
  const answer = probe && (await capture(probe.file, probe.args, { timeout: 5000 }).catch(() => undefined));
  return probe?.locked.test(String(answer?.stdout)) ?? false;
}

function pixelsOf(image: Image): Pixels {
  return { width: image.width, height: image.height, data: image.toRawSync(true) };
}

function placed({ x, y, width, height }: Area): string {
  return `${width}x${height} at ${x},${y}`;
}

function noDisplay(cause: string): TrestleError {
  return new TrestleError("no_display", `${cause}.`, tellUser("A screenshot needs an unlocked desktop."));
}
