import type { Tool } from "./tool.js";

export const consultTools: Tool[] = [];

export const CONSULT_INSTRUCTIONS = "";
