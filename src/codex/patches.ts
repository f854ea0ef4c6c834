import { constants, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { asTrestleError, type ErrorCode, TrestleError } from "../base/errors.js";
import { entryAt, isInside, realPath } from "../base/paths.js";
import { readTextIfPossible } from "../base/text.js";
import { lines, listSome } from "../base/wording.js";
import type { Project } from "../policy/project.js";
import { MASK } from "../policy/secret-shapes.js";
import { withSecrets } from "../policy/stand-in.js";
import type { Sandbox } from "../sandbox/sandbox.js";
import type { Escalations, JobContext } from "./escalation.js";
import type { Answer, Params } from "./executor.js";
import type { v2 } from "./protocol.js";
import { pathsOf } from "./steps.js";

/** A patch is announced on another connection than the one that carries its writes. */
const ANNOUNCEMENT_MS = 2000;
const REFUSALS: ErrorCode[] = ["refused", "private_file"];

interface Write {
  method: string;
  path: string;
  given: Buffer;
}

interface Patch {
  changes: v2.FileUpdateChange[];
  hasBegun?: boolean;
  isRefused?: boolean;
  /** The real paths that the owner has approved, if any. */
  allowed?: Promise<string[]>;
}

/**
 * Judges Codex's patches. What the sandbox cannot write, Trestle writes itself once the owner has seen the patch.
 * So it does, unasked, with a file of which the sandbox has only a masked copy.
 */
export class Patches {
  private readonly running = new Map<string, Patch>();

  constructor(
    private readonly sandbox: Sandbox,
    private readonly escalations: Escalations,
    private readonly context: JobContext,
  ) {}

  /** Returns the item with its true status, since Codex reports a patch whose write was refused as failed. */
  onItem(item: v2.ThreadItem, completed: boolean): v2.ThreadItem {
    if (item.type !== "fileChange") return item;
    const isRefused = this.running.get(item.id)?.isRefused;
    if (completed) this.running.delete(item.id);
    else this.running.set(item.id, { changes: item.changes });
    return isRefused && item.status === "failed" ? { ...item, status: "declined" } : item;
  }

  /** Codex also asks to try a failed patch again. That gains it nothing, as its writes are judged as they were. */
  async answer(itemId: string, folders: readonly Project[], reason?: string | null): Promise<boolean> {
    const patch = this.running.get(itemId);
    return patch !== undefined && (patch.hasBegun ?? this.isAllowed(patch, folders, reason));
  }

  /** Asks the owner, once for each patch. One that touches a private or an outside file is refused unasked. */
  private async isAllowed(patch: Patch, folders: readonly Project[], reason?: string | null): Promise<boolean> {
    const ask = async () => {
      const paths = pathsOf(patch.changes).map((path) => resolve(folders, path)?.absolute ?? "");
      const isUnsaved = (path: string) => this.context.changes.unsaved.some((each) => isInside(path, each));
      const detail = lines(...patch.changes.map(({ path, kind, diff }) => `${kind.type} ${path}\n${diff}`));
      const isGuarded = pathsOf(patch.changes).some((path) => {
        const found = resolve(folders, path);
        return found?.folder.files.isGuarded(found.relative);
      });
      const risks = [isGuarded ? "protected" : "edits"] as const;
      const question = { action: `Let Codex write ${listSome(paths, 20)}`, risks, detail };
      const isApproved = !paths.includes("") && (await this.escalations.ask(question, reason));
      return isApproved && !paths.some(isUnsaved) ? paths : [];
    };
    patch.allowed ??= ask().catch(() => []);
    return (await patch.allowed).length > 0;
  }

  /** Undefined leaves the write to the sandbox. It throws for one that is refused. */
  async guard(
    method: string,
    { path: url = "", dataBase64 = "" }: Params,
    folders: Project[],
  ): Promise<Answer | undefined> {
    const path = fileURLToPath(url);
    const patch = await this.patchAt(path);
    if (patch) patch.hasBegun = true;
    return this.judge({ method, path, given: Buffer.from(dataBase64, "base64") }, patch, folders).catch((error) => {
      if (patch && REFUSALS.includes(asTrestleError(error).code)) patch.isRefused = true;
      throw error;
    });
  }

  private async judge(
    { method, path, given }: Write,
    patch: Patch | undefined,
    folders: Project[],
  ): Promise<Answer | undefined> {
    const { settings, changes } = this.context;
    const hasFullAccess = settings.sandbox === "danger-full-access";
    const isSaved = !changes.unsaved.some((each) => isInside(realPath(path), each));
    const unmasked =
      method === "fs/writeFile" && isSaved && !hasFullAccess ? fromMaskedCopy(folders, path, given) : undefined;
    const content = unmasked?.content ?? given;
    if (content.includes(MASK)) refuseWrittenMask(folders, path, content.toString());
    if (hasFullAccess) return undefined;
    const needsOwner = (each: string) => {
      const place = resolve(folders, each);
      return (
        place !== undefined && (settings.sandbox === "read-only" || place.folder.files.isProtected(place.relative))
      );
    };
    // The whole patch is judged at its first write, so that a refusal leaves none of it applied.
    const asks = [path, ...pathsOf(patch?.changes ?? [])].map(needsOwner).includes(true);
    if (asks && !(patch && (await this.isAllowed(patch, folders))))
      throw new TrestleError("refused", "The user has not allowed this patch.", "Do without it.");
    if (!needsOwner(path) && !unmasked) return undefined;

    await changes.beforeAction();
    const real = realPath(path);
    const allowed = needsOwner(path) ? ((await patch?.allowed) ?? []) : [unmasked?.path];
    // Its folder is made with the file.
    if (method === "fs/createDirectory") return { result: {} };
    if (!allowed.includes(real)) throw new TrestleError("conflict", `${path} now leads elsewhere.`, "Patch it again.");
    this.sandbox.expectWrites([real]);
    if (method === "fs/remove") rmSync(path);
    else if (method === "fs/writeFile") writeApproved(real, content);
    else return undefined;
    return { result: {} };
  }

  private async patchAt(path: string): Promise<Patch | undefined> {
    for (const deadline = Date.now() + ANNOUNCEMENT_MS; Date.now() < deadline; await sleep(5)) {
      for (const patch of this.running.values())
        if (pathsOf(patch.changes).some((each) => isInside(each, path))) return patch;
    }
    return undefined;
  }
}

/** Undefined for a path outside the folders. It throws for a private one. */
function resolve(folders: readonly Project[], path: string) {
  const folder = folders.find(({ root }) => isInside(realPath(path), root));
  return folder && { folder, ...folder.files.resolve(path) };
}

/** What a patch to a masked copy makes of the real file. Undefined if Codex has not seen such a copy of `path`. */
function fromMaskedCopy(folders: readonly Project[], path: string, patched: Buffer) {
  const place = resolve(folders, path);
  if (!place?.folder.sensitive.masked.includes(place.relative)) return undefined;
  const content = withSecrets(place.folder, place.relative, patched);
  if (content) return { path: place.absolute, content };
  const cause = `That would change a line with ${MASK} in it, or uncover its secret.`;
  throw new TrestleError("refused", cause, "Patch only the other lines.");
}

/** Codex has seen the file's secrets only as masks, and would replace them with those. */
function refuseWrittenMask(folders: readonly Project[], path: string, text: string): void {
  const folder = folders.find(({ root }) => isInside(realPath(path), root));
  const old = (folder && readTextIfPossible(path)) ?? "";
  if (!folder?.masker.maskFile(path, old).spans.length || text.split(MASK).length <= old.split(MASK).length) return;
  throw new TrestleError("refused", `That would write ${MASK} over a secret.`, "Patch only the other lines.");
}

function writeApproved(path: string, content: Buffer): void {
  const stats = entryAt(path);
  // A write through a hard link would change the file's other copies too.
  if (stats && stats.nlink > 1) rmSync(path);
  mkdirSync(dirname(path), { recursive: true });
  const flag = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW;
  writeFileSync(path, content, { flag: flag as never, mode: stats?.mode });
}
