// Files that were attached or generated in a ChatGPT chat. The host passes a short-lived link in place of the bytes.

import { askUser, TrestleError } from "../base/errors.js";
import { size } from "../base/wording.js";
import type { Network } from "./network.js";
import { publicOnly } from "./web/addresses.js";

const MAX_ATTACHMENT_BYTES = 50 * 2 ** 20;
const TIMEOUT_MS = 40_000;

const OPENAI = /^[a-z0-9-]+\.oaiusercontent\.com$/;
/** OpenAI has a storage account for each region, but any customer of Azure can register a name of this form. */
const AZURE_ACCOUNT = /^oaisdmntpr[a-z0-9]+\.blob\.core\.windows\.net$/;

/** Throws unless the link leads to one of ChatGPT's file hosts. A request can carry data out, so it matters whose that is. */
export function attachmentLink(link: string | URL): { url: URL; isVerified: boolean } {
  const url = URL.parse(String(link));
  const isPlain = url?.protocol === "https:" && !url.port && !url.username && !url.password;
  if (isPlain && (OPENAI.test(url.hostname) || AZURE_ACCOUNT.test(url.hostname)))
    return { url, isVerified: OPENAI.test(url.hostname) };
  const cause = `${url?.host ? url.origin : "The file's link"} is not one of ChatGPT's file hosts.`;
  throw new TrestleError("refused", cause, "Pass a file of this chat, or write its text with content.");
}

export async function downloadAttachment(network: Network, link: string, signal: AbortSignal): Promise<Buffer> {
  const isPublic = publicOnly();
  const { status, body } = await network
    .download({
      url: attachmentLink(link).url,
      admit: (url, isProxied) => isPublic(attachmentLink(url).url, isProxied),
      maxBytes: MAX_ATTACHMENT_BYTES,
      timeoutMs: TIMEOUT_MS,
      failure: "web_failed",
      signal,
    })
    .catch((error) => {
      if (error.code !== "over_limit") throw error;
      const cause = `The file is larger than the limit of ${size(MAX_ATTACHMENT_BYTES)}.`;
      throw new TrestleError("over_limit", cause, askUser("copy it into the project."));
    });
  if (status === 200) return body;
  const cause = `The file's host answered with status ${status}. Its link may have expired.`;
  throw new TrestleError("web_failed", cause, askUser("attach the file again.", "Send the call again"));
}
