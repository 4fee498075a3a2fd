import { YOUNG_FOR_MS } from '../../protocol/constants.js';
import type { ClaimRequest } from '../claim.js';
import type { SlotEntry } from '../state.js';

// As lua/choose.lua.

/** A slot that the caller asked for, and where its range there would begin if there were no fence. */
export interface Offer {
  entry: SlotEntry;
  floorMs: number;
  afterMs: number;
}

export function slotsThatSuit({ slots, slotsByAge }: ClaimRequest, ageMs: number): number[] {
  return [...new Set(slots.concat(slotsByAge?.[ageMs < YOUNG_FOR_MS ? 'young' : 'old'] ?? []))];
}

/** Rivals that all went for the longest past would meet again and again. So after a lost race, the request's order decides. */
export function choose(own: Offer[], free: Offer[], request: ClaimRequest, isContended = false) {
  const { wantedCount, leastCount, spareFromSlot = Number.MAX_SAFE_INTEGER } = request;
  const rankOf = ({ entry, floorMs }: Offer) => {
    if (entry.slot >= spareFromSlot) return Number.MAX_SAFE_INTEGER;
    return isContended ? 0 : floorMs;
  };
  const longestPastFirst = free.toSorted((one, other) => rankOf(one) - rankOf(other));

  const kept = own.slice(0, wantedCount);
  if (kept.length + free.length < leastCount) {
    return { taken: kept, freeSlots: longestPastFirst.map((offer) => offer.entry.slot) };
  }
  return { taken: [...kept, ...longestPastFirst].slice(0, wantedCount), freeSlots: [] };
}
