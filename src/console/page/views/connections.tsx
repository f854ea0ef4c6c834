import { useState } from "preact/hooks";
import { visible } from "../../../base/visible.js";
import type { Outputs, Permissions } from "../../contract.js";
import { call } from "../api.js";
import { Action } from "../notices.js";
import { Badge, ErrorMessage, ProjectName, When } from "../parts.js";
import { useCall } from "../use-call.js";
import { Phones } from "./phones.js";

/** A check of the path sends requests through each tunnel. */
const HEALTH_MS = 30_000;

export function Connections() {
  const { data, error } = useCall("permissions", {});
  const [checks, setChecks] = useState(0);
  if (!data) return <ErrorMessage error={error} />;
  return (
    <>
      <Health key={checks} checkAgain={() => setChecks(checks + 1)} />
      <Mode {...data} />
      <Remembered {...data} />
      <Clients {...data} />
      <Phones {...data} />
      <div class="actions">
        <Action run={() => call("signOut", {})}>Sign every browser out of the console</Action>
      </div>
    </>
  );
}

function Health({ checkAgain }: { checkAgain(): void }) {
  const { data, error } = useCall("health", {}, { restMs: HEALTH_MS });
  return (
    <section class="panel">
      <h2>Health</h2>
      <ErrorMessage error={error} />
      {!data && !error && <p class="muted">Checking each link…</p>}
      <ul class="marked">
        {data?.map(({ name, state, detail, fix }) => (
          <li key={name}>
            <Badge word={state === "warn" ? "note" : state} />
            <div>
              <strong>{name}</strong> {visible(detail)}
              {fix && <p class="muted">{visible(fix)}</p>}
            </div>
          </li>
        ))}
      </ul>
      <div class="actions">
        <button type="button" onClick={checkAgain}>
          Check again
        </button>
      </div>
    </section>
  );
}

function Mode({ mode }: Permissions) {
  const other = mode === "auto" ? "normal" : "auto";
  return (
    <section class="panel">
      <h2>Approval mode: {mode}</h2>
      <p>
        Tests, builds and other ordinary commands {mode === "auto" ? "run unasked, in the sandbox" : "ask you first"}.
        Deleting outright, the network, protected files and leaving the sandbox ask in both modes.
      </p>
      <div class="actions">
        <Action run={() => call("setMode", { mode: other })}>Switch to {other}</Action>
      </div>
    </section>
  );
}

function Remembered({ remembered }: Permissions) {
  return (
    <section class="panel">
      <h2>Always allowed</h2>
      {remembered.length === 0 && (
        <p class="muted">None. “Always allow” or “Allow this prefix” on an approval adds a rule here.</p>
      )}
      <ul class="revocable">
        {remembered.map(({ id, action, project }) => (
          <li key={id}>
            <div>
              <code>{visible(action)}</code>
              <p class="muted">
                <ProjectName path={project} />
              </p>
            </div>
            <Action kind="danger" label={`Revoke ${visible(action)}`} run={() => call("forget", { id })}>
              Revoke
            </Action>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Clients({ grants, publicUrls }: Permissions) {
  const [pairing, setPairing] = useState<Outputs["pair"]>();
  const pair = (scope: "read" | "write") => async () => void setPairing(await call("pair", { scope }));
  return (
    <section class="panel">
      <h2>Clients at the gateway</h2>
      {grants.length === 0 && <p class="muted">None has signed in.</p>}
      <ul class="revocable">
        {grants.map(({ id, client, allows, origin, usedAt }) => (
          <li key={id}>
            <div>
              {visible(client)}
              <p class="muted">
                May {visible(allows)} at {origin}. Last used <When time={usedAt} />.
              </p>
            </div>
            <Action kind="danger" label={`Revoke ${visible(client)}`} run={() => call("revoke", { id })}>
              Revoke
            </Action>
          </li>
        ))}
      </ul>
      {publicUrls.length === 0 ? (
        <p>
          No gateway is running. <code>trestle setup</code> adds a tunnel.
        </p>
      ) : (
        <div class="actions">
          <Action run={pair("write")}>New pairing code</Action>
          <Action run={pair("read")}>New code for reading only</Action>
        </div>
      )}
      {pairing && pairing.expiresAt > Date.now() && (
        <p>
          <output class="code">{pairing.code}</output>
          Enter it on the page that opens when you add {publicUrls.join(" or ")}. It works once, until{" "}
          <When time={pairing.expiresAt} />.
        </p>
      )}
    </section>
  );
}
