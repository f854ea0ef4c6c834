import * as z from "zod";
import { VERSION } from "../base/installation.js";
import { APPROVAL_MODES } from "../base/settings-schema.js";
import { lines } from "../base/wording.js";
import { examine } from "../codex/doctor.js";
import { usableModels } from "../codex/models.js";
import { MAX_EDITED_BYTES } from "../edit/planner.js";
import { describeCeilings, describeFindings, describeUsage } from "./codex-state.js";
import { describeMode, setMode } from "./owner-actions.js";
import { defineServerTool, defineTool, shared } from "./tool.js";

export const getSettings = defineServerTool({
  name: "get_settings",
  description: "Show the settings, and Codex's state, models and usage.",
  profiles: ["chat"],
  uses: ["settings", "approvals", "codex", "sandbox", "usage", "audit", "log"],
  effect: "read",
  needs: "nothing",
  input: z.object({}),
  async run(_input, call) {
    const { settings, roots, codex, sandbox } = call;
    const findings = await examine(codex, sandbox, settings.codex, false);
    const models = findings.flatMap((finding) => finding.models ?? []);
    const usable = usableModels(models, settings.codex);
    const mode = await describeMode(call);
    const { edits, fromChat } = settings.approvals;
    return {
      body: lines(
        `Trestle ${VERSION}, profile ${call.profile}`,
        `Roots: ${roots.folders.join(", ")}`,
        `Approval mode: ${mode}; edits ${edits ? "ask" : "run unasked"}; answers from the chat ${fromChat ? "count" : "do not count"}`,
        `Commands: access ${settings.commands.access}`,
        `Limits: ${settings.limits.resultBytes} bytes a result, ${settings.limits.waitSec} s of waiting, edits to files of ${MAX_EDITED_BYTES / 2 ** 20} MB`,
        "Codex:",
        describeFindings(findings).replace(/^/gm, "  "),
        usable.length && `Models: ${usable.map(({ model }) => model).join(", ")}`,
        describeCeilings(settings.codex),
        await describeUsage(call, 168, "model"),
      ),
    };
  },
});

export const setApprovalMode = defineTool({
  name: "set_approval_mode",
  description: "Set every chat's approval mode. normal asks before commands; auto needs the owner's yes.",
  profiles: ["chat"],
  uses: ["approvals", "audit"],
  effect: "additive",
  input: z.object({ mode: z.enum(APPROVAL_MODES) }),
  approval: ({ mode }, { approvals }) =>
    mode === "auto" && approvals.mode !== "auto"
      ? {
          action: "Switch to approval mode auto, for every chat",
          reason: "tests, builds and other ordinary commands then run unasked, in the sandbox",
          risks: ["unasked"],
        }
      : undefined,
  run({ mode }, call) {
    setMode(call, mode, call.channel);
    return { body: `The approval mode is ${mode}, for every chat.` };
  },
});

export const resumeCall = defineServerTool({
  name: "resume_call",
  description: "After approval_required: tell the user, then call this. It waits for their answer and runs the call.",
  profiles: ["chat", "delegate", "consult"],
  effect: "destructive",
  openWorld: true,
  needs: "session",
  input: z.object({
    approval_id: shared.text,
    withdraw: z.boolean().optional().describe("Take it back instead"),
  }),
  run: ({ approval_id, withdraw }, { resume }) => resume(approval_id, withdraw),
});
