import { basename } from "node:path";
import { TrestleError } from "../../base/errors.js";
import { digest, newSecret } from "../../base/ids.js";
import type { Approval } from "../../policy/approvals.js";
import { maskedRequest } from "../../policy/display.js";
import { Masker } from "../../policy/masker.js";
import { answerRequest, isAbandoned, type Outcome, outcomeOf } from "../../tools/answering.js";
import type { Services } from "../../tools/services.js";
import type { CallName, Input, Outputs, ShownRequest } from "./contract.js";
import { Passkeys } from "./passkeys.js";
import { Phones } from "./phones.js";

const UNLOCKED_MS = 30 * 60_000;
/** The owner counts as present for this long after the page last asked. */
const LINGER_MS = 5000;

export interface Visitor {
  session: string;
  userAgent: string;
}

export type Handlers = {
  [Name in CallName]: (input: Input<Name>, visitor: Visitor) => Outputs[Name] | Promise<Outputs[Name]>;
};

/** A page that a passkey has unlocked. It can read what waits, and each answer takes the passkey again. */
interface Session {
  phoneId: string;
  expiresAt: number;
  answered?: { id: string; masker: Masker };
}

export function phoneCalls(origin: string, services: Services): Handlers {
  const { store, approvals, log } = services;
  const phones = new Phones(store);
  const passkeys = new Passkeys(origin, phones);
  const sessions = new Map<string, Session>();

  /** The store is asked each time, so that unpairing takes effect at once. */
  function admit(visitor: Visitor) {
    const session = sessions.get(digest(visitor.session));
    const phone = session && phones.at(origin).find(({ id }) => id === session.phoneId);
    if (phone && session.expiresAt > Date.now()) return { session, phone };
    throw new TrestleError("invalid_session", "This page is locked.", "Unlock it with your passkey.");
  }

  function watchBriefly(): void {
    const stopWatching = approvals.watch();
    const stopOrLog = () => {
      try {
        stopWatching();
      } catch (error) {
        log.write("the phone's leaving could not be recorded", error);
      }
    };
    setTimeout(stopOrLog, LINGER_MS).unref();
  }

  return {
    pairOptions({ link }) {
      phones.checkLink(origin, link);
      return passkeys.creationOptions({ link });
    },
    async pair({ link, passkey }, { userAgent }) {
      phones.checkLink(origin, link);
      const name = /iPhone|iPad|Android/.exec(userAgent)?.[0] ?? "Phone";
      return { code: phones.offer(origin, link, { ...(await passkeys.verifyNew({ link }, passkey)), name }) };
    },
    unlockOptions: () => passkeys.requestOptions("unlock"),
    async unlock({ proof }) {
      const [{ id }, session] = [await passkeys.verify("unlock", proof), newSecret()];
      for (const [key, { expiresAt }] of sessions) if (expiresAt <= Date.now()) sessions.delete(key);
      sessions.set(digest(session), { phoneId: id, expiresAt: Date.now() + UNLOCKED_MS });
      return { session };
    },
    waiting(_input, visitor) {
      const { answered } = admit(visitor).session;
      watchBriefly();
      return {
        requests: approvals.pending().map((each) => ({ id: each.id, isAbandoned: isAbandoned(services, each) })),
        outcome: answered && masked(outcomeOf(services, approvals.summary(answered.id)), answered.masker),
      };
    },
    async request({ id }, visitor) {
      admit(visitor);
      const approval = approvals.get(id);
      if (approval.state === "pending") return shown(approval, await maskerOf(services, approval.project));
      throw new TrestleError("not_found", "This no longer waits.", "It was answered, or has expired.");
    },
    // A request never changes, so its id stands for all that was shown.
    answerOptions: ({ answer }, visitor) => passkeys.requestOptions({ answer }, admit(visitor).phone),
    async answer({ answer, proof }, visitor) {
      const { session } = admit(visitor);
      const { id, decision, reason } = answer;
      const masker = await maskerOf(services, approvals.summary(id).project);
      await passkeys.verify({ answer }, proof);
      const outcome = await answerRequest(services, id, decision, "phone", { reason });
      session.answered = { id, masker };
      return masked(outcome, masker);
    },
  };
}

/** The request may come from a stdio server, whose project lies outside this server's roots. */
async function maskerOf({ projects, roots }: Services, project: string): Promise<Masker> {
  try {
    return (await projects.within(roots.only(project)).open(project)).masker;
  } catch {
    // Its folder has gone, and with it the secrets that only it could name.
    return new Masker();
  }
}

function masked({ message, failed }: Outcome, masker: Masker) {
  return { message: masker.mask(message), failed };
}

/** Unlike the console, this passes through the tunnel's provider, so it is masked. */
function shown(approval: Approval, masker: Masker): ShownRequest {
  const { project, client, risks, expiresAt } = approval;
  return { project: basename(project), client, risks, expiresAt, ...maskedRequest(approval, masker) };
}
