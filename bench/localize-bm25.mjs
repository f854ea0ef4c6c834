const [K1, B] = [1.2, 0.75];
const CODE = /\.(?:py|[cm]?[jt]sx?|go|rs|java|cs|[ch](?:pp)?|cc|rb|php|sh)$/;

const wordsOf = (text) => text.toLowerCase().match(/\w+/g) ?? [];

function tally(words) {
  const counts = new Map();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}

/** Textbook BM25 over the path and the whole text of each tracked file of code. */
export class PlainBm25 {
  /** By the line that `git ls-tree` prints, so that a new checkout reads only what has changed. */
  #files = new Map();

  constructor(project) {
    this.project = project;
  }

  rank(query) {
    const lines = this.project.git("ls-tree", "-r", "-z", "HEAD").split("\0");
    const code = lines.filter((line) => line.startsWith("100") && CODE.test(line));
    this.#files = new Map(code.map((line) => [line, this.#files.get(line) ?? this.#read(line.split("\t")[1])]));
    const files = [...this.#files.values()];
    const average = files.reduce((sum, { length }) => sum + length, 0) / files.length;
    const scores = new Map();
    for (const [word, repeats] of tally(wordsOf(query))) {
      const having = files.filter(({ counts }) => counts.has(word));
      const rarity = Math.log(1 + (files.length - having.length + 0.5) / (having.length + 0.5));
      for (const { path, counts, length } of having) {
        const count = counts.get(word);
        const score = (repeats * rarity * count * (K1 + 1)) / (count + K1 * (1 - B + (B * length) / average));
        scores.set(path, (scores.get(path) ?? 0) + score);
      }
    }
    return [...scores].sort(([, a], [, b]) => b - a).map(([path]) => path);
  }

  #read(path) {
    const words = wordsOf(`${path} ${this.project.read(path)}`);
    return { path, counts: tally(words), length: words.length };
  }
}
