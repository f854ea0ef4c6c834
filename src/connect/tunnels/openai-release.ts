import { posix } from "node:path";
import { unzipSync } from "fflate";
import { TrestleError } from "../../base/errors.js";
import { writeWhole } from "../../base/files.js";
import { digest } from "../../base/ids.js";
import { platform } from "../../base/platform/index.js";
import { decode } from "../../base/text.js";
import type { TunnelServices } from "./tunnel.js";

export const RELEASES = "https://github.com/openai/tunnel-client/releases";

/** Puts the latest release's tunnel-client into Trestle's home, if the archive has the checksum that the release lists. */
export async function downloadTunnelClient(releases: string, { home, network }: TunnelServices): Promise<string> {
  const byHand = `Install it yourself from ${RELEASES}, then run setup again.`;
  const get = async (path: string, maxBytes: number) => {
    const url = new URL(`${releases}/${path}`);
    const { ok, status, body } = await network.download({ url, maxBytes, timeoutMs: 600_000, failure: "system_error" });
    if (ok) return body;
    throw new TrestleError("system_error", `${url} answered HTTP ${status}.`, byHand);
  };

  const target = `${process.platform.replace("win32", "windows")}-${process.arch === "x64" ? "amd64" : process.arch}`;
  const sums = decode(await get("latest/download/SHA256SUMS.txt", 2 ** 20));
  const line = new RegExp(`^([0-9a-f]{64})\\s+\\*?(?:\\./)?(tunnel-client-(v[\\d.]+)-${target}\\.zip)\\s*$`, "m");
  const [, checksum, archiveName, version] = line.exec(sums) ?? [];
  if (!archiveName) throw new TrestleError("not_found", `The latest release has no archive for ${target}.`, byHand);

  const archive = await get(`download/${version}/${archiveName}`, 300 * 2 ** 20);
  if (digest(archive) !== checksum) {
    const cause = `${archiveName} does not have the checksum that SHA256SUMS.txt lists, so it was thrown away.`;
    throw new TrestleError("verification_failed", cause, "Try again later, or from another network.");
  }
  const name = `tunnel-client${platform.programEnding}`;
  const [program] = Object.values(
    unzipSync(archive, { filter: (entry) => posix.basename(entry.name) === name && !entry.name.endsWith("/") }),
  );
  if (!program) throw new TrestleError("not_found", `${archiveName} holds no ${name}.`, byHand);
  const path = home.path("tunnels", name);
  writeWhole(path, program, { mode: 0o700 });
  return path;
}
