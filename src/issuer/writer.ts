import { endianness } from 'node:os';
import type { Layout } from '../layout/layout.js';
import { invalidOption } from '../shared/validate.js';
import { DecimalWriter } from './decimal.js';
import type { Issuer } from './issuer.js';
import { Shuffle } from './shuffle.js';

const WORD = 2 ** 32;
const LOW = endianness() === 'LE' ? 0 : 1;
const HIGH = LOW === 0 ? 1 : 0;
/** Two views of one ID. */
const cell = new BigUint64Array(1) as BigUint64Array & [bigint];
const cellWords = new Int32Array(cell.buffer) as Int32Array & [number, number];
/** It only remembers digits, so all writers can share it. */
const decimal = new DecimalWriter();

/** The most IDs that one step of `fill` writes. It is short enough that `take` can yield in time, whatever the layout. */
const FILL_STEP_IDS = 16_384;

/**
 * The hot path: turns the issuer's position into IDs. It works on an ID's two 32-bit words, which is much faster than
 * shifting a BigInt.
 */
export class IdWriter {
  /** The bits of the position's slot and half in each word, as of this range. */
  private rangeNumber = -1;
  private slotHigh = 0;
  private slotLow = 0;
  /** The same with the bits of its tick. */
  private baseHigh = 0;
  private baseLow = 0;
  /** Only for a layout that shuffles its sequence. */
  private shuffle: Shuffle | undefined;

  private readonly isShuffled: boolean;
  /** What one step of each field adds to an ID. */
  private readonly timeScale: number;
  private readonly datacenterScale: number;
  private readonly machineScale: number;
  private readonly sequenceScale: number;
  /** A sequence number's bits in the high word are those left after a shift down and then up. */
  private readonly sequenceDown: number;
  private readonly sequenceUp: number;
  private readonly machineCount: number;
  /** What the top bit of the sequence adds to an ID. */
  private readonly highHalf: number;
  /** Within a block of this many sequence numbers, an ID is the one before plus a constant in its low word. */
  private readonly blockSize: number;

  constructor(
    { bits, shifts, shuffled }: Layout,
    private readonly issuer: Issuer,
  ) {
    this.isShuffled = shuffled;
    this.timeScale = 2 ** shifts.time;
    this.datacenterScale = 2 ** shifts.datacenter;
    this.machineScale = 2 ** shifts.machine;
    this.sequenceScale = 2 ** shifts.sequence;
    this.sequenceDown = Math.min(Math.max(32 - shifts.sequence, 0), 31);
    this.sequenceUp = Math.max(shifts.sequence - 32, 0);
    this.machineCount = 2 ** bits.machine;
    this.highHalf = bits.sequence === 0 ? 0 : 2 ** (bits.sequence - 1) * this.sequenceScale;
    this.blockSize = shuffled ? 1 : Math.min(Math.max(WORD / this.sequenceScale, 1), FILL_STEP_IDS);
  }

  /** Moves the issuer to a position that has room, from which the other members write. False if there is none. */
  seek(clockMs: number): boolean {
    const { issuer } = this;
    if (!issuer.seek(clockMs)) return false;
    if (issuer.rangeNumber !== this.rangeNumber) this.writeSlot();
    // Each product is exact, being a whole number times a power of two, and `|` keeps its low 32 bits.
    const time = issuer.tick * this.timeScale;
    this.baseHigh = this.slotHigh | (time / WORD);
    this.baseLow = this.slotLow | time;
    return true;
  }

  next(): bigint {
    this.take(1);
    return cell[0];
  }

  nextString(): string {
    this.take(1);
    const high = cellWords[HIGH];
    const low = cellWords[LOW];
    return decimal.writeNeighbour(high, low) ?? decimal.write(cell[0], high, low);
  }

  /** Writes some IDs into an array's 32-bit `words`, from ID number `index` on. Returns the index after them. */
  fillSome(words: Int32Array, index: number, isSigned: boolean): number {
    const { issuer, blockSize } = this;
    const leftInBlock = blockSize - ((issuer.sequenceEnd - issuer.room) % blockSize);
    const count = Math.min(words.length / 2 - index, issuer.room, leftInBlock);
    this.take(count);
    const high = cellWords[HIGH];
    if (high < 0 && isSigned) {
      throw invalidOption(
        'IDs of this layout have passed 2^63, which a BigInt64Array cannot hold.',
        'Use a BigUint64Array.',
      );
    }
    const step = this.sequenceScale | 0;
    const end = (index + count) * 2;
    let low = cellWords[LOW];
    for (let word = index * 2; word < end; word += 2) {
      words[word + LOW] = low;
      words[word + HIGH] = high;
      low = (low + step) | 0;
    }
    return index + count;
  }

  /** Takes this many sequence numbers from the issuer, and puts the first one's ID in the cell. */
  private take(count: number): void {
    const first = this.issuer.handOut(count);
    const sequence = this.shuffle ? this.shuffle.deal(first) : first;
    cellWords[HIGH] = this.baseHigh | ((sequence >>> this.sequenceDown) << this.sequenceUp);
    cellWords[LOW] = this.baseLow | Math.imul(sequence, this.sequenceScale);
  }

  private writeSlot(): void {
    const { rangeNumber, slot, half, sequenceEnd } = this.issuer;
    const datacenterNumber = Math.floor(slot / this.machineCount);
    const datacenter = datacenterNumber * this.datacenterScale;
    const machine = (slot - datacenterNumber * this.machineCount) * this.machineScale;
    const topBit = half === 'high' ? this.highHalf : 0;
    this.rangeNumber = rangeNumber;
    this.slotHigh = (datacenter / WORD) | (machine / WORD) | (topBit / WORD);
    this.slotLow = datacenter | machine | topBit;
    if (this.isShuffled && this.shuffle?.size !== sequenceEnd) this.shuffle = new Shuffle(sequenceEnd);
  }
}
