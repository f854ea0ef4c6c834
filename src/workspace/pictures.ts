import { readFileSync } from "node:fs";
import { TrestleError } from "../base/errors.js";
import { size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";
import { regularFile } from "./lines.js";

export const MAX_PICTURE_BYTES = 5 * 2 ** 20;
const SIGNATURES = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8/, webp: /^RIFF.{4}WEBP/s };

export interface Picture {
  data: string;
  mimeType: string;
}

export function isPicture({ relative }: ProjectPath): boolean {
  return /\.(?:png|jpe?g|gif|webp)$/i.test(relative);
}

/** The type is that of the content, since a host refuses the whole reply if a picture is not what it claims to be. */
export function readPicture(path: ProjectPath, room: number): Picture {
  const bytes = regularFile(path).size;
  if (bytes > room) {
    const cause = `${path.relative} is ${size(bytes)}; one read returns ${size(MAX_PICTURE_BYTES)} of pictures.`;
    throw new TrestleError("over_limit", cause, bytes > MAX_PICTURE_BYTES ? "Scale it down first." : "Read it alone.");
  }
  const content = readFileSync(path.absolute);
  const start = content.toString("latin1", 0, 12);
  const format = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start))?.[0];
  if (format) return { data: content.toString("base64"), mimeType: `image/${format}` };
  const cause = `${path.relative} is named like a picture but holds no PNG, JPEG, GIF or WebP.`;
  throw new TrestleError("unsupported_file", cause, "It may be damaged, or a Git LFS pointer; tell the user.");
}
