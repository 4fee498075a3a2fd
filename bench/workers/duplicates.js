import { endianness } from 'node:os';

const LOW = endianness() === 'LE' ? 0 : 1;
const BITS_BELOW_TIME = 22;
/** V8 can get stuck on slower code for a function whose first loops are long. */
const WORDS_PER_CALL = 1024;

/**
 * Counts every repeat in an endless stream of IDs, in fixed memory. Time never goes back in the stream, so an ID is a
 * repeat exactly when its low bits were last seen in the same millisecond.
 */
export class DuplicateCounter {
  /** The time field of the last ID. */
  timeMs = -1;
  /** Numbers the milliseconds met so far, from 1. */
  #moment = 0;
  #lastSeenAt = new Int32Array(2 ** BITS_BELOW_TIME);
  #repeats = 0;

  /** How many in this array of 64-bit IDs came before. */
  count(ids) {
    const words = new Int32Array(ids.buffer, ids.byteOffset, ids.length * 2);
    this.#repeats = 0;
    for (let word = 0; word < words.length; ) {
      const timeMs = Number(ids[word / 2] >> BigInt(BITS_BELOW_TIME));
      if (timeMs < this.timeMs) throw new Error('The time in the IDs went back, so duplicates cannot be counted.');
      if (timeMs > this.timeMs) this.#moment++;
      this.timeMs = timeMs;
      word = this.#markMillisecond(words, word);
    }
    return this.#repeats;
  }

  /**
   * Marks IDs of one millisecond, and returns where it stopped.
   * It is timed with `fill`, so it keeps to locals and 32-bit integers.
   */
  #markMillisecond(words, start) {
    const lowOffset = LOW | 0;
    const highOffset = lowOffset ^ 1;
    const restBits = BITS_BELOW_TIME | 0;
    const lastSeenAt = this.#lastSeenAt;
    const moment = this.#moment;
    const high = words[start + highOffset];
    const lowTime = (words[start + lowOffset] >> restBits) << restBits;
    const end = Math.min(words.length, start + WORDS_PER_CALL) | 0;
    let repeats = 0;
    let word = start | 0;
    for (; word < end; word = (word + 2) | 0) {
      const rest = words[word | lowOffset] ^ lowTime;
      if (rest >>> restBits !== 0 || words[word | highOffset] !== high) break;
      if (lastSeenAt[rest] === moment) repeats++;
      lastSeenAt[rest] = moment;
    }
    this.#repeats += repeats;
    return word;
  }
}
