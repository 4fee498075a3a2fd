const WORD = 2 ** 32;
const ZERO = 48;
/** With 22 bits below the time, IDs have 18 or 19 digits from an epoch's first year to its 75th. */
const LONG_DIGITS = 19;
const HEAD_DIGITS = 10;
/** The other nine digits are the tail, which fits in 32 bits. */
const TAIL_END = 1e9;

type HeadCodes = number[] & Record<0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9, number>;

/** The character code of a number's last digit. `tens` is that number without it. */
const lastDigit = (number: number, tens: number): number => (ZERO + number - Math.imul(tens, 10)) | 0;

/**
 * Writes IDs in decimal. `String(id)` is slow, and the IDs of a quarter of a second differ only in their tail. So it
 * remembers one ID's head, and works out only the tails of those that follow. `high` and `low` are an ID's 32-bit words.
 */
export class DecimalWriter {
  private readonly head = new Array(HEAD_DIGITS).fill(ZERO) as HeadCodes;
  /** Of the ID that it remembers. */
  private high = 0;
  private low = 0;
  private tail = 0;
  /** How many IDs, from that one on, have its head and its high word. */
  private followerCount = 0;

  /** Writes any ID, and remembers it if it has 18 or 19 digits. */
  write(id: bigint, high: number, low: number): string {
    const text = String(id);
    if (text.length !== LONG_DIGITS && text.length !== LONG_DIGITS - 1) return text;
    const digits = text.padStart(LONG_DIGITS, '0');
    for (let index = 0; index < HEAD_DIGITS; index++) this.head[index] = digits.charCodeAt(index);
    this.high = high;
    this.low = low;
    this.tail = Number(digits.slice(HEAD_DIGITS));
    this.followerCount = Math.min(TAIL_END - this.tail, WORD - (low >>> 0)) | 0;
    return text;
  }

  /** Undefined unless the ID closely follows the one that it remembers. */
  writeFollower(high: number, low: number): string | undefined {
    const distance = (low - this.low) >>> 0;
    if (high !== this.high || distance >= this.followerCount) return undefined;
    const tail = (this.tail + distance) >>> 0;
    // The tail's first digit, its first two, and so on.
    const first1 = (tail / 1e8) >>> 0;
    const first2 = (tail / 1e7) >>> 0;
    const first3 = (tail / 1e6) >>> 0;
    const first4 = (tail / 1e5) >>> 0;
    const first5 = (tail / 1e4) >>> 0;
    const first6 = (tail / 1e3) >>> 0;
    const first7 = (tail / 100) >>> 0;
    const first8 = (tail / 10) >>> 0;
    const t0 = ZERO + first1;
    const t1 = lastDigit(first2, first1);
    const t2 = lastDigit(first3, first2);
    const t3 = lastDigit(first4, first3);
    const t4 = lastDigit(first5, first4);
    const t5 = lastDigit(first6, first5);
    const t6 = lastDigit(first7, first6);
    const t7 = lastDigit(first8, first7);
    const t8 = lastDigit(tail, first8);

    // Adding two strings would give a rope, which takes longer to flatten than this takes. A spread is slower, too.
    const h = this.head;
    // biome-ignore format: one character code to a line would hide the pattern
    return h[0] === ZERO
      ? String.fromCharCode(h[1], h[2], h[3], h[4], h[5], h[6], h[7], h[8], h[9], t0, t1, t2, t3, t4, t5, t6, t7, t8)
      : String.fromCharCode(h[0], h[1], h[2], h[3], h[4], h[5], h[6], h[7], h[8], h[9], t0, t1, t2, t3, t4, t5, t6, t7, t8);
  }
}
