// All that the phone's page may ask of the gateway, and what it gets.

import type {
  AuthenticationResponseJSON,
  PublicKeyCredentialCreationOptionsJSON,
  PublicKeyCredentialRequestOptionsJSON,
  RegistrationResponseJSON,
} from "@simplewebauthn/browser";
import * as z from "zod";
import type { ShownDiff } from "../../base/shown-diff.js";
import type { Risk } from "../../policy/risks.js";

/** The WebAuthn library checks the rest. */
const credential = <Type>() => z.custom<Type>((value) => z.object({ id: z.string() }).safeParse(value).success);
const id = z.string().max(200);
const link = z.string().max(200);
const answer = z.object({ id, decision: z.enum(["approved", "denied"]), reason: z.string().max(2000) });

export const INPUTS = {
  pairOptions: z.object({ link }),
  pair: z.object({ link, passkey: credential<RegistrationResponseJSON>() }),
  unlockOptions: z.object({}),
  unlock: z.object({ proof: credential<AuthenticationResponseJSON>() }),
  waiting: z.object({}),
  request: z.object({ id }),
  answerOptions: z.object({ answer }),
  answer: z.object({ answer, proof: credential<AuthenticationResponseJSON>() }),
};

export interface Outputs {
  pairOptions: PublicKeyCredentialCreationOptionsJSON;
  pair: { code: string };
  unlockOptions: PublicKeyCredentialRequestOptionsJSON;
  unlock: { session: string };
  /** `outcome` is of the last answer that this page gave. */
  waiting: { requests: { id: string; isAbandoned: boolean }[]; outcome?: { message: string; failed: boolean } };
  request: ShownRequest;
  answerOptions: PublicKeyCredentialRequestOptionsJSON;
  answer: { message: string; failed: boolean };
}

export interface ShownRequest {
  project: string;
  client: string;
  action: string;
  reason: string;
  risks: Risk[];
  expiresAt: number;
  detail: string;
  diff?: ShownDiff;
  /** Something that looks like a secret has been hidden. */
  isMasked: boolean;
}

export type CallName = keyof typeof INPUTS;
export type Input<Name extends CallName> = z.infer<(typeof INPUTS)[Name]>;
