import type { Layout } from '../layout/layout.js';
import { type Grant, isEmpty } from '../protocol/grant.js';
import { halfOfTick } from '../protocol/halves.js';
import { advanceMs, MAX_ADVANCE_MS, RESERVE_STRIDE, reserveEndMs } from '../protocol/reserve.js';
import { groupBy } from '../shared/group.js';

/** Each fence starts a new range. Only a coordinator that loses its data again and again leads to this many. */
const MAX_RANGES_PER_SLOT = 32;

/** The ranges that a generator has been granted, and the ticks that they give it. */
export class Holdings {
  /** The highest ceiling that was ever held. */
  latestCeilingMs = 0;

  /** In order of slot. On each slot the whole ones come first, since they give the most IDs. */
  private ranges: Grant[] = [];
  private earliestFloorMs = Number.POSITIVE_INFINITY;
  private readonly halvesTicks: boolean;

  constructor(private readonly layout: Layout) {
    this.halvesTicks = layout.bits.sequence === 0;
  }

  add(grants: readonly Grant[]): void {
    const added = grants.filter((grant) => !isEmpty(grant));
    for (const { ceilingMs } of added) this.latestCeilingMs = Math.max(this.latestCeilingMs, ceilingMs);
    const kept = bySlot(this.ranges.concat(added)).flatMap((ranges) => join(ranges).slice(-MAX_RANGES_PER_SLOT));
    const rankOf = (range: Grant) => (range.half === 'whole' ? 0 : 1);
    this.setRanges(kept.sort((a, b) => a.slot - b.slot || rankOf(a) - rankOf(b)));
  }

  keepSlots(isKept: (slot: number) => boolean): void {
    this.setRanges(this.ranges.filter((range) => isKept(range.slot)));
  }

  /** Drops the ranges that have no tick left from this time on. */
  prune(fromMs: number): void {
    this.setRanges(this.ranges.filter((range) => range.ceilingMs + MAX_ADVANCE_MS + this.layout.tickMs >= fromMs));
  }

  covers(timeMs: number): boolean {
    return this.ranges.some((range) => range.floorMs <= timeMs && timeMs < range.ceilingMs + 1);
  }

  /** A range that gives this tick, on the lowest slot above `aboveSlot` that has one. */
  rangeOwning(tick: number, aboveSlot = -1): Grant | undefined {
    const startMs = this.layout.epoch + tick * this.layout.tickMs;
    const grantedMs = startMs - advanceMs(tick);
    if (grantedMs < this.earliestFloorMs || grantedMs > this.latestCeilingMs) return undefined;
    for (const range of this.ranges) {
      if (range.slot <= aboveSlot) continue;
      const isGranted = range.floorMs <= grantedMs && grantedMs <= range.ceilingMs && startMs > range.afterMs;
      if (isGranted && (!this.halvesTicks || range.half === 'whole' || range.half === halfOfTick(tick))) return range;
    }
    return undefined;
  }

  /** The latest owned tick from `first` to `last`, inclusive. */
  latestTick(first: number, last: number): number | undefined {
    const lowest = Math.max(first, this.tickAt(this.earliestFloorMs));
    const lastPlain = this.tickAt(this.latestCeilingMs);
    let tick = Math.min(last, this.tickAt(this.latestCeilingMs + MAX_ADVANCE_MS));
    while (tick >= lowest) {
      if (this.rangeOwning(tick)) return tick;
      // Above the last ceiling, only reserve ticks can be owned.
      tick = Math.max(Math.min(tick - 1, lastPlain), Math.ceil(tick / RESERVE_STRIDE - 1) * RESERVE_STRIDE);
    }
    return undefined;
  }

  /** The earliest owned tick from `first` to `last`, inclusive. */
  earliestTick(first: number, last: number): number | undefined {
    for (let tick = Math.max(first, this.tickAt(this.earliestFloorMs)); tick <= last; tick++) {
      if (this.rangeOwning(tick)) return tick;
    }
    return undefined;
  }

  /** About when the ticks run out if no more is granted. */
  endMs(maxStalenessMs: number): number {
    let endMs = 0;
    for (const ranges of bySlot(this.ranges)) {
      const ceilingsMs = ranges.map((range) => range.ceilingMs);
      endMs = Math.max(endMs, reserveEndMs(this.layout, ranges, maxStalenessMs), ...ceilingsMs);
    }
    return endMs;
  }

  private setRanges(ranges: Grant[]): void {
    this.ranges = ranges;
    this.earliestFloorMs = ranges.reduce((ms, range) => Math.min(ms, range.floorMs), Number.POSITIVE_INFINITY);
  }

  private tickAt(unixMs: number): number {
    return Math.floor((unixMs - this.layout.epoch) / this.layout.tickMs);
  }
}

/** Each slot's ranges, in order of floor. */
function bySlot(ranges: readonly Grant[]): Grant[][] {
  const sorted = ranges.toSorted((a, b) => a.floorMs - b.floorMs);
  return [...groupBy(sorted, (range) => range.slot).values()];
}

/** Only ranges that touch, and have the same half, are joined. A gap between two may be someone else's. */
function join(rangesOfSlot: readonly Grant[]): Grant[] {
  const joined: Grant[] = [];
  for (const { slot, floorMs, ceilingMs, half, afterMs } of rangesOfSlot) {
    const previous = joined.findLast((range) => range.half === half);
    if (previous && floorMs <= previous.ceilingMs + 1) {
      previous.ceilingMs = Math.max(previous.ceilingMs, ceilingMs);
      previous.afterMs = Math.max(previous.afterMs, afterMs);
    } else {
      joined.push({ slot, floorMs, ceilingMs, half, afterMs });
    }
  }
  return joined;
}
