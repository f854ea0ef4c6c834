import * as z from "zod";
import { askUser, TrestleError } from "../base/errors.js";
import { lines, size } from "../base/wording.js";
import { batchOf } from "../edit/batch.js";
import type { Batch } from "../edit/editor.js";
import { planDigest } from "../edit/file-change.js";
import type { Subject } from "../sources/screen/capture.js";
import { batchApproval, EDITING, type EditingContext } from "./batches.js";
import { defineTool, type ProjectContext, shared } from "./tool.js";

const CAPTURE_MS = 30_000;

const side = z.int().min(1);
/** X11's tools print an id in hexadecimal. */
const id = z.preprocess((given) => (typeof given === "string" ? Number(given) : given), z.int().min(0));

const request = z.object({
  mode: z.enum(["desktop", "monitor", "window", "region"]).optional(),
  window_title: shared.text.optional().describe("Part of it"),
  window_id: id.optional(),
  monitor: id.optional().describe("From 1"),
  region: z.object({ x: z.int(), y: z.int(), width: side, height: side }).optional(),
  save_path: shared.text.optional().describe("A new .png in the project"),
});

/** An argument that its mode would pass over is refused, or more of the screen could be shown than was meant. */
function subjectOf(input: z.output<typeof request>): Subject {
  const { window_title: windowTitle, window_id: windowId, monitor, region } = input;
  const isWindow = windowTitle !== undefined || windowId !== undefined;
  const implied = isWindow ? "window" : region ? "region" : monitor === undefined ? undefined : "monitor";
  const mode = input.mode ?? implied ?? "desktop";
  if ((implied ? implied === mode : mode !== "region") && !(isWindow && region))
    return { mode, windowTitle, windowId, monitor, region, withOriginal: input.save_path !== undefined };
  const next = "Mode window takes window_title or window_id, monitor takes monitor, and region needs region.";
  throw new TrestleError("invalid_arguments", `The arguments do not fit mode ${mode}.`, next);
}

/** The file as an empty one, which is all that can be judged before the picture is taken. */
function emptyFile(path: string, { project }: ProjectContext): Batch {
  project.files.resolveTyped(path);
  if (/\.png$/i.test(path)) return batchOf(project, [{ op: "create", path, content: "" }]);
  throw new TrestleError("invalid_arguments", "A screenshot is saved as PNG.", "Give a save_path that ends in .png.");
}

async function save(path: string, bytes: Buffer, call: EditingContext): Promise<string> {
  const empty = await call.editor.plan(call.project, { ...emptyFile(path, call), previewed: call.approved });
  const changes = empty.map((change) => ({ ...change, after: { bytes } }));
  const approved = call.approved && planDigest(changes);
  await call.editor.apply(call.project, { plan: () => changes, approved });
  return `Saved at full size as ${changes[0]?.path.relative}, ${size(bytes.length)}.`;
}

export const screenshot = defineTool({
  name: "screenshot",
  description: "Picture of the user's desktop, a monitor, window or region.",
  profiles: ["chat"],
  uses: [...EDITING, "childRunner"],
  effect: "additive",
  optional: { setting: "screenshot.enabled", isOn: (settings) => settings.screenshot.enabled },
  input: request,
  async approval({ save_path }, call) {
    const question = save_path ? await batchApproval(emptyFile(save_path, call), call) : undefined;
    return question && { ...question, detail: "A screenshot, as PNG." };
  },
  async run(input, call) {
    const failure = { code: "no_display", what: "The screenshot", next: askUser("check the display.") } as const;
    const bounds = { timeoutMs: CAPTURE_MS, signal: call.signal, failure };
    const { caption, png, original } = await call.childRunner.run("screenshot", subjectOf(input), bounds);
    return {
      body: lines(caption, input.save_path && original && (await save(input.save_path, original, call))),
      pictures: [{ data: png.toString("base64"), mimeType: "image/png" }],
    };
  },
});
