import { readField } from './bit-field.js';
import { type IdInput, invalidId, MAX_DECIMAL_DIGITS, toBigInt } from './id.js';
import { type Layout, layoutLabel } from './layout.js';
import { type LayoutOption, resolveLayout } from './presets.js';

export interface DecodedId {
  /** Unix ms. */
  timestamp: number;
  datacenter: number;
  machine: number;
  sequence: number;
}

const TWO_TO_32 = 2 ** 32;
const DIGIT_ZERO = 48;
const TAIL_DIGITS = 9;
/** Naming it in `decode` itself lets V8 fold its masks into the code. */
const DEFAULT_DECODING = resolveLayout().decoding;

// A bigint written to the cell is read back as two numbers, with no BigInt arithmetic.
const cell = new BigUint64Array([1n]);
const halves = new Int32Array(cell.buffer);
const LOW = halves[0] === 1 ? 0 : 1;
const HIGH = 1 - LOW;

/** Splits an ID into its fields. A field that the layout lacks is 0. */
export function decode(id: IdInput, layout?: LayoutOption): DecodedId {
  const decoding = layout === undefined ? DEFAULT_DECODING : resolveLayout(layout).decoding;
  const isLoaded = typeof id === 'bigint' ? loadBigInt(id) : typeof id === 'string' && loadDecimal(id);
  if (!isLoaded) cell[0] = toBigInt(id);
  const high = halves[HIGH] as number;
  const low = halves[LOW] as number;

  const timestamp = decoding.epoch + readField(decoding.time, high, low) * decoding.tickMs;
  if (
    (high & decoding.unused.highMask) !== 0 ||
    (low & decoding.unused.lowMask) !== 0 ||
    timestamp >= decoding.endsAt
  ) {
    refuseTooLarge(id, resolveLayout(layout));
  }
  return {
    timestamp,
    datacenter: readField(decoding.datacenter, high, low),
    machine: readField(decoding.machine, high, low),
    sequence: readField(decoding.sequence, high, low),
  };
}

function loadBigInt(id: bigint): boolean {
  cell[0] = id;
  return BigInt.asUintN(64, id) === id;
}

/** Reads the digits as head × 10^9 + tail, both exact as numbers, which is faster than BigInt(text). */
function loadDecimal(text: string): boolean {
  if (text.length === 0 || text.length > MAX_DECIMAL_DIGITS) return false;
  const tailStart = Math.max(text.length - TAIL_DIGITS, 0);
  const middleStart = Math.max(tailStart - TAIL_DIGITS, 0);
  const top = readDigits(text, 0, middleStart);
  const middle = readDigits(text, middleStart, tailStart);
  const tail = readDigits(text, tailStart, text.length);
  if ((top | middle | tail) < 0) return false;
  const head = top * 1e9 + middle;
  // Wrapping 32-bit arithmetic gives the low half exactly. The rounded sum is within 2^15 of the ID: enough for the high half.
  const low = (Math.imul(head, 1e9) + tail) >>> 0;
  const high = Math.round((head * 1e9 + tail - low) / TWO_TO_32);
  halves[LOW] = low;
  halves[HIGH] = high;
  return high < TWO_TO_32;
}

/** Up to nine digits, which stay within fast 32-bit arithmetic. Gives -1 at any other character. */
function readDigits(text: string, start: number, end: number): number {
  let value = 0;
  for (let index = start; index < end; index++) {
    const digit = text.charCodeAt(index) - DIGIT_ZERO;
    // Unsigned, a negative value is above 9 too.
    if (digit >>> 0 > 9) return -1;
    value = (Math.imul(value, 10) + digit) | 0;
  }
  return value;
}

function refuseTooLarge(id: IdInput, layout: Layout): never {
  throw invalidId(`${id} is too large for the layout ${layoutLabel(layout)}, which has ${layout.totalBits} bits.`);
}
