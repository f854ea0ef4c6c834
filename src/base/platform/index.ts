import { linux } from "./linux.js";
import { macos } from "./macos.js";
import type { Platform } from "./platform.js";
import { windows } from "./windows.js";

/** The system that this process runs on. Another Unix counts as Linux, whose sandbox will then fail its probe. */
export const platform: Platform =
  process.platform === "win32" ? windows : process.platform === "darwin" ? macos : linux;
