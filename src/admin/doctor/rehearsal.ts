import { setTimeout as sleep } from 'node:timers/promises';
import type { Backend, Grantor } from '../../backends/backend.js';
import type { Granted } from '../../backends/claim.js';
import { type Finding, ok, problemOf } from '../../backends/finding.js';
import type { Settings } from '../../generator/options.js';
import { Issuer } from '../../issuer/issuer.js';
import { type Layout, layoutLabel } from '../../layout/layout.js';
import type { Coordinator } from '../../lease/coordinator.js';
import { Lease } from '../../lease/lease.js';
import { coordinatorOver } from '../../lease/open.js';
import { opensAtMs } from '../../lease/reading.js';
import { HORIZON_MS, MARGIN_MS } from '../../protocol/constants.js';
import { epochError } from '../../protocol/epoch.js';
import type { SlotflakeError } from '../../shared/errors.js';
import { nodeSystem } from '../../shared/system.js';
import { duration } from '../../shared/wording.js';

// A pod's own lease, search and quorum make the claim, on backends that keep none of it. So doctor has no second set of
// rules that could drift from a pod's.

/** What came of a pod's first claim. */
export interface Rehearsal {
  /** Why it did not bring every slot. */
  error: SlotflakeError | undefined;
  /** Undefined if it failed or was refused. */
  granted: Granted | undefined;
}

export function checkBoot({ error, granted }: Rehearsal, layout: Layout): Finding {
  if (error || !granted) return cannotBoot(error);
  const canBoot = `A pod with these options and the layout ${layoutLabel(layout)} can boot`;
  const waitMs = opensAtMs(granted.grants) - granted.nowMs;
  return ok('claim', waitMs > 0 ? `${canBoot}, after a fence of ${duration(waitMs)}.` : `${canBoot}.`);
}

export function cannotBoot(error: unknown): Finding {
  return problemOf('claim', error, 'A pod with these options cannot boot.');
}

/** As a pod does, it outwaits the leases of killed pods. */
export async function rehearseBoot(backends: readonly Backend[], settings: Settings): Promise<Rehearsal> {
  const first = await rehearseClaim(backends, settings);
  if (first.error?.code !== 'NO_FREE_SLOT') return first;
  await sleep(Math.min(freeInMsOf(first.granted), settings.claimTimeoutMs));
  return rehearseClaim(backends, settings);
}

export async function rehearseClaim(backends: readonly Backend[], settings: Settings): Promise<Rehearsal> {
  const real = coordinatorOver(backends.map(standInFor), settings.pool, nodeSystem);
  let granted: Granted | undefined;
  const coordinator: Coordinator = {
    async claim(request) {
      const reply = await real.claim(request);
      if (reply.outcome === 'granted') granted = reply;
      return reply;
    },
    takeDisputedSlots: () => [],
    memberIds: () => [],
    // Nothing is held, and the backends stay open for other checks.
    async release() {},
    close() {},
  };

  const issuer = new Issuer(settings.layout, { burstLeadMs: 0, maxStalenessMs: 0 }, 0);
  const lease = new Lease(settings, coordinator, issuer, nodeSystem, { beforeClaim() {}, afterClaim() {} });
  await lease.renew();
  await lease.close();
  const problem = lease.holdup === 'halves' ? lease.explain() : lease.problem;
  return { error: problem ?? epochError(settings.layout, lease.clock.nowMs()), granted };
}

/** The backend, with a rehearsal in place of each claim. */
function standInFor(backend: Backend): Grantor {
  return {
    usualSlotCount: backend.usualSlotCount,
    // An earlier rehearsal's grant was not stored, and to mention it would look like a loss of data.
    claim: (request) => backend.rehearse({ ...request, known: [] }),
    async release() {},
    close() {},
  };
}

/**
 * How long the slots that were busy would take to come free, if their holders have died. A ceiling lies beyond the horizon
 * after a small rollback of the clock, which a boot waits out too. A large one is another error.
 */
function freeInMsOf(granted: Granted | undefined): number {
  const busyForMs = granted?.busyForMs ?? [];
  return busyForMs.reduce((longestMs, eachMs) => Math.max(longestMs, eachMs), HORIZON_MS) + MARGIN_MS;
}
