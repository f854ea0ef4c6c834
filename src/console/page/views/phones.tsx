import { useState } from "preact/hooks";
import { encode } from "uqr";
import type { Outputs, Permissions } from "../../contract.js";
import { call } from "../api.js";
import { Action } from "../notices.js";
import { When } from "../parts.js";

export function Phones({ phones }: Permissions) {
  const [link, setLink] = useState<Outputs["pairPhone"]>();
  return (
    <section class="panel">
      <h2>Phones</h2>
      {phones.length === 0 && (
        <p class="muted">None is paired. On a paired phone you can allow or deny requests, with a passkey.</p>
      )}
      <ul class="revocable">
        {phones.map(({ id, name, url, usedAt, problem }) => (
          <li key={id}>
            <div>
              {name}
              <p class="muted">
                Answers at {url}. Last used <When time={usedAt} />.
              </p>
              {problem && <p class="more">{problem}</p>}
            </div>
            <Action kind="danger" label={`Unpair ${name}`} run={() => call("unpairPhone", { id })}>
              Unpair
            </Action>
          </li>
        ))}
      </ul>
      <div class="actions">
        <Action run={async () => void setLink(await call("pairPhone", {}))}>Pair a phone</Action>
      </div>
      {link && <Pairing key={link.url} {...link} onPaired={() => setLink(undefined)} />}
    </section>
  );
}

function Pairing({ url, expiresAt, warning, onPaired }: Outputs["pairPhone"] & { onPaired(): void }) {
  const [code, setCode] = useState("");
  const confirm = async () => {
    const done = await call("confirmPhone", { code });
    onPaired();
    return done;
  };
  return (
    <>
      <QrCode text={url} />
      <p>
        Scan this with your phone before <When time={expiresAt} />, or open <code>{url}</code> on it. It then shows a
        code to enter here.
      </p>
      {warning && <p class="more">{warning}</p>}
      <form class="actions phone-code" onSubmit={(event) => event.preventDefault()}>
        <input
          type="text"
          inputMode="numeric"
          autocomplete="off"
          aria-label="The code that your phone shows"
          placeholder="The code that your phone shows"
          onInput={({ currentTarget }) => setCode(currentTarget.value)}
        />
        <Action kind="primary" submits run={confirm}>
          Finish pairing
        </Action>
      </form>
    </>
  );
}

/** Dark on white in both themes, which is what cameras expect. */
function QrCode({ text }: { text: string }) {
  const { data, size } = encode(text, { border: 4 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <svg class="qr" role="img" aria-label="QR code for pairing" viewBox={`0 0 ${size} ${size}`}>
      <path d={squares.join("")} />
    </svg>
  );
}
