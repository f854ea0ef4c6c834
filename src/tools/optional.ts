import { dataReadingTools } from "./data.js";
import { dataChange } from "./data-change.js";
import { screenshot } from "./screenshot.js";
import type { Tool } from "./tool.js";
import { webTools } from "./web.js";

export const optionalTools: Tool[] = [...dataReadingTools, dataChange, ...webTools, screenshot];
