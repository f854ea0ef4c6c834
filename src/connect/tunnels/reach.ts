import { newSecret } from "../../base/ids.js";
import { healthProof } from "../gateway/gateway.js";
import { failureOf, getOutside } from "../outside.js";
import type { Problem, Surroundings } from "./tunnel.js";

/** Goes out to a public address and sees whether the request comes back in at this home's gateway. */
export async function reachGateway(
  url: string | undefined,
  { home, settings }: Surroundings,
  fix: string,
): Promise<Problem | undefined> {
  if (!url) return { cause: "It has no public address yet.", fix };
  const challenge = newSecret(8);
  try {
    const answer = await getOutside(`${url}/healthz?challenge=${challenge}`, settings.proxy, {
      timeoutMs: 10_000,
      maxBytes: 65_536,
    });
    if (answer.toString() === healthProof(home, challenge)) return undefined;
    return { cause: `${url} answers, but it is not this Trestle's gateway.`, fix };
  } catch (error) {
    return { cause: `${url} does not lead here: ${failureOf(error)}.`, fix };
  }
}
