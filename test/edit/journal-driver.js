import fs from "node:fs";
import { join } from "node:path";
import { Journal, stampOf } from "../../src/edit/journal.js";

/** A journal in `folder` that only one process uses at a time, and so needs no locks. */
export function journalIn(folder) {
  if (!fs.existsSync(join(folder, "journal"))) fs.mkdirSync(join(folder, "journal"));
  const home = { path: (...names) => join(folder, ...names) };
  return new Journal(
    home,
    { lease: "lease_1", withLock: async (_name, work) => work() },
    { write: console.error },
    { expectWrites() {} },
  );
}

/** The journal's writes for a batch that has travelled as JSON. */
export function writesOf(root, batch) {
  return batch.map(({ path, text, linkTo, movedFrom, mode }) => ({
    path: join(root, path),
    expected: stampOf(join(root, path)),
    content:
      (text && Buffer.from(text)) ??
      (linkTo && { linkTo: Buffer.from(linkTo) }) ??
      (movedFrom && { movedFrom: join(root, movedFrom) }),
    mode,
  }));
}
