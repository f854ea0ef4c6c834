import { cpp } from "./cpp.js";
import { csharp } from "./csharp.js";
import { go } from "./go.js";
import { java } from "./java.js";
import { javascript, tsx, typescript } from "./javascript.js";
import type { Language } from "./language.js";
import { php } from "./php.js";
import { python } from "./python.js";
import { ruby } from "./ruby.js";
import { rust } from "./rust.js";
import { shell } from "./shell.js";

const FILE_NAMES: readonly (readonly [RegExp, Language])[] = [
  [/\.[cm]?ts$/i, typescript],
  [/\.tsx$/i, tsx],
  [/\.(?:[cm]?js|jsx)$/i, javascript],
  [/\.py[iw]?$/i, python],
  [/\.go$/i, go],
  [/\.rs$/i, rust],
  [/\.java$/i, java],
  [/\.cs$/i, csharp],
  // The package has no grammar for C alone.
  [/\.(?:[ch](?:pp|xx|\+\+)?|cc|hh|inl|ipp|tcc)$/i, cpp],
  [/\.(?:rb|rake|gemspec)$|(?:^|[\\/])(?:Rake|Gem)file$/i, ruby],
  [/\.php$/i, php],
  [/\.(?:sh|bash|bashrc)$/i, shell],
];

export function languageOf(path: string): Language | undefined {
  return FILE_NAMES.find(([pattern]) => pattern.test(path))?.[1];
}
