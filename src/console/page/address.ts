import { useState } from "preact/hooks";

/** A choice that is kept in the address, so that it outlives a reload and each tab has its own. */
export function useParameter(name: string): [value: string | undefined, set: (value?: string) => void] {
  const [value, setValue] = useState(() => new URLSearchParams(location.search).get(name) || undefined);
  const set = (next?: string) => {
    const address = new URL(location.href);
    if (next) address.searchParams.set(name, next);
    else address.searchParams.delete(name);
    history.replaceState(null, "", address);
    setValue(next || undefined);
  };
  // Back and Forward bring an older address with them, while the choice on the screen stays.
  if ((new URLSearchParams(location.search).get(name) || undefined) !== value) set(value);
  return [value, set];
}
