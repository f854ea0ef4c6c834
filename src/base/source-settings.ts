import * as z from "zod";
import { off } from "./setting-kinds.js";

export const sourceSettings = {
  web: z.strictObject({ enabled: off("Offer the web tools") }).prefault({}),
};
