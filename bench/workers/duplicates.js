import { endianness } from 'node:os';

const LOW = endianness() === 'LE' ? 0 : 1;
const HIGH = 1 - LOW;
const BITS_BELOW_TIME = 22;

/**
 * Counts every repeat in an endless stream of IDs, in fixed memory. Time never goes back in the stream, so an ID is a
 * repeat exactly when its low bits were last seen in the same millisecond.
 */
export class DuplicateCounter {
  #lastSeenAt = new Int32Array(2 ** BITS_BELOW_TIME);
  /** Numbers the milliseconds met so far, from 1. */
  #moment = 0;
  #timeMs = -1;

  /** The time field of the last ID. */
  get timeMs() {
    return this.#timeMs;
  }

  /** How many in this `BigUint64Array` came before. */
  count(ids) {
    const words = new Int32Array(ids.buffer, ids.byteOffset, ids.length * 2);
    const lastSeenAt = this.#lastSeenAt;
    let [timeHigh, timeLow, moment, duplicates] = [0, -1, 0, 0];
    for (let word = 0; word < words.length; word += 2) {
      const low = words[word + LOW];
      if (low >>> BITS_BELOW_TIME !== timeLow || words[word + HIGH] !== timeHigh) {
        timeHigh = words[word + HIGH];
        timeLow = low >>> BITS_BELOW_TIME;
        moment = this.#momentOf((timeHigh >>> 0) * 2 ** (32 - BITS_BELOW_TIME) + timeLow);
      }
      const rest = low & ((1 << BITS_BELOW_TIME) - 1);
      if (lastSeenAt[rest] === moment) duplicates++;
      lastSeenAt[rest] = moment;
    }
    return duplicates;
  }

  #momentOf(timeMs) {
    if (timeMs < this.#timeMs) throw new Error('The time in the IDs went back, so duplicates cannot be counted.');
    if (timeMs > this.#timeMs) this.#moment++;
    this.#timeMs = timeMs;
    return this.#moment;
  }
}
