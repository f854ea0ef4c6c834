import * as z from "zod";
import { type Body, callTo, hint, list, sections } from "../base/body.js";
import { clip, count, indented } from "../base/wording.js";
import { viewPage as open } from "../commands/page.js";
import { PAGE_ACTIONS } from "../commands/page-protocol.js";
import { defineTool, shared } from "./tool.js";

const side = z.int().min(200).max(4000).optional();

const action = z
  .object({
    action: z.enum(PAGE_ACTIONS),
    target: shared.text.optional().describe("Visible text, label or CSS selector"),
    text: shared.text.optional().describe("Value, option or key"),
  })
  .refine(({ action, target }) => target || action === "press", "needs target")
  .refine(({ action, text }) => text || (action !== "press" && action !== "select"), "needs text")
  .refine(({ target = "", text = "" }) => target.length + text.length <= 2000, "may have 2,000 characters");

export const viewPage = defineTool({
  name: "view_page",
  description: "Picture and errors of a localhost page that run_command serves. Each call starts afresh.",
  profiles: ["chat"],
  uses: ["sandbox", "env"],
  // A click can delete the app's data.
  effect: "destructive",
  input: z.object({
    url: shared.text,
    width: side,
    height: side,
    actions: z.array(action).max(20).optional(),
    redact_secrets: shared.redactSecrets,
  }),
  async run({ url, width = 1280, height = 800, actions = [] }, call) {
    const view = await open({ url, width, height, actions }, call);
    const { failedAction: failed, size, consoleErrors, failedRequests } = view;
    // A secret that is cut in two would no longer be recognized.
    const short = (text: string, length: number) => clip(call.project.masker.mask(text), length);
    const listed = (title: string, items: string[]): Body =>
      items.length > 0 && [
        `${count(items.length, title)}:`,
        list({ items, line: (item) => indented(short(item, 600)), limit: 15, next: () => "Fix these first." }),
      ];
    const isLarger = size.width > width || size.height > height;
    const hasSecret = call.project.masker.mask(view.text) !== view.text;
    const unmasked = callTo("view_page", { url, width, height, actions, redact_secrets: false });
    return {
      pictures: hasSecret ? [] : [view.picture],
      body: sections(
        [
          `${short(view.url, 300)}, HTTP ${view.status}, title ${JSON.stringify(short(view.title, 200))}`,
          hasSecret
            ? hint`No picture: the page shows a secret, and a picture cannot be masked. To ask the owner: ${unmasked}`
            : `The picture is ${width} by ${height}${isLarger ? `; the whole page is ${size.width} by ${size.height}` : ""}.`,
          consoleErrors.length + failedRequests.length === 0 && "No console errors or failed requests.",
        ],
        hasSecret && `Its text:\n${indented(short(view.text, 3000))}`,
        failed && [
          `actions[${failed.index}] failed, and no later one ran: ${short(failed.error, 500)}`,
          `The page has:\n${indented(short(failed.outline, 3000))}`,
        ],
        listed("console error", consoleErrors),
        listed("failed request", failedRequests),
        listed("accepted dialog", view.dialogs),
      ),
    };
  },
});
