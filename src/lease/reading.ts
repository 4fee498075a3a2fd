import type { Granted } from '../backends/claim.js';
import { rollbackMsOf } from '../protocol/fence.js';
import { type Grant, isEmpty, slotsOf } from '../protocol/grant.js';

// What a reply shows about why it falls short. None of this bears on uniqueness.

/** Why a generator that holds its slots gets no range that reaches the present. */
export type Holdup = 'fence' | 'blind' | 'halves';

export function holdupOf({ grants, nowMs, isBlind, hasOpposedHalves }: Granted): Holdup | undefined {
  if (hasOpposedHalves) return 'halves';
  const usable = grants.filter((grant) => !isEmpty(grant) && grant.floorMs <= nowMs);
  if (slotsOf(usable).length === slotsOf(grants).length) return undefined;
  return isBlind ? 'blind' : 'fence';
}

/** From when every slot's range has begun. A quorum may grant several on one slot. */
export function opensAtMs(grants: readonly Grant[]): number {
  const floorsMs = new Map<number, number>();
  for (const { slot, floorMs } of grants) floorsMs.set(slot, Math.min(floorMs, floorsMs.get(slot) ?? floorMs));
  return Math.max(0, ...floorsMs.values());
}

/** How far ahead of the clock the reply found stored times, if that shows that the clock was set back. Else 0. */
export function storedAheadMs({ sinceLastClaimMs, busyForMs }: Granted): number {
  return rollbackMsOf(busyForMs.reduce((mostMs, aheadMs) => Math.max(mostMs, aheadMs), -sinceLastClaimMs));
}

/** False only if the search saw the whole pool, and no slot there will come free when its holder stops. */
export function mayComeFree({ hasSeenWholePool, busyForMs }: Granted): boolean {
  return !hasSeenWholePool || busyForMs.some((aheadMs) => rollbackMsOf(aheadMs) === 0);
}
