import * as z from "zod";
import { off } from "./setting-kinds.js";

export const consultSettings = z.strictObject({
  inbox: off("Let ChatGPT answer a consultation through profile `review`"),
});
