/**
 * A file at one moment, as "MODE ID": its type and permissions in octal, and the id of its bytes in the shadow. Unlike
 * the mode in a git tree, this one has all the permissions.
 */
export type Version = string;

/** Something that existed, and whose bytes were not saved: it was too large, or it can be rebuilt. */
export const UNSAVED: Version = "0 unsaved";

const LINK = 0o120000;
const FILE = 0o100000;

/** What happened to one path. A missing side means that there was no file. */
export interface Change {
  path: string;
  before?: Version;
  after?: Version;
  /** It changed while a command ran. A save by the owner in that time would look the same. */
  uncertain?: boolean;
}

/** A link has no `permissions`. */
export function versionOf(id: string, permissions?: number): Version {
  return `${(permissions === undefined ? LINK : FILE | (permissions & 0o7777)).toString(8)} ${id}`;
}

export function idOf(version: Version): string {
  return version.slice(version.indexOf(" ") + 1);
}

export function permissionsOf(version: Version): number | undefined {
  const mode = Number.parseInt(version, 8);
  return mode === LINK ? undefined : mode & 0o7777;
}

/** The version as a git tree has it. */
export function treeEntry(version: Version): string {
  const permissions = permissionsOf(version);
  return versionOf(idOf(version), permissions === undefined ? undefined : permissions & 0o100 ? 0o755 : 0o644);
}

/** The changes of each path, in their order. */
export function byPath<T extends Change>(changes: Iterable<T>): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const change of changes) {
    if (!groups.get(change.path)?.push(change)) groups.set(change.path, [change]);
  }
  return groups;
}

/** One change for each path, from its first version to its last. */
export function netChanges(changes: Iterable<Change>): Change[] {
  return [...byPath(changes)]
    .map(([path, all]) => ({ path, before: all[0]?.before, after: all.at(-1)?.after }))
    .filter(({ before, after }) => before !== after);
}
