import type { Tool } from "./tool.js";

export const optionalTools: Tool[] = [];
