import type { ClaimRequest } from '../backends/claim.js';
import { YOUNG_FOR_MS } from '../protocol/constants.js';
import { GOLDEN } from '../protocol/reserve.js';
import { isStarterSlot } from '../protocol/starter.js';

/** The slots that a generator may use: `size` of them, `stride` apart. */
export interface Pool {
  first: number;
  size: number;
  stride: number;
  /** The layout's last slot, which a database may want for itself. It need not be in the pool. */
  lastSlot: number;
}

/** The slots that one call offers. */
export type Batch = Pick<ClaimRequest, 'slots' | 'slotsByAge' | 'endsYouth'>;

type SlotTest = (slot: number) => boolean;

/** How many more slots are offered than are wanted. The backend picks those with the longest past. */
const SPARE_COUNT = 7;
/** The same for each of the wider windows of a large pool. */
const WIDER_SPARE_COUNT = 3;
const WIDENING_FACTOR = 8;
/** A pool up to this size is searched slot by slot before a pod takes the other kind. */
const SMALL_POOL_SIZE = 1024;
/** In a larger one, that would take hundreds of calls. These few, at random, are enough if one slot in five is free. */
const CROWDED_CALL_COUNT = 6;
const CROWDED_SPARE_COUNT = 23;
/** The most slots that one call looks through, which takes a server under half a millisecond. */
const SWEEP_COUNT = 128;
/** One slot in four is a starter slot, so this leaves room for bad luck. */
const DRAWS_PER_SLOT = 8;

export function isInPool(slot: number, { first, size, stride }: Pool): boolean {
  const index = (slot - first) / stride;
  return Number.isInteger(index) && index >= 0 && index < size;
}

/** Chooses the slots that one generator's claims offer. It only proposes: the backend decides which are free. */
export class SlotSearch {
  /** Set once a search has gone through the whole pool in vain. Later ones go on from here. */
  private sweepFrom: number | undefined;
  /** Is added to every draw, which would otherwise be the same in the clones of a memory snapshot. */
  private readonly shift: number;
  private readonly isLarge: boolean;

  constructor(
    private readonly pool: Pool,
    private readonly usualSlotCount: number,
    private readonly random: () => number,
    token: string,
  ) {
    this.shift = fractionOf(token);
    this.isLarge = pool.size > SMALL_POOL_SIZE;
  }

  /** The first slot above the usual ones. */
  get spareFromSlot(): number {
    return Math.min(this.slotAt(this.usualSlotCount), Number.MAX_SAFE_INTEGER);
  }

  /** Whether the next search, if it finds nothing, will have seen every slot. */
  get isThorough(): boolean {
    return this.sweepFrom === undefined || this.pool.size <= SWEEP_COUNT;
  }

  /** One call after another, until the caller has its slots. `readAgeMs` gives the namespace's age once a reply has. */
  *batches(wantedCount: number, readAgeMs: () => number | undefined): Generator<Batch> {
    const { size, lastSlot } = this.pool;
    // Many pods may be waiting on a full pool, so each looks at only a part of it with each try, and takes any kind.
    if (this.sweepFrom !== undefined) {
      const [slots = []] = this.sweep(this.sweepFrom, () => true);
      this.sweepFrom = (this.sweepFrom + SWEEP_COUNT) % size;
      yield { slots };
      return;
    }

    const isStarter = (slot: number) => slot !== lastSlot && isStarterSlot(slot);
    const isOther = (slot: number) => slot !== lastSlot && !isStarterSlot(slot);
    const forYoung = this.kindAfterKind([isStarter, isOther], wantedCount);
    const forOld = this.kindAfterKind([isOther, isStarter], wantedCount);
    if (readAgeMs() === undefined) {
      yield { slots: [], slotsByAge: { young: forYoung.next().value, old: forOld.next().value } };
    }
    const isYoung = (readAgeMs() as number) < YOUNG_FOR_MS;
    // Once the samples find no free starter slot in the whole layout, later boots would mostly search those in vain.
    const mayEndYouth = isYoung && this.isLarge && size === lastSlot + 1;
    for (const slots of isYoung ? forYoung : forOld) yield { slots, endsYouth: mayEndYouth && slots.some(isOther) };
    this.sweepFrom = this.draw(size);
  }

  /** A kind is offered only once the kind before it has proved to be taken. The last slot comes last. */
  private *kindAfterKind(kinds: SlotTest[], wantedCount: number): Generator<number[]> {
    const { size, lastSlot } = this.pool;
    for (const isOfKind of kinds) {
      if (size > SWEEP_COUNT) yield* this.fromEachWindow(wantedCount, isOfKind);
      if (this.isLarge) yield* this.fromWholePool(wantedCount, isOfKind);
      else yield* this.sweep(this.draw(size), isOfKind);
    }
    if (this.isLarge) yield* this.sweep(this.draw(size), (slot) => slot !== lastSlot);
    if (isInPool(lastSlot, this.pool)) yield [lastSlot];
  }

  /**
   * Slots from the start of the pool, and then from ever wider windows. Those are only spares, so that the state stays
   * small in a layout with millions of slots.
   */
  private *fromEachWindow(wantedCount: number, isOfKind: SlotTest): Generator<number[]> {
    const { size } = this.pool;
    const slots = this.sample(0, Math.min(this.usualSlotCount, size), wantedCount + SPARE_COUNT, isOfKind);
    for (let from = this.usualSlotCount; from < size; from *= WIDENING_FACTOR) {
      if (slots.length >= SWEEP_COUNT) yield slots.splice(0);
      const to = Math.min(from * WIDENING_FACTOR, size);
      slots.push(...this.sample(from, to, wantedCount + WIDER_SPARE_COUNT, isOfKind));
    }
    yield* unlessEmpty(slots);
  }

  private *fromWholePool(wantedCount: number, isOfKind: SlotTest): Generator<number[]> {
    for (let call = 0; call < CROWDED_CALL_COUNT; call++) {
      yield* unlessEmpty(this.sample(0, this.pool.size, wantedCount + CROWDED_SPARE_COUNT, isOfKind));
    }
  }

  /** Scattered slots, and maybe fewer than `count`. `from` and `to` count within the pool. */
  private sample(from: number, to: number, count: number, isOfKind: SlotTest): number[] {
    const slots = new Set<number>();
    for (let draws = 0; slots.size < count && draws < count * DRAWS_PER_SLOT; draws++) {
      const slot = this.slotAt(from + this.draw(to - from));
      if (isOfKind(slot)) slots.add(slot);
    }
    return [...slots];
  }

  /** Every slot of a kind, in order from this place in the pool, and round its end. */
  private *sweep(from: number, isOfKind: SlotTest): Generator<number[]> {
    const { size } = this.pool;
    let slots: number[] = [];
    for (let step = 0; step < size; step++) {
      const slot = this.slotAt((from + step) % size);
      if (isOfKind(slot)) slots.push(slot);
      if (slots.length < SWEEP_COUNT) continue;
      yield slots;
      slots = [];
    }
    if (slots.length > 0) yield slots;
  }

  /** A whole number below `limit`. */
  private draw(limit: number): number {
    return Math.floor(((this.random() + this.shift) % 1) * limit);
  }

  private slotAt(index: number): number {
    return this.pool.first + index * this.pool.stride;
  }
}

/** From 0 up to but not including 1, and far apart for different texts. */
function fractionOf(text: string): number {
  let hash = 0;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash + text.charCodeAt(index), GOLDEN);
  return (hash >>> 0) / 2 ** 32;
}

function unlessEmpty(slots: number[]): number[][] {
  return slots.length > 0 ? [slots] : [];
}
