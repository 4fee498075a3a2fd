/** The only source of chance in a run: a counter through MurmurHash3's finalizer. */
export class Random {
  constructor(seed) {
    this.counter = mix(seed);
  }

  fraction() {
    this.counter = (this.counter + 0x9e3779b9) | 0;
    return (mix(this.counter) >>> 0) / 2 ** 32;
  }

  between(low, high) {
    return low + this.fraction() * (high - low);
  }

  /** Both ends included. */
  integer(low, high) {
    return Math.floor(this.between(low, high + 1));
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  pick(items) {
    return items[this.integer(0, items.length - 1)];
  }
}

function mix(word) {
  const first = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
