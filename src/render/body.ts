import { type Body, hintText, type Lazy, type List, type NextCall, type Text } from "../base/body.js";
import { fairShares } from "../base/budget.js";
import type { Masker } from "../policy/masker.js";
import { listPage, type Page, textPage } from "./pages.js";

export interface View {
  masker: Masker;
  /** Writes out a suggested call. The owner's view has none, and so shows no hints. */
  showCall?: (call: NextCall) => string;
}

type Flexible = List | Text | Lazy;

/** Text, and the callbacks of the list items that are in it. */
interface Rendered {
  text: string;
  shown: (() => void)[];
}

/** A body as masked text. The parts that can be paged share what the others leave of `bytes`. */
export async function renderBody(body: Body, view: View, bytes: number): Promise<string> {
  const { text, shown } = await render(body, view, bytes);
  for (const callback of shown) callback();
  return text;
}

async function render(body: Body, view: View, bytes: number): Promise<Rendered> {
  const flexible: Flexible[] = [];
  const fixed = join(body, view, (part) => {
    flexible.push(part);
    return " ";
  });
  if (flexible.length === 0) return { text: fixed, shown: [] };
  const room = Math.max(0, bytes - Buffer.byteLength(fixed) + flexible.length);
  const pages = new Map<Flexible, Rendered>();
  for (const part of flexible) pages.set(part, await fit(part, view, room));
  const needs = [...pages.values()].map(({ text }) => Buffer.byteLength(text));
  const shares = flexible.length > 1 ? fairShares(needs, room) : needs;
  for (const [index, part] of flexible.entries()) {
    if (shares[index] !== needs[index]) pages.set(part, await fit(part, view, shares[index] ?? 0));
  }
  const text = join(body, view, (part) => pages.get(part)?.text ?? "");
  return { text, shown: [...pages.values()].flatMap(({ shown }) => shown) };
}

async function fit(part: Flexible, view: View, bytes: number): Promise<Rendered> {
  if (part.kind === "lazy") return render(await part.read(bytes), view, bytes);
  const shown: Rendered["shown"] = [];
  const show = (remark: Body) => join(remark, view, () => "");
  const page: Page = {
    masker: view.masker,
    bytes,
    show,
    onShown: (callback) => shown.push(callback),
  };
  return { text: part.kind === "list" ? await listPage(part, page) : textPage(part, page), shown };
}

function join(body: Body, view: View, pageOf: (part: Flexible) => string): string {
  const all = (parts: readonly Body[], separator: string) =>
    parts
      .map((part) => join(part, view, pageOf))
      .filter(Boolean)
      .join(separator);
  if (!body) return "";
  if (typeof body === "string") return view.masker.mask(body);
  if (!("kind" in body)) return all(body, "\n");
  if (body.kind === "sections") return all(body.parts, "\n\n");
  if (body.kind !== "hint") return pageOf(body);
  return view.masker.mask(view.showCall ? hintText(body, view.showCall) : (body.forOwner ?? ""));
}
