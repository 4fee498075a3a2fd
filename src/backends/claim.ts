import type { Grant } from '../protocol/grant.js';
import type { Holder } from './state.js';

// The one request that a generator makes, and its reply. They are the same from the lease down to each backend.

export interface ClaimRequest {
  /** Names one generator, and is never used by another. */
  token: string;
  holder: Holder;
  layout: { signature: string; epoch: number; endsAt: number };
  /** The caller's own idea of the time, as a check on the coordinator's. */
  wallMs: number;
  /** What the coordinator's clock should show, going by its last reply. 0 before the first. */
  expectedNowMs: number;
  lastUsedMs: number;
  reserveUntilMs: number;
  /** Whether the caller has finished its boot. */
  isRunning: boolean;
  /** How long the lease must last on a backend that cannot see a loss of its data. */
  blindLeaseMs: number;

  /** The slots to renew, or to take if they are free. One that is named twice counts once. */
  slots: readonly number[];
  /** More slots, from a caller that does not know the namespace's age. Only those for its age are taken. */
  slotsByAge?: SlotsByAge | undefined;
  /** The search found no free starter slot, so the namespace is old from now on. */
  endsYouth?: boolean | undefined;
  /** The most slots to grant: the caller's own, and then the free ones with the longest past. */
  wantedCount: number;
  /** Take no free slot unless this many can be had. */
  leastCount: number;
  /** Slots from this number up are taken only if no lower one is free, and then in the caller's order. */
  spareFromSlot?: number | undefined;
  /** What this backend last granted the caller, on any of `slots`. */
  known: readonly KnownRange[];
}

export interface SlotsByAge {
  young: readonly number[];
  old: readonly number[];
}

export interface KnownRange extends Grant {
  /** When the caller won the slot. */
  wonAtMs: number;
}

export type ClaimReply = Granted | Refused;

/** Durations count from `nowMs`, so those of backends with different clocks can be compared. */
export interface Granted {
  outcome: 'granted';
  nowMs: number;
  /** The time since the claim before this one. It is negative if the clock has been set back since. */
  sinceLastClaimMs: number;
  ageMs: number;
  /** Two backends that share one of these are one server. The first is the name of its data, which is new after a loss. */
  identities: string[];
  /** Whether a restart or failover cannot be seen, so that each new claim must fence itself. */
  isBlind: boolean;
  /** There is at least one for each slot that the caller now holds. */
  grants: Grant[];
  /** How far ahead the nearest and the furthest ceiling lie, of the slots that each call found to be other pods'. */
  busyForMs: number[];
  /** Slots that are free, but too few for `leastCount`. */
  freeSlots: number[];
  /** Slots on which another pod was granted some of the caller's milliseconds. */
  disputedSlots: number[];
  /** Set by a search that has looked at every slot of the pool. */
  hasSeenWholePool?: boolean | undefined;
  /** Set by a quorum in which neither half has a majority. */
  hasOpposedHalves?: boolean;
}

export interface Refused {
  outcome:
    | 'role'
    | 'generation'
    | 'format'
    | 'oldPods'
    | 'migrating'
    | 'quorum'
    | 'layout'
    | 'serverLayout'
    | 'skew'
    | 'epoch';
  nowMs: number;
  /** The value behind the refusal. */
  detail: string;
}

export interface ReleaseRequest {
  token: string;
  /** Every slot that the caller may hold. */
  slots: readonly number[];
  lastUsedMs: number;
}

/** Of all three lists, each once. */
export function everySlotOf({ slots, slotsByAge }: Pick<ClaimRequest, 'slots' | 'slotsByAge'>): number[] {
  return [...new Set(slots.concat(slotsByAge?.young ?? [], slotsByAge?.old ?? []))];
}
