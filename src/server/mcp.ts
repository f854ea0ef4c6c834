import {
  type CallToolRequest,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  createRequestStateCodec,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  type RequestStateCodec,
  ResourceNotFoundError,
  Server,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { asTrestleError } from "../base/errors.js";
import { VERSION } from "../base/installation.js";
import { clip } from "../base/wording.js";
import { JOB_REQUEST } from "../policy/approval-record.js";
import { clientAt } from "../policy/client.js";
import { describeApproval } from "../policy/display.js";
import type { Services } from "../tools/services.js";
import { AskThroughHost } from "./approval-gate.js";
import type { Caller } from "./caller.js";
import { CARD_RESOURCE, CARD_SESSION, cardRole, readCard, showsCards, takeCardAnswer, withCard } from "./card.js";
import { ANSWER_TOOL, FOLLOW_TOOL } from "./card-contract.js";
import { followForCard } from "./card-follow.js";
import { failedCall } from "./failed-call.js";
import type { HostPlace } from "./host-project.js";
import { askForRoots, hostRoots } from "./host-roots.js";
import { callTool } from "./pipeline.js";
import { listTools, type Profile, toolOf } from "./profiles.js";
import { type Transport, TransportStatus } from "./transport-status.js";
import type { Worker } from "./worker.js";

/** The most that OpenAI's tunnel carries. Every channel has the same limit. */
export const MAX_REQUEST_BYTES = 10 * 2 ** 20;

const ELICITED_DETAIL_LINES = 60;
/** Hosts fail a call that prompts too often. After this many, the result tells the model to call resume_call. */
const MOST_PROMPTS = 5;

/** The approval that the host was asked about, and how many prompts the call has had. */
interface Asked {
  id: string;
  round: number;
}

/** Some hosts accept a form with no fields by themselves, so a yes has to be ticked. */
const APPROVAL_FORM = {
  type: "object" as const,
  properties: { approve: { type: "boolean" as const, title: "Approve" } },
  required: ["approve"],
};

const codexMetadata = z.object({ "x-codex-turn-metadata": z.object({ thread_id: z.string() }) });
const named = z.object({ name: z.string() });
const formCapable = z.object({
  elicitation: z.looseObject({}).refine((modes) => "form" in modes || !("url" in modes)),
});

/** What a channel has learnt of a caller by letting it in. */
export type Admitted = Pick<Caller, "roots" | "client">;

/** Makes MCP servers for one profile at one channel. They keep nothing: over HTTP each request gets a new one. */
export function serverFactory(
  services: Services,
  profile: Profile,
  channel: Transport,
  { host, worker }: { host?: HostPlace; worker?: Worker } = {},
): (admitted?: Admitted) => Server {
  const { approvals, home, settings, store } = services;
  let tools: Tool[] | undefined;
  let codec: RequestStateCodec<Asked> | undefined;
  // The SDK takes an answer that comes with a first call. Only signed state shows that Trestle asked, and what.
  const signer = () => (codec ??= createRequestStateCodec({ key: home.key("request-state"), ttlSeconds: 600 }));

  const takeAnswer = ({ mcpReq }: ServerContext): "answered" | "dismissed" | undefined => {
    const id = mcpReq.requestState<Asked>()?.id;
    if (!id) return undefined;
    const response = inputResponse(mcpReq.inputResponses, "approval");
    if (response.kind !== "elicit" || response.action === "cancel") return "dismissed";
    const decision = response.action === "accept" && response.content?.approve === true ? "approved" : "denied";
    if (approvals.get(id).state === "pending") approvals.answer(id, decision, "elicitation");
    return "answered";
  };

  const card = cardRole(settings, profile, channel);
  const hasCard = card !== undefined;

  return ({ roots, client } = {}) => {
    const server = new Server(
      { name: "trestle", title: "Trestle", version: VERSION },
      {
        capabilities: { tools: {}, ...(hasCard && { resources: {} }) },
        instructions: profile.instructions(settings),
        requestState: { verify: (state, context) => signer().verify(state, context) },
      },
    );
    const capabilitiesOf = ({ mcpReq }: ServerContext) => {
      const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
      return envelope[CLIENT_CAPABILITIES_META_KEY] ?? server.getClientCapabilities();
    };
    const clientOf = ({ mcpReq }: ServerContext) => {
      const envelope: Record<string, unknown> = mcpReq.envelope ?? {};
      const claimed = named.safeParse(envelope[CLIENT_INFO_META_KEY] ?? server.getClientVersion()).data?.name;
      return client ?? clientAt(channel, claimed && clip(claimed, 60));
    };
    const showsCard = (context: ServerContext) =>
      hasCard &&
      (showsCards(capabilitiesOf(context)) || context.http?.req?.headers.get("mcp-session-id") === CARD_SESSION);
    if (hasCard) {
      server.setRequestHandler("resources/list", (_, context) => ({
        resources: showsCard(context) ? [CARD_RESOURCE] : [],
      }));
      server.setRequestHandler("resources/templates/list", () => ({ resourceTemplates: [] }));
      server.setRequestHandler("resources/read", ({ params }) => {
        if (params.uri !== CARD_RESOURCE.uri) throw new ResourceNotFoundError(params.uri);
        return readCard();
      });
    }
    server.setRequestHandler("tools/list", (_, context) => {
      tools ??= listTools(profile, settings);
      if (channel !== "stdio") new TransportStatus(store, settings).listed(channel, profile.name);
      return { tools: showsCard(context) ? withCard(tools, settings, card) : tools };
    });
    server.setRequestHandler(
      "tools/call",
      reportingFailures(async ({ params }, context) => {
        if (card === "answers" && params.name === ANSWER_TOOL) return takeCardAnswer(services, params.arguments);
        if (hasCard && params.name === FOLLOW_TOOL) return followForCard(services, params.arguments);
        const tool = profile.tools.get(params.name);
        if (!tool) {
          const names = listTools(profile, settings).map(({ name }) => name);
          throw new ProtocolError(
            ProtocolErrorCode.InvalidParams,
            `Unknown tool: ${clip(params.name, 60)}. Use one of: ${names.join(", ")}.`,
          );
        }
        const usesHostFolder = profile.projectFrom === "working_dir" && tool.needs === "project";
        const declared = usesHostFolder ? await hostRoots(server, context, capabilitiesOf(context)) : [];
        if (!declared) return inputRequired({ inputRequests: askForRoots });
        const caller: Caller = {
          host: { roots: declared, ...host },
          channel,
          client: clientOf(context),
          roots,
          signal: context.mcpReq.signal,
          canElicit: takeAnswer(context) !== "dismissed" && formCapable.safeParse(capabilitiesOf(context)).success,
          elicited: context.mcpReq.requestState<Asked>()?.id,
          card: showsCard(context) ? card : undefined,
          // An HTTP reply is one JSON body, which has no room for notifications.
          progress: channel === "stdio" ? progressSender(context) : () => {},
          codexThread: codexMetadata.safeParse(context.mcpReq._meta).data?.["x-codex-turn-metadata"].thread_id,
        };
        const { id: askedId, round = 0 } = context.mcpReq.requestState<Asked>() ?? {};
        const asked = askedId ? approvals.get(askedId) : undefined;
        const { session_token, wait_sec = null } = params.arguments ?? {};
        // The job that asked is under way, so the call that comes back with the answer only waits for it.
        const [called, args] =
          asked?.tool === JOB_REQUEST
            ? [toolOf(profile, "job_status"), { ...JSON.parse(asked.arguments), session_token, wait_sec }]
            : [tool, params.arguments ?? {}];
        try {
          const result = await (worker?.call(profile, called, args, caller) ??
            callTool(services, profile, called, args, caller));
          const { text, facts, error, structured, hidden, pictures = [] } = result;
          const waiting =
            facts.status === "waiting_approval" && facts.approval_id && approvals.get(String(facts.approval_id));
          if (waiting && waiting.state === "pending" && caller.canElicit && round < MOST_PROMPTS)
            throw new AskThroughHost(waiting);
          const images = pictures.map((picture) => ({ type: "image" as const, ...picture }));
          return {
            content: [{ type: "text", text }, ...images],
            ...(structured && { structuredContent: JSON.parse(text) }),
            ...(hidden && { _meta: hidden }),
            ...(error && { isError: true }),
          };
        } catch (error) {
          if (!(error instanceof AskThroughHost)) throw error;
          const message = describeApproval(error.approval, ELICITED_DETAIL_LINES);
          return inputRequired({
            inputRequests: {
              approval: inputRequired.elicit({ message, requestedSchema: APPROVAL_FORM }),
              // The call comes again with only the answers to this round.
              ...(declared.length > 0 && askForRoots),
            },
            requestState: await signer().mint({ id: error.approval.id, round: round + 1 }),
          });
        }
      }),
    );
    return server;
  };
}

type CallHandler = (request: CallToolRequest, context: ServerContext) => Promise<CallToolResult | InputRequiredResult>;

/** Asking the owner and taking the answer write to disk outside the pipeline. A failure there is a result too. */
function reportingFailures(handle: CallHandler): CallHandler {
  return (request, context) =>
    handle(request, context).catch((thrown) => {
      const { code, message } = asTrestleError(thrown);
      if (code === "internal") throw thrown;
      return failedCall(code, message);
    });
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
