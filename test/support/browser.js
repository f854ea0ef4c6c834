import { findProgram } from "./needs.js";

/** The system's own Chromium, kept from calling home. */
export async function launchBrowser() {
  const executablePath = findProgram("chromium");
  if (!executablePath) throw new Error("This needs chromium on PATH.");
  const { chromium } = await import("playwright-core");
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
}
