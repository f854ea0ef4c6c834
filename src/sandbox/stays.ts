import {
  accessSync,
  chmodSync,
  constants,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmdirSync,
  statSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { newId } from "../base/ids.js";
import type { Locks } from "../base/locks.js";
import { entryAt, isInside, overlaps, realPath, upwards } from "../base/paths.js";
import type { Store } from "../base/store.js";
import { RESERVED_AT_TOP } from "../policy/names.js";
import type { Project } from "../policy/project.js";
import { isPlainRepository } from "./plain-repository.js";

interface Row {
  id: string;
  folder: string;
  lease: string;
  /** The empty folders that it needs to stay. */
  placeholders: string[];
  /** The protected places that are not its doing. */
  known: string[];
}

/**
 * A stay is the time for which something sandboxed may write to a folder. A sandbox can guard only paths that exist, so
 * the protected names at the top are held by empty folders, which git does not see, and any protected file that
 * appears elsewhere is renamed when the stay ends.
 */
export class Stays {
  /** This process's stays that are over, and whose end the store has not taken. */
  private readonly over = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly locks: Locks,
  ) {}

  /** `project` is surveyed afresh. */
  begin(project: Project): string {
    const { root, findings } = project;
    const id = newId("stay");
    const reserved = [".git", ...RESERVED_AT_TOP, ...findings.aliases.protected].map((name) => join(root, name));
    const needed = this.store.transaction(() => {
      const shared = placeholdersOf(this.rows());
      const missing = reserved
        .filter((path) => isInside(realPath(path), root) && canBeMade(path))
        .flatMap((path) => upwards(path).filter((folder) => !entryAt(folder)));
      const placeholders = JSON.stringify([...new Set([...missing, ...shared.filter((path) => isInside(path, root))])]);
      this.store.insert("stays", {
        id,
        folder: root,
        lease: this.locks.lease,
        placeholders,
        known: JSON.stringify(guardedPlaces(project)),
      });
      return missing;
    });
    // Only now that they are on record, or a kill or a full disk would leave them for ever.
    try {
      for (const folder of needed) mkdirSync(folder, { recursive: true });
    } catch (error) {
      this.end(id);
      throw error;
    }
    return id;
  }

  /** Says that Trestle itself writes these paths, with the owner's approval where one is needed. */
  expect(paths: readonly string[]): void {
    if (this.rows().length === 0) return;
    this.store.transaction(() => {
      for (const { id, folder, known } of this.rows()) {
        const all = new Set([...known, ...paths.filter((path) => isInside(path, folder))]);
        this.store.run("UPDATE stays SET known = ? WHERE id = ?", JSON.stringify([...all]), id);
      }
    });
  }

  /** `project` is surveyed afresh. Returns the protected files that were created, and have been renamed. */
  setAsideNew(id: string, project: Project): string[] {
    const rows = this.rows();
    const known = rows.find((row) => row.id === id)?.known ?? [];
    const held = placeholdersOf(rows);
    const created = [...project.findings.protected, ...project.findings.repositories].filter((path) => {
      const absolute = join(project.root, path);
      // The placeholder of a stay in a subfolder may have gone since the survey.
      if (!entryAt(absolute) || held.includes(absolute)) return false;
      if (known.some((other) => isInside(other, identity(absolute)))) return false;
      return !(path.endsWith(".git") && isPlainRepository(absolute));
    });
    for (const path of created) setAside(join(project.root, path));
    return created;
  }

  end(id: string): void {
    this.over.add(id);
    this.store.transaction(() => {
      const rows = this.rows();
      const own = rows.find((row) => row.id === id);
      if (!own) return;
      this.store.run("DELETE FROM stays WHERE id = ?", id);
      // Removing a folder also lifts the mount that guards it in another sandbox.
      const others = rows.filter((row) => row !== own && overlaps(row.folder, own.folder));
      const needed = new Set(placeholdersOf(others));
      for (const folder of own.placeholders.sort((a, b) => b.length - a.length)) {
        if (!needed.has(folder) && entryAt(folder)?.isDirectory() && readdirSync(folder).length === 0)
          rmdirSync(folder);
      }
    });
    this.over.delete(id);
  }

  /** Ends the stays of processes that died, and those of its own that it could not end before. */
  recover(): void {
    for (const { id, lease } of this.rows()) if (this.over.has(id) || !this.locks.isAlive(lease)) this.end(id);
  }

  private rows(): Row[] {
    return this.store
      .all<Record<keyof Row, string>>("SELECT * FROM stays")
      .map((row) => ({ ...row, placeholders: JSON.parse(row.placeholders), known: JSON.parse(row.known) }));
  }
}

function placeholdersOf(rows: Row[]): string[] {
  return rows.flatMap(({ placeholders }) => placeholders);
}

function setAside(path: string): void {
  const folder = dirname(path);
  // ".huskyrc.unapproved" would still be a protected name, so the mark goes in front.
  const aside = join(folder, `unapproved${basename(path).replace(/^\.?/, ".")}`);
  if (!canBeMade(folder)) chmodSync(folder, statSync(folder).mode | constants.S_IWUSR);
  renameSync(path, entryAt(aside) ? `${aside}.${newId("copy")}` : aside);
}

function guardedPlaces({ root, findings }: Project): string[] {
  return [...findings.protected, ...findings.repositories].map((path) => identity(join(root, path)));
}

/** A link cannot be mounted over, so one that now leads elsewhere counts as new. */
function identity(path: string): string {
  return entryAt(path)?.isSymbolicLink() ? `${path} -> ${readlinkSync(path)}` : path;
}

/** What Trestle cannot make, a command cannot either. */
function canBeMade(path: string): boolean {
  try {
    accessSync(`${upwards(path).find(entryAt)}/.`, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}
