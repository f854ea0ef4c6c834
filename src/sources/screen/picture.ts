import { PNG } from "pngjs";

export interface Area {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** Four bytes to a pixel: red, green, blue, and one that is ignored. */
export interface Pixels {
  width: number;
  height: number;
  data: Uint8Array;
}

export function blank(width: number, height: number): Pixels {
  return { width, height, data: new Uint8Array(width * height * 4) };
}

export function isBlack({ data }: Pixels): boolean {
  return data.every((value, index) => value === 0 || index % 4 === 3);
}

export function overlap(a: Area, b: Area): Area | undefined {
  const x = Math.max(a.x, b.x);
  const y = Math.max(a.y, b.y);
  const width = Math.min(a.x + a.width, b.x + b.width) - x;
  const height = Math.min(a.y + a.height, b.y + b.height) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

export function around(areas: Area[]): Area {
  const x = Math.min(...areas.map((area) => area.x));
  const y = Math.min(...areas.map((area) => area.y));
  const right = Math.max(...areas.map((area) => area.x + area.width));
  const bottom = Math.max(...areas.map((area) => area.y + area.height));
  return { x, y, width: right - x, height: bottom - y };
}

/** The pixels that show `part`, in a picture that shows `whole`. */
export function placeOf(part: Area, whole: Area, picture: Pixels): Area {
  const across = (x: number) => Math.round(((x - whole.x) * picture.width) / whole.width);
  const down = (y: number) => Math.round(((y - whole.y) * picture.height) / whole.height);
  const x = across(part.x);
  const y = down(part.y);
  return { x, y, width: across(part.x + part.width) - x, height: down(part.y + part.height) - y };
}

/** Draws `from` of `source` over `to` of `target`. Each new pixel is the mean of those it covers, so thin text survives. */
export function draw(source: Pixels, from: Area, target: Pixels, to: Area): void {
  const columns = coverage(from.x, from.width, to.width);
  for (const [y, rows] of coverage(from.y, from.height, to.height).entries()) {
    for (const [x, across] of columns.entries()) {
      let red = 0.5;
      let green = 0.5;
      let blue = 0.5;
      for (const row of rows) {
        for (const column of across) {
          const at = (row.at * source.width + column.at) * 4;
          const share = row.share * column.share;
          red += (source.data[at] ?? 0) * share;
          green += (source.data[at + 1] ?? 0) * share;
          blue += (source.data[at + 2] ?? 0) * share;
        }
      }
      const at = ((to.y + y) * target.width + to.x + x) * 4;
      target.data[at] = red;
      target.data[at + 1] = green;
      target.data[at + 2] = blue;
    }
  }
}

/** For each of `count` new pixels along one side, the old ones that it covers and their shares of it. */
function coverage(start: number, length: number, count: number): { at: number; share: number }[][] {
  return Array.from({ length: count }, (_, index) => {
    const low = (index * length) / count;
    const high = ((index + 1) * length) / count;
    return Array.from({ length: Math.ceil(high) - Math.floor(low) }, (_each, step) => {
      const at = Math.floor(low) + step;
      return { at: start + at, share: (Math.min(high, at + 1) - Math.max(low, at)) / (high - low) };
    });
  });
}

export function resized(picture: Pixels, scale: number): Pixels {
  const side = (length: number) => Math.max(1, Math.round(length * scale));
  const smaller = blank(side(picture.width), side(picture.height));
  draw(picture, { ...picture, x: 0, y: 0 }, smaller, { ...smaller, x: 0, y: 0 });
  return smaller;
}

/** node-screenshots can neither scale nor join pictures, nor encode any but its own. */
export function toPng({ width, height, data }: Pixels): Buffer {
  const png = new PNG({ width, height });
  png.data.set(data);
  for (let alpha = 3; alpha < data.length; alpha += 4) png.data[alpha] = 255;
  // Trying every filter on every line would take several times as long.
  return PNG.sync.write(png, { colorType: 2, filterType: 0, deflateLevel: 6, deflateStrategy: 0 });
}
