import * as z from "zod";
import { off } from "./setting-kinds.js";

export const consultSettings = z.strictObject({
  inbox: off("Let ChatGPT hand in answers through profile `review` too, as it can in `chat`"),
});
