import type { CallName, Input, Outputs } from "../contract.js";

const KEY = "trestle-key";

export class SignedOut extends Error {}

/** A link from `trestle console` leaves the key in the address, where it must not stay. */
export function takeKeyFromAddress(): void {
  const key = /^#key\/(\w+)$/.exec(location.hash)?.[1];
  if (!key) return;
  localStorage.setItem(KEY, key);
  history.replaceState(null, "", "/");
}

export async function call<Name extends CallName>(name: Name, input: Input<Name>): Promise<Outputs[Name]> {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { "content-type": "application/json", "x-trestle-console": localStorage.getItem(KEY) ?? "" },
    body: JSON.stringify(input),
  }).catch(() => Promise.reject(new Error("Trestle does not answer. Is trestle start still running?")));
  const output = await response.json();
  if (response.ok) return output;
  throw response.status === 401 ? new SignedOut(output.message) : new Error(output.message ?? output.error?.message);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function pause(ms: number): Promise<void> {
  return new Promise((resume) => setTimeout(resume, ms));
}
