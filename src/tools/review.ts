import type { Tool } from "./tool.js";

export const reviewTools: Tool[] = [];

export const REVIEW_INSTRUCTIONS = "";
