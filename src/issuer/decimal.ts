const ZERO = 48;
/** With 22 bits below the time, IDs have 18 or 19 digits from an epoch's first year to its 75th. */
const LONG_DIGITS = 19;
/** The last nine digits are the tail, which fits in 32 bits. */
const TAIL_DIGITS = 9;
const TAIL_END = 10 ** TAIL_DIGITS;

type Place = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15 | 16 | 17 | 18;
type Codes = Buffer & Record<Place, number>;

/**
 * Writes IDs in decimal. `String(id)` is slow, and the IDs of a quarter of a second differ only in their tail. So it
 * remembers the last ID's digits, and works out only those that change. `high` and `low` are an ID's 32-bit words.
 */
export class DecimalWriter {
  /** Of the ID that it remembers, which at first is 2^60. */
  private readonly codes = Buffer.from('1152921504606846976') as Codes;
  private high = 1 << 28;
  private low = 0;
  private tail = 606_846_976;

  /** Writes any ID, and remembers it if it has 18 or 19 digits. */
  write(id: bigint, high: number, low: number): string {
    const text = String(id);
    if (text.length !== LONG_DIGITS && text.length !== LONG_DIGITS - 1) return text;
    const digits = text.padStart(LONG_DIGITS, '0');
    for (let index = 0; index < LONG_DIGITS; index++) this.codes[index] = digits.charCodeAt(index);
    this.high = high;
    this.low = low;
    this.tail = Number(digits.slice(-TAIL_DIGITS));
    return text;
  }

  /** Undefined unless the ID differs only in its tail from the one that it remembers. */
  writeNeighbour(high: number, low: number): string | undefined {
    // Low words can be subtracted only if they have the same sign.
    if (high !== this.high || (low ^ this.low) < 0) return undefined;
    const distance = low - this.low;
    if (distance < 0 - this.tail || distance >= TAIL_END - this.tail) return undefined;

    const { codes } = this;
    let oldRest = this.tail;
    let rest = oldRest + distance;
    this.low = low;
    this.tail = rest;
    for (let index = LONG_DIGITS - 1; rest !== oldRest; index--) {
      codes[index] = ZERO + (rest % 10);
      rest = (rest / 10) | 0;
      oldRest = (oldRest / 10) | 0;
    }
    return codes[0] === ZERO ? textOf18(codes) : textOf19(codes);
  }
}

// Adding two strings would give a rope, which takes longer to flatten than these take. A spread is slower, too. As one
// function, they would be too long for V8 to compile into their caller.

// biome-ignore format: one character code to a line would hide the pattern
function textOf18(c: Codes): string {
  return String.fromCharCode(c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10], c[11], c[12], c[13], c[14], c[15], c[16], c[17], c[18]);
}

// biome-ignore format: as above
function textOf19(c: Codes): string {
  return String.fromCharCode(c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10], c[11], c[12], c[13], c[14], c[15], c[16], c[17], c[18]);
}
