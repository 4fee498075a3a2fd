import { MARGIN_MS, SKEW_LIMIT_MS } from '../protocol/constants.js';
import type { LocalClock, Moment, Sending } from './local-clock.js';

/** Once IDs depend on it, the estimate never steps back. When it is ahead, it runs at this speed until it is right. */
const SLOW_SPEED = 0.5;
const QUICK_ROUND_TRIP_MS = 100;
/** How long a call may take to reach a coordinator that is far away. */
const FAR_ONE_WAY_MS = 800;

/** Where the offset from monotonic time to the coordinator's must lie. */
interface Bounds {
  lowestMs: number;
  highestMs: number;
}

/** What one reply says of that offset, and what the wall clock says. */
interface Evidence extends Bounds {
  wallOffsetMs: number;
}

/** An estimate of the coordinator's time. It decides how accurate IDs are, and never whether they are unique. */
export class CoordinatorClock {
  /** The wall clock minus the coordinator's, at the last grant. */
  skewMs = 0;
  /** Whether a quick round trip has shown the coordinator's time. Until then the estimate is a guess. */
  isMeasured = false;

  // The estimate is the higher of two lines over monotonic time: the best guess, and a slow one from the last step back.
  private offsetMs = Number.NEGATIVE_INFINITY;
  private slowOffsetMs = Number.NEGATIVE_INFINITY;
  /** What the slow replies of a boot show together. */
  private bootBounds: Bounds = { lowestMs: Number.NEGATIVE_INFINITY, highestMs: Number.POSITIVE_INFINITY };
  private lastGrant: Moment | undefined;
  /** The part of a possible sleep before the last grant that its reply could not rule out. */
  private unsettledSleepMs = 0;
  /** The time in the last reply of any kind, which may be a refusal. */
  private heard: { nowMs: number; at: Moment } | undefined;

  /** A doubt of more than `bearableDoubtMs` stops the generator. */
  constructor(
    private readonly local: LocalClock,
    private readonly bearableDoubtMs: number,
  ) {}

  /** Minus infinity until the first grant. */
  nowMs(monotonicMs?: number): number {
    return this.at(this.local.monotonicMs(monotonicMs));
  }

  /** How far the estimate may be behind, because the host may have been asleep, and no reply has ruled that out. */
  maybeAsleepMs(until: Pick<Moment, 'maybeAsleepMs'> = this.local): number {
    return this.lastGrant ? this.unsettledSleepMs + (until.maybeAsleepMs - this.lastGrant.maybeAsleepMs) : 0;
  }

  hear(nowMs: number, sent: Moment): void {
    this.heard = { nowMs, at: sent };
  }

  /** Follows the time in a reply to a call that was made at `sent`. */
  follow(nowMs: number, sent: Sending, isInUse: boolean): void {
    const received = this.local.now();
    if (isInUse) this.slowOffsetMs = this.at(received.monotonicMs) - received.monotonicMs * SLOW_SPEED;

    // The coordinator read its clock, in whole milliseconds, at some point in the round trip.
    const lowestMs = nowMs - received.monotonicMs;
    const highestMs = nowMs + 1 - sent.monotonicMs;
    const evidence = { lowestMs, highestMs, wallOffsetMs: received.wallMs - received.monotonicMs };
    // A guess that is too high cannot be taken back once IDs depend on it, so only a boot guesses.
    const keepsEstimate = this.isMeasured || isInUse;
    const guessMs = keepsEstimate ? this.revisedMs(evidence) : this.firstGuessMs(evidence, this.local.idleMs(sent));
    this.offsetMs = Math.min(Math.max(guessMs, lowestMs), highestMs);
    this.isMeasured ||= highestMs - lowestMs <= QUICK_ROUND_TRIP_MS;

    const doubtMs = Math.min(this.maybeAsleepMs(sent), highestMs - this.offsetMs);
    // Even quick replies may never rule out a short sleep, which must not stop a strict generator for good.
    this.unsettledSleepMs = doubtMs > QUICK_ROUND_TRIP_MS ? doubtMs : Math.min(doubtMs, this.bearableDoubtMs);
    // A sleep during the call would pass for a wrong wall clock. `|| 0` turns -0 into 0.
    const wasAwake = received.maybeAsleepMs === sent.maybeAsleepMs;
    if (wasAwake) this.skewMs = Math.round(evidence.wallOffsetMs - this.offsetMs) || 0;
    this.lastGrant = sent;
  }

  /**
   * The time to send as a check on the coordinator's clock: the wall clock, unless that has proved wrong. It is never
   * below the estimate, so a running generator does not vouch for a clock that was rolled back.
   */
  vouchedMs(): number {
    const { wallMs } = this.local.now();
    if (!this.lastGrant || !this.heard) return wallMs;
    const estimateMs = Math.floor(this.nowMs());
    const expectedMs = this.heard.nowMs + this.local.elapsedMs(this.heard.at);
    const correctedWallMs = wallMs - this.skewMs;
    for (const readingMs of [wallMs, correctedWallMs, estimateMs]) {
      const vouchedMs = Math.max(readingMs, estimateMs);
      if (Math.abs(vouchedMs - expectedMs) <= SKEW_LIMIT_MS) return vouchedMs;
    }
    return Math.max(wallMs, estimateMs);
  }

  /** The estimate, as it would be if a jump of the wall clock was time that really passed. 0 before the first grant. */
  latestLikelyMs(): number {
    if (!this.lastGrant) return 0;
    const estimateMs = this.nowMs();
    const jumpMs = this.local.jumpMs(this.lastGrant);
    return Math.floor(estimateMs + (jumpMs > MARGIN_MS ? jumpMs : this.maybeAsleepMs()));
  }

  /** A slow reply leaves wide bounds, so the estimate stays, unless the wall clock fits them far better. */
  private revisedMs({ lowestMs, highestMs, wallOffsetMs }: Evidence): number {
    const missMs = (offsetMs: number) => Math.max(lowestMs - offsetMs, offsetMs - highestMs, 0);
    const correctedOffsetMs = wallOffsetMs - this.skewMs;
    const isWallFarBetter = missMs(this.offsetMs) - missMs(correctedOffsetMs) > QUICK_ROUND_TRIP_MS;
    return isWallFarBetter ? correctedOffsetMs : this.offsetMs;
  }

  /**
   * With no quick reply yet, the wall clock is believed if it is plausible. A process that was busy rather than waiting
   * read its reply late, so the coordinator's time belongs near the start of the round trip.
   */
  private firstGuessMs({ wallOffsetMs, ...replyBounds }: Evidence, idleMs: number): number {
    this.bootBounds = narrow(this.bootBounds, replyBounds);
    const { lowestMs, highestMs } = this.bootBounds;
    const plausibleFromMs = Math.max(lowestMs, highestMs - idleMs - FAR_ONE_WAY_MS) - QUICK_ROUND_TRIP_MS;
    if (plausibleFromMs <= wallOffsetMs && wallOffsetMs <= highestMs + QUICK_ROUND_TRIP_MS) return wallOffsetMs;
    return highestMs - 1 - Math.min(idleMs, highestMs - lowestMs) / 2;
  }

  private at(monotonicMs: number): number {
    return Math.max(monotonicMs + this.offsetMs, monotonicMs * SLOW_SPEED + this.slowOffsetMs);
  }
}

/** What both bounds allow. If they contradict each other, a clock has stepped, and only the later ones hold. */
function narrow(earlier: Bounds, later: Bounds): Bounds {
  const lowestMs = Math.max(earlier.lowestMs, later.lowestMs);
  const highestMs = Math.min(earlier.highestMs, later.highestMs);
  return lowestMs > highestMs + QUICK_ROUND_TRIP_MS ? later : { lowestMs, highestMs };
}
