const FAULTS_SHOWN = 8;

/** Something that must hold each time it is looked at. One that was never looked at is not met. */
export class Rule {
  #looks = 0;
  #faults = [];

  constructor(measure) {
    this.measure = measure;
  }

  check(isMet, failure) {
    this.#looks++;
    if (!isMet) this.#faults.push(String(failure).slice(0, 600));
    return isMet;
  }

  row(beside) {
    return {
      measure: this.measure,
      ours: `${figure(this.#faults.length)} of ${figure(this.#looks)}`,
      beside,
      target: "none",
      met: this.#looks > 0 && this.#faults.length === 0,
      faults: [...new Set(this.#faults)].slice(0, FAULTS_SHOWN),
    };
  }
}

export function ceiling(measure, value, limit, unit, beside) {
  return { measure, ours: `${figure(value)} ${unit}`, beside, target: `under ${limit} ${unit}`, met: value < limit };
}

export function figure(value) {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });
}

export function scaled(full, scale, least = 1) {
  return Math.max(least, Math.round(full * scale));
}
