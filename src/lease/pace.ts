import { HEARTBEAT_MS, QUICK_HEARTBEAT_MS } from '../protocol/constants.js';
import { type Grant, isEmpty } from '../protocol/grant.js';
import { groupBy } from '../shared/group.js';
import type { Award } from './coordinator.js';
import type { Holdup } from './problems.js';

// When to claim next, and why an award falls short. None of this bears on uniqueness.

const FIRST_RETRY_MS = 25;
/** Replicas acknowledge once a second. */
const CONFIRMATION_POLL_MS = 200;
const RETRY_SPREAD = 0.15;
/** Small, since the longest gap between heartbeats must leave time for a retry within the lease. */
const HEARTBEAT_SPREAD = 0.05;
/** A fleet's heartbeats fall on multiples of this, since Redis does several in a row for far less than one by one. */
const BEAT_GRID_MS = 80;
/** A range that ends sooner than this would not last until the next heartbeat. */
const SHORT_RANGE_MS = HEARTBEAT_MS * (1 + HEARTBEAT_SPREAD);

/** Keeps a fleet's calls apart: a factor within `spread` of 1, for a random number from 0 to 1. */
function jitterOf(random: number, spread: number): number {
  return 1 - spread + 2 * spread * random;
}

export function retryDelayMs(failureCount: number, random: number): number {
  return Math.min(QUICK_HEARTBEAT_MS, FIRST_RETRY_MS * 2 ** (failureCount - 1)) * jitterOf(random, RETRY_SPREAD);
}

/** Heartbeats are timed from their sending, so that a long round trip does not make them late. */
export function heartbeatDelayMs(award: Award, clockMs: number, roundTripMs: number, random: number): number {
  const jitter = jitterOf(random, HEARTBEAT_SPREAD);
  const dueMs = clockMs - roundTripMs + (award.isBlind ? QUICK_HEARTBEAT_MS : HEARTBEAT_MS) * jitter;
  const delayMs = Math.round(dueMs / BEAT_GRID_MS) * BEAT_GRID_MS - clockMs;
  if (holdupOf(award) === 'confirming') return Math.min(delayMs, CONFIRMATION_POLL_MS * jitter);
  const untilOpenMs = opensAtMs(award.grants) - award.nowMs;
  return untilOpenMs > 0 ? Math.min(delayMs, untilOpenMs + 1) : delayMs;
}

export function holdupOf({ grants, nowMs, isBlind, doubtUntilMs }: Award): Holdup | undefined {
  if (doubtUntilMs > 0) return 'doubt';
  if (opensAtMs(grants) > nowMs) return isBlind ? 'blind' : 'fence';
  const lasts = (grant: Grant) => !isEmpty(grant) && grant.ceilingMs >= nowMs + SHORT_RANGE_MS;
  return bySlot(grants).every((ranges) => ranges.some(lasts)) ? undefined : 'confirming';
}

/** From when every slot's range has begun. */
export function opensAtMs(grants: readonly Grant[]): number {
  const floorsMs = bySlot(grants).map((ranges) => Math.min(...ranges.map((range) => range.floorMs)));
  return Math.max(0, ...floorsMs);
}

/** A quorum may grant several ranges on one slot. */
function bySlot(grants: readonly Grant[]): Grant[][] {
  return [...groupBy(grants, (grant) => grant.slot).values()];
}
