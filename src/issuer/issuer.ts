import type { Layout } from '../layout/layout.js';
import { MAX_WAIT_MS } from '../protocol/constants.js';
import type { Grant } from '../protocol/grant.js';
import type { Half } from '../protocol/halves.js';
import { RESERVE_STRIDE } from '../protocol/reserve.js';
import { invariant } from '../shared/invariant.js';
import { Holdings } from './holdings.js';

export interface IssuerLimits {
  /** How far ahead of the clock an ID may be dated. */
  burstLeadMs: number;
  /** How far behind the clock an ID may be dated. */
  maxStalenessMs: number;
}

// Keeps sequence arithmetic in small integers. No process makes 2^30 IDs in one tick.
const MAX_SEQUENCE_BITS = 30;
/** The fractions of its multiples spread evenly. They stand in for `Math.random()`, whose refills show in a server's p99. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;
/** So many multiples are used, and then the same again. Each has a fraction of at least 28 bits. */
const MULTIPLE_COUNT = 2 ** 24;
/** A clock before the epoch is on a negative tick, but never on this one. */
const NO_TICK = Number.NEGATIVE_INFINITY;

/**
 * Decides the tick, slot and sequence of each ID. No ID repeats, whatever the clock says, because
 *
 * - the position (tick, slot, sequence) only moves forward, and
 * - it only moves to a tick that is owned on that slot, and stays within the half that is owned.
 *
 * The clock merely picks which owned tick comes next.
 */
export class Issuer {
  // A field is `#private` only where a getter has its name.
  #tick = -1;
  #slot = -1;
  #half: Half = 'whole';
  /** The next unused sequence number on this tick and slot, counted from the first of the half. */
  private sequence = 0;
  #sequenceEnd = 0;
  /** Where the sequence began on this tick and slot. */
  private firstSequence = 0;
  /** Which multiple of the golden ratio scatters the next such beginning. */
  private multiple = 0;
  /** The IDs of all earlier ticks and slots. */
  private earlierCount = 0;
  /** Until the clock leaves this tick, a position with sequence numbers left needs no second look. */
  private settledTick = NO_TICK;
  /** Every later tick up to this one is owned on the present slot and half, unless it is a reserve tick. */
  private usualUntilTick = -1;
  #rangeNumber = 0;
  /** How far behind the clock an ID may be dated, given that the clock itself may be behind. */
  private stalenessLeftMs: number;

  private readonly holdings: Holdings;
  private readonly finalTick: number;
  /** How many sequence numbers a tick has in a whole range, and in a half. */
  private readonly wholeSize: number;
  private readonly halfSize: number;
  /** How many numbers a sequence may skip at its beginning. */
  private readonly scatterSize: number;

  /** `seed` is from 0 up to but not including 1. With the same one, sequences begin at the same numbers. */
  constructor(
    private readonly layout: Layout,
    readonly limits: IssuerLimits,
    seed: number,
  ) {
    this.multiple = (seed * MULTIPLE_COUNT) | 0;
    this.wholeSize = 1 << Math.min(layout.bits.sequence, MAX_SEQUENCE_BITS);
    // With no sequence bits, the holdings halve the ticks.
    this.halfSize = 1 << Math.min(Math.max(layout.bits.sequence - 1, 0), MAX_SEQUENCE_BITS);
    this.scatterSize = layout.shuffled ? 0 : this.wholeSize >> 2;
    this.stalenessLeftMs = limits.maxStalenessMs;
    this.holdings = new Holdings(layout);
    this.finalTick = this.tickAt(layout.endsAt - 1);
  }

  /** -1 before the first ID. */
  get tick(): number {
    return this.#tick;
  }

  get slot(): number {
    return this.#slot;
  }

  get half(): Half {
    return this.#half;
  }

  /** The slot and half are the same for as long as this is. It is quicker to compare than they are. */
  get rangeNumber(): number {
    return this.#rangeNumber;
  }

  /** How many sequence numbers this position has in all, and how many of them are left. */
  get sequenceEnd(): number {
    return this.#sequenceEnd;
  }

  get room(): number {
    return this.#sequenceEnd - this.sequence;
  }

  get issuedCount(): number {
    return this.earlierCount + this.sequence - this.firstSequence;
  }

  /** The time in the last ID, or 0 before the first. */
  get lastUsedMs(): number {
    return this.#tick < 0 ? 0 : this.startOf(this.#tick);
  }

  /** The highest ceiling that it was granted. */
  get latestCeilingMs(): number {
    return this.holdings.latestCeilingMs;
  }

  accept(grants: readonly Grant[]): void {
    this.holdings.add(grants);
    this.leavePositionIfLost();
  }

  /** Drops the ranges that the clock has left behind, which a generator would otherwise collect for ever. */
  prune(clockMs: number): void {
    this.holdings.prune(clockMs - this.limits.maxStalenessMs);
  }

  /** Gives up every tick of the other slots, also the rest of the current one. */
  keepSlots(isKept: (slot: number) => boolean): void {
    this.holdings.keepSlots(isKept);
    this.leavePositionIfLost();
  }

  stop(): void {
    this.keepSlots(() => false);
  }

  /** From now on the true time may be this far ahead of the clock, which counts against `maxStalenessMs`. */
  allowForLag(lagMs: number): void {
    this.stalenessLeftMs = this.limits.maxStalenessMs - lagMs;
    this.unsettle();
  }

  /** Moves to a position that has a sequence number left. False if there is none at this time. */
  seek(clockMs: number): boolean {
    // A server goes on to the clock's tick once a millisecond. V8 is slow to compile a function that runs so seldom, and
    // slow to call it, so that step calls none. All of `next()` is only just short enough to be compiled as one function.
    const { epoch, tickMs } = this.layout;
    const clockTick = Math.floor((clockMs - epoch) / tickMs);
    const hasRoom = this.sequence < this.#sequenceEnd;
    if (hasRoom && clockTick === this.settledTick) return true;
    const gapMs = (clockTick - this.#tick) * tickMs;
    const isInSameRange = gapMs > 0 && clockTick <= this.usualUntilTick;
    const isUsual = isInSameRange && (clockTick & (RESERVE_STRIDE - 1)) !== 0;
    // Rather than look for the owner of a reserve tick, it stays on the millisecond before.
    if (isInSameRange && !isUsual && hasRoom && gapMs === 1) return true;
    const tick = isUsual ? clockTick : this.nextTick(clockMs, this.limits.burstLeadMs);
    if (tick === undefined) return false;
    this.settledTick = clockTick;
    if (!isUsual) {
      if (hasRoom && tick === this.#tick) return true;
      this.chooseRange(tick);
    }

    const usedCount = this.sequence - this.firstSequence;
    this.earlierCount += usedCount;
    // After a quiet tick the sequence starts anywhere in its first quarter, so that `id % n` spreads. A busy one needs
    // every number.
    const { scatterSize } = this;
    let firstSequence = 0;
    if (usedCount <= scatterSize) {
      // The size is a power of two, so the mask keeps the top bits of the multiple's fraction.
      firstSequence = (this.multiple * GOLDEN_RATIO * scatterSize) & (scatterSize - 1);
      this.multiple = (this.multiple + 1) % MULTIPLE_COUNT;
    }
    this.firstSequence = firstSequence;
    this.sequence = firstSequence;
    this.#tick = tick;
    return true;
  }

  /** After a `seek`, hands out this many sequence numbers, which is at most `room`. Returns the first of them. */
  handOut(count: number): number {
    const first = this.sequence;
    this.sequence = first + count;
    return first;
  }

  /** How long until `seek` succeeds: 0 if it does now, and infinity if that is more than `next()` may wait. */
  waitMs(clockMs: number): number {
    const tick = this.nextTick(clockMs, this.limits.burstLeadMs + MAX_WAIT_MS);
    if (tick === undefined) return Number.POSITIVE_INFINITY;
    return Math.max(0, this.startOf(tick) - this.limits.burstLeadMs - clockMs);
  }

  /** Whether the clock is inside a granted range, so that nothing depends on the reserve. */
  isInRange(clockMs: number): boolean {
    return this.stalenessLeftMs >= 0 && this.holdings.covers(clockMs);
  }

  /** Whether it owns a tick that `next()` could use or wait for, even if a burst has used that tick up. */
  hasTickNear(clockMs: number): boolean {
    if (this.stalenessLeftMs < 0) return false;
    const furthestTick = this.tickAt(clockMs + this.limits.burstLeadMs + MAX_WAIT_MS);
    return this.holdings.latestTick(this.tickAt(clockMs - this.stalenessLeftMs), furthestTick) !== undefined;
  }

  /** How old the time in the next ID would be. With no tick to be had, how long ago the last one was. */
  stalenessMs(clockMs: number): number {
    const tick = this.nextTick(clockMs, this.limits.burstLeadMs + MAX_WAIT_MS);
    const timeMs = tick === undefined ? Math.max(this.lastUsedMs, this.latestCeilingMs) : this.startOf(tick + 1);
    return Math.max(0, Math.ceil(clockMs - timeMs));
  }

  /** About when the ticks run out if no more is granted. */
  reserveUntilMs(): number {
    return Math.min(Math.floor(this.holdings.endMs(this.limits.maxStalenessMs)), this.layout.endsAt);
  }

  /** Finds the slot and half on which to enter a later tick, or to go on in the present one. */
  private chooseRange(tick: number): void {
    const isNewTick = tick > this.#tick;
    const range = this.holdings.rangeOwning(tick, isNewTick ? -1 : this.#slot);
    invariant(range !== undefined, 'an ID is dated on a tick that is owned');
    invariant(isNewTick || (tick === this.#tick && range.slot > this.#slot), 'the position only moves forward');
    invariant(this.room >= 0, 'sequence numbers stay within their tick and half');
    this.#rangeNumber++;
    this.#slot = range.slot;
    this.#half = range.half;
    this.#sequenceEnd = range.half === 'whole' ? this.wholeSize : this.halfSize;

    // A later slot does not do, since each tick must begin on the lowest. Nor do halved ticks, or IDs that may not
    // be a millisecond old.
    const givesUsualTicks = isNewTick && this.layout.bits.sequence > 0 && this.stalenessLeftMs >= 1;
    this.usualUntilTick = givesUsualTicks ? Math.min(this.tickAt(range.ceilingMs), this.finalTick) : -1;
  }

  private unsettle(): void {
    this.settledTick = NO_TICK;
    this.usualUntilTick = -1;
  }

  /** The latest owned tick that the clock has reached; else the current one while it has room; else the next one. */
  private nextTick(clockMs: number, leadMs: number): number | undefined {
    if (clockMs < this.layout.epoch || clockMs >= this.layout.endsAt || this.stalenessLeftMs < 0) return undefined;
    const clockTick = this.tickAt(clockMs);
    const oldestTick = Math.max(0, this.tickAt(clockMs - this.stalenessLeftMs));
    const reached = this.holdings.latestTick(Math.max(this.#tick + 1, oldestTick), clockTick);
    if (reached !== undefined) return reached;

    const furthestTick = Math.min(this.tickAt(clockMs + leadMs), this.finalTick);
    if (this.#tick >= oldestTick && this.#tick <= furthestTick && this.hasRoomInTick()) return this.#tick;
    return this.holdings.earliestTick(Math.max(this.#tick, clockTick) + 1, furthestTick);
  }

  private hasRoomInTick(): boolean {
    return this.room > 0 || this.holdings.rangeOwning(this.#tick, this.#slot) !== undefined;
  }

  private leavePositionIfLost(): void {
    this.unsettle();
    const range = this.#tick < 0 ? undefined : this.holdings.rangeOwning(this.#tick, this.#slot - 1);
    const isOwned = range?.slot === this.#slot && (range.half === 'whole' || range.half === this.#half);
    if (!isOwned) this.#sequenceEnd = this.sequence;
  }

  private tickAt(unixMs: number): number {
    return Math.floor((unixMs - this.layout.epoch) / this.layout.tickMs);
  }

  private startOf(tick: number): number {
    return this.layout.epoch + tick * this.layout.tickMs;
  }
}
