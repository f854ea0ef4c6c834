import { keepStart } from "../base/budget.js";
import { count, lines } from "../base/wording.js";
import { callText } from "./tool.js";

interface Paged {
  tool: string;
  input: { offset?: number };
  head: string;
  /** From `offset` on, masked, each with the separator that leads it. Only those that fit are asked for. */
  items: Iterable<string> | AsyncIterable<string>;
  total: number;
}

/** The head, as many items as fit in `bytes`, and the call that goes on from there. */
export async function page({ tool, input, head, items, total }: Paged, bytes: number): Promise<string> {
  const { offset = 0 } = input;
  if (offset > 0 && offset >= total) return lines(head, `[Offset ${offset} is past the end, at ${total}.]`);
  const more = (next: number) => `[${total - next} more. Continue: ${callText(tool, { ...input, offset: next })}]`;
  let left = bytes - Buffer.byteLength(head + more(0)) - 20;
  let [text, next] = [head, offset];
  for await (const item of items) {
    if (next > offset && Buffer.byteLength(item) > left) break;
    text += keepStart(item, left, "They do not fit.");
    left -= Buffer.byteLength(item);
    next++;
  }
  return lines(text, next < total && more(next));
}

/** Such as "; left out: 2 hidden files, 1 private file", for the kinds of which there are any. */
export function leftOut(...kinds: [amount: number, what: string, remark?: string][]): string {
  const parts = kinds.flatMap(([amount, what, remark = ""]) => (amount > 0 ? count(amount, what) + remark : []));
  return parts.length > 0 ? `; left out: ${parts.join(", ")}` : "";
}
