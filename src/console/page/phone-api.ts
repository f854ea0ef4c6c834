import { startAuthentication, startRegistration } from "@simplewebauthn/browser";
import type { CallName, Input, Outputs } from "../../connect/phone/contract.js";
import { SignedOut } from "./api.js";

const UNREACHABLE = "Trestle does not answer. Your computer may be asleep, or its tunnel may have a new address.";

/** It is stored nowhere, so a reload locks the page. */
let session = "";

export async function call<Name extends CallName>(name: Name, input: Input<Name>): Promise<Outputs[Name]> {
  const response = await fetch(`/phone/api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", "x-trestle-phone": session },
    body: JSON.stringify(input),
  }).catch(() => Promise.reject(new Error(UNREACHABLE)));
  const output = await response.json().catch(() => undefined);
  if (response.ok && output) return output;
  if (response.status === 401) throw new SignedOut(output?.message);
  if (response.status === 404) throw new SignedOut("No phone is paired at this address any more.");
  throw new Error(output?.message ?? output?.error?.message ?? UNREACHABLE);
}

/** Returns the code that the owner enters on their computer. */
export async function pair(link: string): Promise<string> {
  const passkey = await startRegistration({ optionsJSON: await call("pairOptions", { link }) }).catch(explain);
  return (await call("pair", { link, passkey })).code;
}

export async function unlock(): Promise<void> {
  const proof = await startAuthentication({ optionsJSON: await call("unlockOptions", {}) }).catch(explain);
  ({ session } = await call("unlock", { proof }));
}

export async function sendAnswer(answer: Input<"answer">["answer"]): Promise<Outputs["answer"]> {
  const proof = await startAuthentication({ optionsJSON: await call("answerOptions", { answer }) }).catch(explain);
  return call("answer", { answer, proof });
}

/** A browser gives one error for a prompt that was dismissed and for a passkey that it lacks. */
function explain(error: Error): never {
  throw error.name === "NotAllowedError" ? new Error("No passkey was given, so nothing was done.") : error;
}
