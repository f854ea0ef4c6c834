import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  createRequestStateCodec,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type RequestStateCodec,
  Server,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { VERSION } from "../base/installation.js";
import { describeApproval } from "../policy/display.js";
import type { Roots } from "../policy/roots.js";
import type { Services } from "../tools/services.js";
import { Doors, type McpDoor } from "./doors.js";
import { AskThroughHost } from "./gate.js";
import { type Caller, callTool } from "./pipeline.js";
import { listTools, type Profile } from "./profiles.js";

const ELICITED_DETAIL_LINES = 60;

/** Some hosts accept a form with no fields by themselves, so a yes has to be ticked. */
const APPROVAL_FORM = {
  type: "object" as const,
  properties: { approve: { type: "boolean" as const, title: "Approve" } },
  required: ["approve"],
};

const codexMetadata = z.object({ "x-codex-turn-metadata": z.object({ thread_id: z.string() }) });
const formCapable = z.object({
  elicitation: z.looseObject({}).refine((modes) => "form" in modes || !("url" in modes)),
});

/** Makes MCP servers for one profile at one door. They keep nothing: over HTTP each request gets a new one. */
export function serverFactory(services: Services, profile: Profile, door: McpDoor): (roots?: Roots) => Server {
  const { approvals, home, settings, store } = services;
  let tools: Tool[] | undefined;
  let codec: RequestStateCodec<string> | undefined;
  // The SDK takes an answer that comes with a first call. Only signed state shows that Trestle asked, and what.
  const signer = () => (codec ??= createRequestStateCodec({ key: home.key("request-state"), ttlSeconds: 600 }));

  const takeAnswer = ({ mcpReq }: ServerContext): "answered" | "dismissed" | undefined => {
    const id = mcpReq.requestState<string>();
    if (!id) return undefined;
    const response = inputResponse(mcpReq.inputResponses, "approval");
    if (response.kind !== "elicit" || response.action === "cancel") return "dismissed";
    const decision = response.action === "accept" && response.content?.approve === true ? "approved" : "denied";
    if (approvals.get(id).state === "pending") approvals.answer(id, decision, "elicitation");
    return "answered";
  };

  return (roots) => {
    const server = new Server(
      { name: "trestle", title: "Trestle", version: VERSION },
      {
        capabilities: { tools: {} },
        instructions: profile.instructions(settings),
        requestState: { verify: (state, context) => signer().verify(state, context) },
      },
    );
    server.setRequestHandler("tools/list", () => {
      tools ??= listTools(profile, settings);
      if (door !== "stdio") new Doors(store, settings).listed(door, profile.name);
      return { tools };
    });
    server.setRequestHandler(
      "tools/call",
      async ({ params }, context): Promise<CallToolResult | InputRequiredResult> => {
        const envelope: Record<string, unknown> = context.mcpReq.envelope ?? {};
        const capabilities = envelope[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities();
        const caller: Caller = {
          door,
          roots,
          signal: context.mcpReq.signal,
          canElicit: takeAnswer(context) !== "dismissed" && formCapable.safeParse(capabilities).success,
          // An HTTP reply is one JSON body, which has no room for notifications.
          progress: door === "stdio" ? progressSender(context) : () => {},
          codexThread: codexMetadata.safeParse(context.mcpReq._meta).data?.["x-codex-turn-metadata"].thread_id,
        };
        try {
          const { text, error, structured, pictures } = await callTool(
            services,
            profile,
            params.name,
            params.arguments ?? {},
            caller,
          );
          const images = pictures.map((picture) => ({ type: "image" as const, ...picture }));
          return {
            content: [{ type: "text", text }, ...images],
            ...(structured && { structuredContent: structured }),
            ...(error && { isError: true }),
          };
        } catch (error) {
          if (!(error instanceof AskThroughHost)) throw error;
          const message = describeApproval(error.approval, ELICITED_DETAIL_LINES);
          return inputRequired({
            inputRequests: { approval: inputRequired.elicit({ message, requestedSchema: APPROVAL_FORM }) },
            requestState: await signer().mint(error.approval.id),
          });
        }
      },
    );
    return server;
  };
}

function progressSender({ mcpReq }: ServerContext): Caller["progress"] {
  const progressToken = mcpReq._meta?.progressToken;
  let progress = 0;
  return (message) => {
    if (progressToken === undefined) return;
    mcpReq
      .notify({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } })
      .catch(() => {});
  };
}
