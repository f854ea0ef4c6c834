import { newSecret } from "../../base/ids.js";
import type { Admission } from "../../sources/network.js";
import { healthProof } from "../gateway/gateway.js";
import { asProblem, type Problem, type TunnelServices } from "./tunnel.js";

/** Goes out to a public address and sees whether the request comes back in at this home's gateway. */
export async function reachGateway(
  origin: string | undefined,
  { home, network }: TunnelServices,
  fix: string,
  admit?: Admission,
): Promise<Problem | undefined> {
  if (!origin) return { cause: "It has no public address yet.", fix };
  const challenge = newSecret(8);
  const url = new URL(`/healthz?challenge=${challenge}`, origin);
  try {
    const { status, body } = await network.download({
      url,
      admit,
      timeoutMs: 10_000,
      maxBytes: 2 ** 20,
      failure: "system_error",
    });
    if (String(body) === healthProof(home, challenge)) return undefined;
    return { cause: `${origin} does not lead to this Trestle's gateway: it answers HTTP ${status}.`, fix };
  } catch (error) {
    return { cause: asProblem(error).cause, fix };
  }
}
