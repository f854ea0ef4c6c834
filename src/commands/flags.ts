/** Each field lists flags, separated by white space. `-NUM` stands for a count such as `-20`. */
export interface Grammar {
  switches: string;
  /** Take a value, attached or as the next argument. */
  valued?: string;
  /** Take a value only when it is attached. */
  optional?: string;
}

export interface Flag {
  name: string;
  value?: string;
}

export interface Parsed {
  flags: Flag[];
  unknown: string[];
  operands: string[];
  /** What follows `--`, if there is one. */
  afterDashes?: string[];
}

export function lists(list: string | undefined, word: string): boolean {
  return word !== "" && list !== undefined && list.split(/\s+/).includes(word);
}

export function hasFlag(flags: readonly Flag[], names: string): boolean {
  return flags.some((flag) => lists(names, flag.name));
}

/** Reads on past an unknown flag, so that a private path after it is still found. */
export function parse(args: readonly string[], grammar: Grammar): Parsed {
  const parsed: Parsed = { flags: [], unknown: [], operands: [] };
  const queue = [...args];
  for (let arg = queue.shift(); arg !== undefined; arg = queue.shift()) {
    if (arg === "--") return { ...parsed, afterDashes: queue };
    if (arg === "-" || !arg.startsWith("-")) parsed.operands.push(arg);
    else if (/^-\d+$/.test(arg) && lists(grammar.switches, "-NUM")) parsed.flags.push({ name: arg });
    else {
      for (const { name, value } of arg.startsWith("--") ? [splitLong(arg)] : splitCluster(arg, grammar)) {
        const needsValue = lists(grammar.valued, name);
        const given = needsValue ? (value ?? queue.shift()) : value;
        const fits = given === undefined ? lists(grammar.switches, name) : needsValue;
        if (fits || lists(grammar.optional, name)) parsed.flags.push({ name, value: given });
        else parsed.unknown.push(name);
      }
    }
  }
  return parsed;
}

function splitLong(arg: string): Flag {
  const equals = arg.indexOf("=");
  return equals < 0 ? { name: arg } : { name: arg.slice(0, equals), value: arg.slice(equals + 1) };
}

function splitCluster(arg: string, { valued, optional }: Grammar): Flag[] {
  const flags: Flag[] = [];
  for (let at = 1; at < arg.length; at++) {
    const name = `-${arg.charAt(at)}`;
    if (lists(valued, name) || lists(optional, name))
      return [...flags, { name, value: arg.slice(at + 1) || undefined }];
    flags.push({ name });
  }
  return flags;
}

/** A spelling that every version of a program reads as `parse` did: ripgrep would take `-f=x` for `-f x`. */
export function spell({ name, value }: Flag, detached?: string): string[] {
  if (value === undefined) return [name];
  if (name.startsWith("--")) return [`${name}=${value}`];
  return lists(detached, name) || value === "" ? [name, value] : [name + value];
}
