const ZERO = 48;
const LONG_DIGITS = 19;
/** From this high word up to 2^63, IDs have 18 or 19 digits. With 22 bits below the time, that is an epoch's first year to its 70th. */
const FIRST_LONG_HIGH = Math.ceil(1e17 / 2 ** 32);

type Place = 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15 | 16 | 17 | 18;
type Codes = Buffer & Record<Place, number>;

/**
 * Writes IDs in decimal. `String(id)` is slow, so it remembers the last ID's digits, and adds the distance to the next one
 * as on paper. `high` and `low` are an ID's signed 32-bit words.
 */
export class DecimalWriter {
  /** Of the ID that it remembers, which at first is 2^60. `Buffer.from` would share memory with the rest of the program. */
  private readonly codes = Buffer.alloc(LONG_DIGITS, '1152921504606846976') as Codes;
  private high = 1 << 28;
  private low = 0;

  /** Writes any ID, and remembers it if it is long. */
  write(id: bigint, high: number, low: number): string {
    const text = String(id);
    if (high < FIRST_LONG_HIGH) return text;
    const digits = text.padStart(LONG_DIGITS, '0');
    for (let place = 0; place < LONG_DIGITS; place++) this.codes[place] = digits.charCodeAt(place);
    this.high = high;
    this.low = low;
    return text;
  }

  /** Undefined unless the ID has the top 34 bits of the one that it remembers, which keeps all sums within 32 bits. */
  writeNeighbour(high: number, low: number): string | undefined {
    if (high !== this.high || (low ^ this.low) >>> 30 !== 0) return undefined;
    const { codes } = this;
    let carry = low - this.low;
    this.low = low;
    for (let place = LONG_DIGITS - 1; carry !== 0; place--) {
      const sum = (codes[place] as number) - ZERO + carry;
      // This rounds down as `Math.floor` would, but in whole numbers, which is faster.
      carry = ((sum < 0 ? sum - 9 : sum) / 10) | 0;
      codes[place] = ZERO + sum - carry * 10;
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
