import type { Window } from "node-screenshots";
import { askUser, TrestleError } from "../../base/errors.js";
import { platform } from "../../base/platform/index.js";
import { capture } from "../../base/programs.js";
import { clip, count, lines } from "../../base/wording.js";
import type { Area } from "./picture.js";

const X_TITLE = /Window id: \S+ "(.*)"$/m;
const X_CHILD = /^\s+(0x[\da-f]+) "(.*)": \(.*\)\s+(\d+)x(\d+)\S+\s+\+(-?\d+)\+(-?\d+)$/gm;
const MOST_LISTED = 30;

export interface OpenWindow extends Area {
  id: number;
  title: string;
  /** Without it, the window is cut out of the desktop. */
  native?: Window;
}

export async function openWindows(native: typeof Window): Promise<OpenWindow[]> {
  let all: Window[];
  try {
    all = native.all();
  } catch (error) {
    if (!String(error).includes("_NET_CLIENT_LIST")) throw error;
    return unmanagedWindows();
  }
  const windows = all.flatMap((each) => {
    try {
      const area = { x: each.x(), y: each.y(), width: each.width(), height: each.height() };
      return { id: each.id(), title: each.title(), ...area, native: each };
    } catch {
      // It has closed since it was listed.
      return [];
    }
  });
  // On X11 node-screenshots misses a title that is set in the old way, as xterm's is.
  for (const each of platform.usesX11 ? windows : [])
    each.title ||= X_TITLE.exec(await xwininfo("-id", String(each.id)).catch(() => ""))?.[1] ?? "";
  return windows;
}

async function xwininfo(...args: string[]): Promise<string> {
  return String((await capture("/usr/bin/xwininfo", args, { env: { ...process.env, LC_ALL: "C.UTF-8" } })).stdout);
}

/** node-screenshots gets its list from the window manager, and a bare X server such as Xvfb has none. */
async function unmanagedWindows(): Promise<OpenWindow[]> {
  const tree = await xwininfo("-root", "-children").catch(() => {
    const next = askUser("install xwininfo.", "Use mode desktop");
    throw new TrestleError("no_display", "The display has no window manager to list its windows.", next);
  });
  const windows: OpenWindow[] = [];
  for (const [, id = "", title = "", ...numbers] of tree.matchAll(X_CHILD)) {
    const [width = 0, height = 0, x = 0, y = 0] = numbers.map(Number);
    if ((await xwininfo("-id", id)).includes("IsViewable"))
      windows.push({ id: Number(id), title, x, y, width, height });
  }
  return windows;
}

export function chooseWindow(windows: OpenWindow[], id: number | undefined, title: string | undefined): OpenWindow {
  const folded = (text: string) => text.normalize().toLowerCase();
  const matches = windows.filter((each) =>
    id === undefined ? title !== undefined && folded(each.title).includes(folded(title)) : each.id === id,
  );
  const [only] = matches;
  if (only && matches.length === 1) return only;
  if (only) {
    const cause = lines(`${count(matches.length, "window")} match that title:`, listed(matches));
    throw new TrestleError("invalid_arguments", cause, "Give the window_id of one.");
  }
  const open = listed(windows.filter((each) => each.title));
  const cause = open ? `No window matches. These are open:\n${open}` : "No window with a title is open.";
  throw new TrestleError("not_found", cause, "Give a window_id, or part of a title as window_title.");
}

function listed(windows: OpenWindow[]): string {
  return lines(
    ...windows.slice(0, MOST_LISTED).map((each) => `${each.id}: ${titleOf(each)}, ${each.width}x${each.height}`),
    windows.length > MOST_LISTED && `[${windows.length - MOST_LISTED} more]`,
  );
}

export function titleOf({ title }: OpenWindow): string {
  return JSON.stringify(clip(title, 200));
}
