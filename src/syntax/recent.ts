const MOST_CHARACTERS = 4 * 2 ** 20;

/** What was last worked out from each of some texts. Parsing takes most of the time of looking a symbol up. */
export class Recent<Result> {
  private readonly entries = new Map<string, { text: string; result: Result }>();
  private characters = 0;

  async get(key: string, text: string, compute: () => Promise<Result>): Promise<Result> {
    const known = this.entries.get(key);
    const result = known?.text === text ? known.result : await compute();
    this.remove(key);
    this.entries.set(key, { text, result });
    this.characters += key.length + text.length;
    for (const oldest of this.entries.keys()) {
      if (this.characters <= MOST_CHARACTERS) break;
      this.remove(oldest);
    }
    return result;
  }

  private remove(key: string): void {
    const entry = this.entries.get(key);
    if (entry && this.entries.delete(key)) this.characters -= key.length + entry.text.length;
  }
}
