import * as z from "zod";
import { encodingNamed } from "../edit/encodings.js";

/** The argument for a file that is not UTF-8 and whose encoding the project does not declare. */
export const encoding = z
  .string()
  .refine(encodingNamed, 'unknown; use a name such as "shift_jis", "gbk" or "windows-1252"')
  .optional();
