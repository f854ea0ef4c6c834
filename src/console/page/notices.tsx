import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import { visibleLines } from "../../base/visible.js";
import type { Done } from "../contract.js";
import { messageOf } from "./api.js";

const SHOWN_MS = 5000;
const READING_MS = 500;

interface Notice extends Done {
  failed?: boolean;
  undo?: () => Promise<Notice>;
}

const Tell = createContext((_notice?: Notice) => {});

/** Says how the owner's last action went. An offer to undo stays until it is dismissed, and a failure or a warning until the view changes. */
export function Notices({ children }: { children: ComponentChildren }) {
  const [notice, tell] = useState<Notice>();
  useEffect(() => {
    if (!notice || notice.failed || notice.undo || notice.stays) return;
    const timer = setTimeout(() => tell(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [notice]);
  useEffect(() => {
    // It would cover a part of the next view, such as a request's risk.
    const dismiss = () => tell((shown) => (shown?.undo ? shown : undefined));
    addEventListener("hashchange", dismiss);
    return () => removeEventListener("hashchange", dismiss);
  }, []);
  return (
    <Tell.Provider value={tell}>
      {children}
      <div class="notices" role="status">
        {notice && (
          <div class={notice.failed ? "notice failed" : "notice"}>
            <p>{visibleLines(notice.message)}</p>
            {notice.undo && <Action run={notice.undo}>Undo</Action>}
            <button type="button" class="quiet" onClick={() => tell(undefined)}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </Tell.Provider>
  );
}

/** False while `shown` is missing or has only just appeared: a click or a key that soon was meant for what went before. */
export function useIsRead(shown: string | undefined): boolean {
  const [read, setRead] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setRead(shown), READING_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return shown !== undefined && shown === read;
}

interface ActionProps {
  run(): Promise<Notice | undefined>;
  children: ComponentChildren;
  kind?: "primary" | "danger";
  disabled?: boolean;
  /** A letter that presses it together with Alt. A bare letter could be meant for the chat beside the page. */
  shortcut?: string;
  label?: string;
  /** Enter in a field of its form presses it. */
  submits?: boolean;
}

/** A button that does one thing at a time, and reports how it went. */
export function Action({ run, children, kind, disabled, shortcut, label, submits }: ActionProps) {
  const tell = useContext(Tell);
  const [isBusy, setBusy] = useState(false);
  const press = async () => {
    if (isBusy || disabled) return;
    setBusy(true);
    tell(await run().catch((error) => ({ message: messageOf(error), failed: true })));
    setBusy(false);
  };
  useEffect(() => {
    const listen = (event: KeyboardEvent) => {
      // AltGr, with which some layouts type letters, comes as Ctrl and Alt. On a Mac, Alt changes `key`.
      const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
      if (letter !== shortcut || !event.altKey || event.ctrlKey || event.metaKey || event.repeat) return;
      event.preventDefault();
      press();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  });
  return (
    <button
      type={submits ? "submit" : "button"}
      class={kind}
      disabled={disabled}
      aria-busy={isBusy}
      aria-label={label}
      aria-keyshortcuts={shortcut && `Alt+${shortcut}`}
      // By the second half of a double click, another button may have moved here.
      onClick={({ detail }) => detail < 2 && press()}
    >
      {children}
      {shortcut && <kbd>Alt {shortcut}</kbd>}
    </button>
  );
}
