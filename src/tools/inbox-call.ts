// What the tools share with which ChatGPT takes part in a consultation or a cycle.

import * as z from "zod";
import { isInside } from "../base/paths.js";
import { allowedProject } from "../workspace/finder.js";
import { shared, type Tool, type ToolContext } from "./tool.js";

export const project = shared.text.optional().describe("Only this project's");

/** In a chat the session names the project, and every byte of the list is paid for. */
export function forChat(tool: Tool, description: string): Tool {
  const { project: _, ...shape } = tool.input.shape;
  return { ...tool, profiles: ["chat"], needs: "session", optional: undefined, description, input: z.object(shape) };
}

export function reaches({ mayReach, roots }: ToolContext, folder?: string) {
  const wanted = folder && allowedProject(roots, folder);
  return ({ project }: { project: string }) => mayReach(project) && isInside(project, wanted ?? project);
}
