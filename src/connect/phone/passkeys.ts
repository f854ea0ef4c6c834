import { createHmac } from "node:crypto";
import {
  type AuthenticationResponseJSON,
  generateAuthenticationOptions,
  generateRegistrationOptions,
  type RegistrationResponseJSON,
  verifyAuthenticationResponse,
  verifyRegistrationResponse,
} from "@simplewebauthn/server";
import { decodeAttestationObject } from "@simplewebauthn/server/helpers";
import { TrestleError } from "../../base/errors.js";
import { fingerprint, isSameSecret, newSecret } from "../../base/ids.js";
import type { Passkey, Phone, Phones } from "./phones.js";

const CHALLENGE_MS = 2 * 60_000;

/**
 * WebAuthn at one public address. A challenge is signed together with its `purpose`, so a proof for one thing is no
 * proof for another. It is stored only once it has been met, so strangers cannot fill the memory.
 */
export class Passkeys {
  private readonly key = newSecret();
  private readonly spent = new Set<string>();
  private readonly rpID: string;

  constructor(
    private readonly origin: string,
    private readonly phones: Phones,
  ) {
    this.rpID = new URL(origin).hostname;
  }

  creationOptions(purpose: unknown) {
    return generateRegistrationOptions({
      rpID: this.rpID,
      rpName: "Trestle",
      userName: "Trestle approvals",
      challenge: this.challenge(purpose),
      timeout: CHALLENGE_MS,
      // The phone must find its passkey by itself, since a stranger is not told which ones there are.
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
    });
  }

  async verifyNew(purpose: unknown, response: RegistrationResponseJSON): Promise<Passkey> {
    const { credential } = await orRefuse(async () => {
      // No attestation is asked for. Given certificates, the library would fetch the addresses that they name.
      const attestation = decodeAttestationObject(bytesOf(response.response.attestationObject));
      if (!["none", "packed"].includes(attestation.get("fmt")) || attestation.get("attStmt").get("x5c")) return;
      return (await verifyRegistrationResponse({ response, ...this.expectations(purpose) })).registrationInfo;
    });
    const publicKey = Buffer.from(credential.publicKey).toString("base64url");
    return { credentialId: credential.id, publicKey, counter: credential.counter };
  }

  requestOptions(purpose: unknown, phone?: Phone) {
    return generateAuthenticationOptions({
      rpID: this.rpID,
      challenge: this.challenge(purpose),
      timeout: CHALLENGE_MS,
      userVerification: "required",
      allowCredentials: phone && [{ id: phone.credentialId }],
    });
  }

  /** The paired phone that has made this proof. */
  verify(purpose: unknown, response: AuthenticationResponseJSON): Promise<Phone> {
    return orRefuse(async () => {
      const phone = this.phones.at(this.origin).find(({ credentialId }) => credentialId === response.id);
      if (!phone) return undefined;
      const credential = { id: phone.credentialId, publicKey: bytesOf(phone.publicKey), counter: phone.counter };
      const expected = { response, credential, ...this.expectations(purpose) };
      const { verified, authenticationInfo } = await verifyAuthenticationResponse(expected);
      // A passkey that is synced between devices keeps its counter at 0, so that cannot show a replay.
      const { challenge } = JSON.parse(Buffer.from(response.response.clientDataJSON, "base64url").toString());
      if (!verified || this.spent.has(challenge)) return undefined;
      this.spent.add(challenge);
      setTimeout(() => this.spent.delete(challenge), 2 * CHALLENGE_MS).unref();
      this.phones.noteUse(phone.id, authenticationInfo.newCounter);
      return phone;
    });
  }

  private expectations(purpose: unknown) {
    const expectedChallenge = (encoded: string) => {
      const given = Buffer.from(encoded, "base64url").toString();
      const [expiresAt, nonce] = given.split(".");
      return Number(expiresAt) > Date.now() && isSameSecret(given, this.challenge(purpose, Number(expiresAt), nonce));
    };
    return { expectedChallenge, expectedOrigin: this.origin, expectedRPID: this.rpID, requireUserVerification: true };
  }

  private challenge(purpose: unknown, expiresAt = Date.now() + CHALLENGE_MS, nonce = newSecret(16)): string {
    const signed = fingerprint([purpose, expiresAt, nonce]);
    return `${expiresAt}.${nonce}.${createHmac("sha256", this.key).update(signed).digest("hex")}`;
  }
}

function bytesOf(base64url: string): Uint8Array<ArrayBuffer> {
  return new Uint8Array(Buffer.from(base64url, "base64url"));
}

/** Every failure reads the same, since a stranger may be asking. */
async function orRefuse<T>(check: () => Promise<T | undefined>): Promise<T> {
  const result = await check().catch(() => undefined);
  if (result) return result;
  const next = "Try again. If you have just scanned the QR code, first enter the phone's code on your computer.";
  throw new TrestleError("refused", "That passkey was not accepted.", next);
}
