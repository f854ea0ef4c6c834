// The part of `codex app-server`'s protocol that Trestle uses. `npm run typecheck` generates the types it draws on.

import type { ClientRequest } from "#codex/ClientRequest";
import type { InitializeResponse } from "#codex/InitializeResponse";
import type * as v2 from "#codex/v2/index";

export type { ServerNotification } from "#codex/ServerNotification";
export type { ServerRequest } from "#codex/ServerRequest";
export type { JsonValue } from "#codex/serde_json/JsonValue";
export type { v2 };

export interface Replies {
  initialize: InitializeResponse;
  "account/read": v2.GetAccountResponse;
  "account/rateLimits/read": v2.GetAccountRateLimitsResponse;
  "config/read": v2.ConfigReadResponse;
  "environment/add": v2.EnvironmentAddResponse;
  "model/list": v2.ModelListResponse;
  "thread/start": v2.ThreadStartResponse;
  "thread/resume": v2.ThreadResumeResponse;
  "thread/archive": v2.ThreadArchiveResponse;
  "thread/unarchive": v2.ThreadUnarchiveResponse;
  "thread/backgroundTerminals/clean": v2.ThreadBackgroundTerminalsCleanResponse;
  "turn/start": v2.TurnStartResponse;
  "turn/steer": v2.TurnSteerResponse;
  "turn/interrupt": v2.TurnInterruptResponse;
}

export type Params<Method extends keyof Replies> = Extract<ClientRequest, { method: Method }>["params"];
