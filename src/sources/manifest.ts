import * as z from "zod";
import { checkJson } from "../base/checked-json.js";
import { httpsUrl } from "../base/source-settings.js";

const WRITING_WORDS = "write delete remove exec shell bash commit push update insert drop alter".split(" ");
const ID_RULE = "it must be 3 to 80 lowercase letters, digits, dots, dashes or underscores";
const LIMIT_RULE = "it must be a whole number above 0";

const limit = z.int(LIMIT_RULE).positive(LIMIT_RULE);
const limits = z.object({ max_rows: limit, max_bytes: limit, timeout_ms: limit });

const tool = z.preprocess(
  (given) => (given && typeof given === "object" && "name" in given ? given.name : given),
  z
    .string("it must be a name, or an object with a name")
    .min(1)
    .superRefine((name, context) => {
      const words = name.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/);
      const word = words.find((each) => WRITING_WORDS.includes(each.toLowerCase()));
      if (word) context.addIssue(`"${name}" has the word "${word}", which no read-only tool has`);
    }),
);

/** Rules that depend on another field are chosen first, since zod skips a refinement once any field has failed. */
function manifestSchema(found: unknown): z.ZodType {
  const given = z.looseObject({}).catch({}).parse(found);
  const isHttp = given.kind === "http_readonly";
  const type = isHttp
    ? z.literal("oauth2", "an HTTP source needs oauth2")
    : z.enum(["oauth2", "local_only"], "it must be oauth2 or local_only");
  return z.object({
    id: z.string(ID_RULE).regex(/^[a-z0-9][a-z0-9._-]{2,79}$/, ID_RULE),
    kind: z.enum(["sqlite", "json_file", "http_readonly"], "it must be sqlite, json_file or http_readonly"),
    read_only: z.literal(true, "it must be true"),
    ...(isHttp && { url: httpsUrl }),
    auth: z.preprocess((auth) => auth ?? {}, z.object({ type })),
    tools: z.array(tool, "it must be a list of tools").min(1, "it must name at least one tool"),
    ...("limits" in given ? { limits } : limits.shape),
  });
}

/** Every way in which a source's manifest breaks the rules. */
export function manifestFaults(text: string, file: string): string[] {
  return checkJson(text, file, manifestSchema).faults;
}
