import { createHmac } from "node:crypto";
import type { AdapterPayload } from "oidc-provider";
import * as z from "zod";
import { isSecureUrl } from "../../base/connect-settings.js";
import { isSameSecret, newSecret } from "../../base/ids.js";
import { clip } from "../../base/wording.js";

export const AUTH_METHODS = ["none", "client_secret_basic", "client_secret_post", "private_key_jwt"] as const;

const address = z.string().refine((text) => {
  const url = URL.parse(text);
  return isSecureUrl(url) && !text.includes("#");
}, "must be an https or loopback address with no fragment");

/** What Trestle keeps of a registration. RFC 7591 lets a server drop the rest. */
export const registration = z
  .object({
    redirect_uris: z.array(address).min(1),
    client_name: z
      .string()
      .transform((name) => clip(name, 60))
      .optional(),
    token_endpoint_auth_method: z.enum(AUTH_METHODS).default("client_secret_basic"),
    jwks_uri: address.optional(),
  })
  .refine((kept) => JSON.stringify(kept).length <= 1000, "the addresses are too long");

/**
 * Dynamic registration with nothing stored: a client's id is its registration, signed, and its secret follows from the
 * id. So it survives restarts, and a flood of registrations can neither fill the store nor push a real one out.
 */
export class Clients {
  constructor(private readonly key: string) {}

  register(kept: z.infer<typeof registration>): AdapterPayload {
    const body = Buffer.from(JSON.stringify([newSecret(4), kept])).toString("base64url");
    return this.metadata(`${body}.${this.sign("id", body)}`, kept);
  }

  find(id: string): AdapterPayload | undefined {
    const [body = ""] = id.split(".");
    if (!isSameSecret(id, `${body}.${this.sign("id", body)}`)) return undefined;
    return this.metadata(id, JSON.parse(Buffer.from(body, "base64url").toString())[1]);
  }

  private metadata(id: string, kept: z.infer<typeof registration>): AdapterPayload {
    const hasSecret = kept.token_endpoint_auth_method.startsWith("client_secret");
    return {
      ...kept,
      client_id: id,
      ...(hasSecret && { client_secret: this.sign("secret", id), client_secret_expires_at: 0 }),
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
    };
  }

  private sign(purpose: "id" | "secret", text: string): string {
    return createHmac("sha256", this.key).update(`client-${purpose}:${text}`).digest("base64url");
  }
}
