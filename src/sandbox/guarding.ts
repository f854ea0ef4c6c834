import { readFileSync } from "node:fs";
import { isInside, pathFrom } from "../base/paths.js";
import type { Request, ScanResult } from "./backend.js";
import type { Box } from "./box.js";
import { type Guards, guardsOf, identityOf } from "./guards.js";
import type { HardLinks } from "./hard-links.js";

/** Keeps one sandbox's guards up to date, and does next to nothing while its projects stay the same. */
export class Guarding {
  /** Those that use the sandbox now, each with the ids of its launches. */
  readonly users = new Map<Request, string[]>();
  private sockets: string[] = [];
  private linked: string[] = [];
  private applied?: { cacheKey: string; guards: Guards; identities: string };

  constructor(
    private readonly box: Box,
    private readonly hardLinks: HardLinks,
  ) {}

  /** Whether the sandbox guards something that it no longer should. */
  isExcessive(scanned: readonly ScanResult[], request: Request): boolean {
    const { guards } = this.wanted(scanned, request);
    return guards !== this.applied?.guards && this.box.hasMoreThan(guards);
  }

  /** Looks for what the scan does not: hard links and the owner's sockets. */
  async search(scanned: readonly ScanResult[], { safeProgram, mayWrite }: Request): Promise<void> {
    const linked: string[] = [];
    for (const { project } of mayWrite ? scanned : []) linked.push(...(await this.hardLinks.separate(project)));
    this.linked = linked;
    this.sockets = safeProgram ? [] : ownersSockets(scanned.map(({ project }) => project.root));
  }

  async apply(scanned: readonly ScanResult[], request: Request): Promise<void> {
    const { cacheKey, guards } = this.wanted(scanned, request);
    // The scan's version covers the private files, which may be many. The other guards are looked at here.
    const identities = [...guards].flatMap(([path, guard]) => ("content" in guard ? [] : identityOf(path))).join();
    if (this.applied?.cacheKey === cacheKey && this.applied.identities === identities) return;
    const unguarded = await this.box.guard(guards);
    this.applied = { cacheKey, guards, identities };
    for (const [user, launches] of this.users) {
      const path = launches.map((id) => unguarded.get(id)).find(Boolean);
      if (!path) continue;
      const cause = `${pathFrom(scanned[0]?.project.root ?? "/", path)} appeared or was replaced`;
      user.abort(
        `${cause}, and this system cannot guard a file for a command that is already running. Start it again.`,
      );
      for (const id of launches) await this.box.stop(id);
    }
  }

  /** The same guards as last time, unless something has changed. */
  private wanted(scanned: readonly ScanResult[], request: Request) {
    const projects = scanned.map(({ project }) => project);
    const known = scanned.flatMap((each) => each.known);
    const isRepository = (path: string) => path.endsWith("/.git");
    const emptied = [...known.filter(isRepository), ...this.sockets];
    const readOnly = [
      ...new Set([
        ...known.filter((path) => !isRepository(path)),
        ...[request, ...this.users.keys()].flatMap((user) => user.readOnly),
        ...this.linked,
        ...projects.flatMap(({ root, files }) => (files.isProtected(".") ? root : [])),
      ]),
    ];
    const cacheKey = JSON.stringify([projects.map(({ sensitive }) => sensitive.version), emptied, readOnly]);
    if (this.applied?.cacheKey === cacheKey) return this.applied;
    const { mayWrite, readable: opened } = request;
    return { cacheKey, guards: guardsOf(projects, { opened, emptied, readOnly, mayWrite }) };
  }
}

/** The Unix sockets that programs outside any sandbox have bound in these folders, such as a local database's. */
function ownersSockets(roots: readonly string[]): string[] {
  const paths = [...readFileSync("/proc/self/net/unix", "utf8").matchAll(/ (\/.*)/g)].map(([, path = ""]) => path);
  return [...new Set(paths.filter((path) => roots.some((root) => isInside(path, root))))];
}
