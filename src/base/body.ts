// The body of a result, as data. Only src/render turns it into text, so nothing else masks, cuts or pages it.

/** A call that a result suggests. Without `tool` it is the same call again, with `args` changed. */
export interface NextCall {
  tool?: string;
  args: Record<string, unknown>;
}

/** A line that tells a model what to do next. The owner sees only `forOwner`. */
export interface Hint {
  kind: "hint";
  parts: (string | NextCall)[];
  forOwner?: string;
}

interface Paging {
  /** The call that goes on at an offset, or advice if no call does. By default it is the same call with `offset`. */
  next?: (offset: number) => NextCall | string;
  /** Puts a frame around the page, but not around the line that says how to go on. `shown` counts a list's items. */
  frame?: (page: string, shown: number) => string;
}

export interface List<Item = unknown> extends Paging {
  kind: "list";
  /** All the items, or a function that gives those from `offset` on. Only as many as fit are asked of that. */
  items: readonly Item[] | (() => Iterable<Item> | AsyncIterable<Item>);
  line?(item: Item): string;
  offset?: number;
  /** Needed if `items` is a function, or holds only the first. */
  total?: number;
  /** There are more than `total`, and nobody has counted them. */
  isOpenEnded?: boolean;
  limit?: number;
  /** What the rest is counted in, as in "3 more commits". */
  unit?: string;
  /** Is called with the items on the page that is sent. */
  onShown?(items: Item[]): void;
  /** Follows an item on its line, such as the call that reads the rest of it. */
  note?(item: Item): Body;
  /** The lines are taken from masked text. To mask each again would take most of the time of a read. */
  isMasked?: boolean;
  /** Goes between items in place of a line break. */
  separator?: string;
  /** The items of a page take no more than this, even if there is room. */
  maxBytes?: number;
  /** A longer line is cut to this many characters. */
  longestLine?: number;
}

export interface Text extends Paging {
  kind: "text";
  text: string;
  /** In characters of the masked text. "end" shows as much of the end as fits. */
  offset?: number | "end";
}

/** For a file, a log or a query that is read only as far as fits. It may be called again with less room. */
export interface Lazy {
  kind: "lazy";
  read(bytes: number): Body | Promise<Body>;
}

interface Sections {
  kind: "sections";
  parts: Body[];
}

/** An array is one part to a line. Absent parts are left out. Lists, texts and lazy parts share the room that is left. */
export type Body = string | false | 0 | null | undefined | Hint | List | Text | Lazy | Sections | readonly Body[];

export function callTo(tool: string, args: NextCall["args"] = {}): NextCall {
  return { tool, args };
}

/** As in: hint`To undo this: ${callTo("rollback", { step })}`. */
export function hint(words: TemplateStringsArray, ...values: (string | number | NextCall)[]): Hint {
  const parts = words.flatMap((word, index) => [word, values[index] ?? ""]);
  return { kind: "hint", parts: parts.map((part) => (typeof part === "number" ? String(part) : part)) };
}

export function hintText({ parts }: Hint, showCall: (call: NextCall) => string): string {
  return parts.map((part) => (typeof part === "string" ? part : showCall(part))).join("");
}

export function plainCall({ tool, args }: NextCall): string {
  return `${tool ?? "the same call with"} ${JSON.stringify(args)}`;
}

/** A remark in brackets. Both readers get `fact`, and only a model gets the advice that follows it. */
export function remark(fact: string, advice: Hint): Hint {
  return { kind: "hint", parts: [`[${fact}`, ...advice.parts, "]"], forOwner: `[${fact}.]` };
}

/** Says what is missing, such as "3 more lines", and how to get it. */
export function more(missing: string, next: NextCall | string): Body {
  return remark(missing, typeof next === "string" ? hint`. ${next}` : hint`. Continue: ${next}`);
}

export function list<Item>(options: Omit<List<Item>, "kind">): List {
  return { kind: "list", ...options };
}

export function text(options: Omit<Text, "kind">): Text {
  return { kind: "text", ...options };
}

export function lazy(read: Lazy["read"]): Lazy {
  return { kind: "lazy", read };
}

/** Parts with a blank line between them. */
export function sections(...parts: Body[]): Body {
  return { kind: "sections", parts };
}
