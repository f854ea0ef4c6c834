import { generateKeyPairSync, sign } from "node:crypto";
import { isIPv4 } from "node:net";

/** One ASN.1 value in DER. Text is taken as hex. */
function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part, "hex")));
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.of(tag, ...length), body]);
}
const sequence = (...parts) => der(0x30, ...parts);
const utcTime = (text) => der(0x17, Buffer.from(text));

const ECDSA_WITH_SHA256 = sequence(der(0x06, "2a8648ce3d040302"));
const COMMON_NAME = der(0x06, "550403");
const SUBJECT_ALT_NAME = der(0x06, "551d11");

/** A new key and a self-signed certificate (RFC 5280) for these hosts, in PEM. Node.js can only read certificates. */
export function selfSigned(...hosts) {
  const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const name = sequence(der(0x31, sequence(COMMON_NAME, der(0x0c, Buffer.from("test")))));
  const altNames = hosts.map((host) =>
    isIPv4(host) ? der(0x87, host.split(".").map(Number)) : der(0x82, Buffer.from(host)),
  );
  const [version3, serial] = [der(0xa0, der(0x02, "02")), der(0x02, "01")];
  const validity = sequence(utcTime("200101000000Z"), utcTime("491231000000Z"));
  const extensions = der(0xa3, sequence(sequence(SUBJECT_ALT_NAME, der(0x04, sequence(...altNames)))));
  const subjectKey = publicKey.export({ type: "spki", format: "der" });
  const body = sequence(version3, serial, ECDSA_WITH_SHA256, name, validity, name, subjectKey, extensions);
  const base64 = sequence(body, ECDSA_WITH_SHA256, der(0x03, "00", sign("sha256", body, privateKey))).toString(
    "base64",
  );
  return {
    key: privateKey.export({ type: "pkcs8", format: "pem" }),
    cert: `-----BEGIN CERTIFICATE-----\n${base64.match(/.{1,64}/g).join("\n")}\n-----END CERTIFICATE-----\n`,
  };
}
