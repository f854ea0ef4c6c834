import { readFileSync } from "node:fs";
import { TrestleError, tellUser } from "../base/errors.js";
import { size } from "../base/wording.js";
import type { ProjectPath } from "../policy/files.js";

export const MAX_PICTURE_BYTES = 5 * 2 ** 20;
/** Model providers reject a longer side, and a rejected picture stays in the chat and fails every later turn. */
const MAX_SIDE = 8000;

type Size = [width: number, height: number];

/** `measure` gives no size, or throws, if the file is cut off. */
const FORMATS: Record<string, { signature: RegExp; measure(bytes: Buffer): Size | undefined }> = {
  png: { signature: /^\x89PNG/, measure: measurePng },
  jpeg: { signature: /^\xff\xd8\xff/, measure: measureJpeg },
  gif: { signature: /^GIF8/, measure: measureGif },
  webp: { signature: /^RIFF.{4}WEBP/s, measure: measureWebp },
};

export interface Picture {
  data: string;
  mimeType: string;
}

export function isPicture({ relative }: ProjectPath): boolean {
  return /\.(?:png|jpe?g|gif|webp)$/i.test(relative);
}

/** The type is that of the content, since a host refuses the whole reply if a picture is not what it claims to be. */
export function readPicture(path: ProjectPath, bytes: number, room: number) {
  if (bytes > room) {
    const cause = `${path.relative} is ${size(bytes)}; one read returns ${size(MAX_PICTURE_BYTES)} of pictures.`;
    throw new TrestleError("over_limit", cause, bytes > MAX_PICTURE_BYTES ? "Scale it down first." : "Read it alone.");
  }
  const content = readFileSync(path.absolute);
  const start = content.toString("latin1", 0, 12);
  const [type, format] = Object.entries(FORMATS).find(([, { signature }]) => signature.test(start)) ?? [];
  if (!format) {
    const cause = `${path.relative} is named like a picture but contains no PNG, JPEG, GIF or WebP.`;
    throw new TrestleError("unsupported_file", cause, tellUser("It may be damaged, or a Git LFS pointer."));
  }
  let [width, height] = [0, 0];
  try {
    [width, height] = format.measure(content) ?? [0, 0];
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  if (width === 0 || height === 0) {
    const next = "If a program is still writing it, read it again; else make it anew.";
    throw new TrestleError("unsupported_file", `${path.relative} is a damaged picture: its data is incomplete.`, next);
  }
  if (Math.max(width, height) > MAX_SIDE) {
    const cause = `${path.relative} is ${width} by ${height} pixels, and a side may have ${MAX_SIDE}.`;
    throw new TrestleError("over_limit", cause, "Crop it or scale it down first.");
  }
  const picture: Picture = { data: content.toString("base64"), mimeType: `image/${type}` };
  return { picture, width, height };
}

function measurePng(bytes: Buffer): Size | undefined {
  let hasPixels = false;
  for (let at = 8; at + 12 <= bytes.length; at += 12 + bytes.readUInt32BE(at)) {
    const chunk = bytes.toString("latin1", at + 4, at + 8);
    hasPixels ||= chunk === "IDAT";
    if (chunk === "IEND" && hasPixels) return [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  }
  return undefined;
}

function measureJpeg(bytes: Buffer): Size | undefined {
  let found: Size | undefined;
  for (let at = 2; bytes[at] === 0xff; at += bytes[at + 1] === 0xff ? 1 : 2 + bytes.readUInt16BE(at + 2)) {
    const marker = bytes.readUInt8(at + 1);
    const startsFrame = marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (startsFrame) found = [bytes.readUInt16BE(at + 7), bytes.readUInt16BE(at + 5)];
    // The pixels follow, and then the marker that ends the image.
    if (marker === 0xda) return bytes.includes(Buffer.of(0xff, 0xd9), at) ? found : undefined;
  }
  return undefined;
}

function measureGif(bytes: Buffer): Size | undefined {
  const palette = (flags: number) => (flags & 0x80 ? 6 << (flags & 7) : 0);
  let at = 13 + palette(bytes.readUInt8(10));
  while (bytes.readUInt8(at) !== 0x3b) {
    at += bytes[at] === 0x2c ? 11 + palette(bytes.readUInt8(at + 9)) : 2;
    while (bytes.readUInt8(at) > 0) at += 1 + bytes.readUInt8(at);
    at++;
  }
  return [bytes.readUInt16LE(6), bytes.readUInt16LE(8)];
}

function measureWebp(bytes: Buffer): Size | undefined {
  if (bytes.readUInt32LE(4) + 8 > bytes.length) return undefined;
  const chunk = bytes.toString("latin1", 12, 16);
  if (chunk === "VP8X") return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
  if (chunk !== "VP8L") return [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff];
  const packed = bytes.readUInt32LE(21);
  return [(packed & 0x3fff) + 1, ((packed >>> 14) & 0x3fff) + 1];
}
