import { createHash } from "node:crypto";
import { html, raw } from "hono/html";
import { visible } from "../../base/visible.js";

/** A second submission would cut off the first, perhaps after the client has taken its code, which works once. */
const SUBMIT_ONCE = `let sentAt = 0;
addEventListener("pageshow", () => { sentAt = 0; });
addEventListener("submit", (event) => {
  if (Date.now() - sentAt < 15000) event.preventDefault();
  else sentAt = Date.now();
});`;
const SCRIPT_HASH = createHash("sha256").update(SUBMIT_ONCE).digest("base64");

export const PAGE_HEADERS = {
  "content-security-policy": `default-src 'none'; script-src 'sha256-${SCRIPT_HASH}'; style-src 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'`,
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
body { max-width: 28rem; margin: 12vh auto; padding: 0 1.25rem; overflow-wrap: anywhere; }
h1 { font-size: 1.4rem; }
code, input { font-family: ui-monospace, monospace; }
code { display: inline-block; }
label { display: block; font-weight: 600; }
input { box-sizing: border-box; width: 100%; margin: .4rem 0 1rem; padding: .6rem; font-size: 1.4rem; letter-spacing: .15em; text-transform: uppercase; }
button { margin-right: .5rem; padding: .55rem 1.2rem; font: inherit; }
button:not([name]) { border: 2px solid #1f5fbf; border-radius: 3px; background: #1f5fbf; color: #fff; }
[role=alert] { padding: .6rem .9rem; border-left: 4px solid #d1453b; background: #d1453b1a; }`;

type Html = ReturnType<typeof html>;

function page(title: string, body: Html): Html {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${raw(STYLE)}</style>
<main><h1>${title}</h1>${body}</main>
</html>`;
}

export function problemPage(cause: string): Html {
  return page(
    "Trestle cannot go on with this sign-in",
    html`<p role="alert">${visible(cause)}</p><p>Start again from the app that sent you here.</p>`,
  );
}

export interface SignIn {
  clientName: string;
  /** Where the browser returns to. Unlike the name, it cannot be made up. */
  returnHost: string;
  wantsWrite: boolean;
  /** Names this page to `trestle pair --for`. */
  page: string;
}

export function consentPage(
  { clientName, returnHost, wantsWrite, page: id }: SignIn,
  refused?: "none" | "wrong" | "spent",
): Html {
  const alerts = {
    none: html`No code is waiting: one works once, and for five minutes. Run <code>trestle pair</code> for a new one.`,
    wrong: html`That is not the code. Check it and try again.`,
    spent: html`Too many wrong codes were tried, here or by someone else. Run <code>trestle pair --for ${id}</code> for one that only this page can use.`,
  };
  return page(
    "Connect to Trestle",
    html`<p>An app at <strong>${returnHost}</strong>, which calls itself “${visible(clientName)}”, asks to
${wantsWrite ? "read and change" : "read"} your projects. Go on only if you started this yourself, just now.</p>
${refused && html`<p role="alert">${alerts[refused]}</p>`}
<form method="post">
<label for="code">Pairing code</label>
Run <code>trestle pair</code> on the machine that Trestle runs on.
<input id="code" name="code" placeholder="XXXX-XXXX" autocomplete="one-time-code" spellcheck="false" maxlength="40" required autofocus>
<button>Connect</button><button name="cancel" value="yes" formnovalidate>Cancel</button>
</form>
<script>${raw(SUBMIT_ONCE)}</script>`,
  );
}
