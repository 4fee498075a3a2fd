import { createHash } from 'node:crypto';
import type { ClaimReply, ClaimRequest, Granted } from '../backends/claim.js';
import type { Holder } from '../backends/state.js';
import type { Issuer } from '../issuer/issuer.js';
import type { Layout } from '../layout/layout.js';
import { MARGIN_MS, SKEW_LIMIT_MS } from '../protocol/constants.js';
import { rollbackMsOf } from '../protocol/fence.js';
import { slotsOf } from '../protocol/grant.js';
import { certainTickMs } from '../protocol/reserve.js';
import { runDetached } from '../shared/detached.js';
import { SlotflakeError } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import { withTimeout } from '../shared/timeout.js';
import { CoordinatorClock } from './clock.js';
import type { Coordinator } from './coordinator.js';
import { Lateness } from './lateness.js';
import { LocalClock, type Moment, type Sending } from './local-clock.js';
import { heartbeatDelayMs, retryDelayMs } from './pace.js';
import { claimError, holdupError, maybeAsleepError, noFreeSlot, refusalError, rollbackError } from './problems.js';
import { type Holdup, holdupOf, mayComeFree, opensAtMs, storedAheadMs } from './reading.js';
import type { Pool } from './search.js';

export interface LeaseSettings {
  layout: Layout;
  holder: Holder;
  pool: Pool;
  slotCount: number;
  longestLeaseMs: number;
}

export interface ClaimObserver {
  beforeClaim(): void;
  /** Called whatever came of it. */
  afterClaim(durationMs: number): void;
}

const NAME_CHARACTERS = 8;
const CATCH_UP_LIMIT_MS = 500;
const RELEASE_LIMIT_MS = 1500;
/** A slow reply tells the time only vaguely, so a boot asks again. A search may take several calls, and a connection. */
const SLOW_SEARCH_MS = 500;
/** A renewal is one call, which is excused more, since the coordinator may be far away. */
const SLOW_RENEWAL_MS = 4000;

/** Claims slots again and again, and passes the ranges that it is granted to the issuer. */
export class Lease {
  readonly clock: CoordinatorClock;
  /** Held according to the last grant, in order. */
  slots: readonly number[] = [];
  /** Why the last claim did not bring every slot. */
  problem: SlotflakeError | undefined;
  /** Why the last grant did not reach the present. */
  holdup: Holdup | undefined;
  /** The size of a clock rollback that the last reply showed, or 0. */
  rollbackMs = 0;
  /** Set once all the slots have been ready. */
  isRunning = false;

  private readonly token: string;
  private readonly localClock: LocalClock;
  private readonly lateness: Lateness;
  private inFlight: Promise<void> | undefined;
  private catchingUp: Promise<void> | undefined;
  private lastSent: Moment;
  /** Jumps of the clocks up to this moment need no further catching up. */
  private caughtUpTo: Moment;
  private cancelTimer = () => {};
  /** As of the last grant. */
  private memberIds: string[] = [];
  private failureCount = 0;
  private isStopped = false;

  constructor(
    private readonly settings: LeaseSettings,
    private readonly coordinator: Coordinator,
    private readonly issuer: Issuer,
    private readonly system: System,
    private readonly observer: ClaimObserver,
  ) {
    this.token = system.uniqueToken();
    this.localClock = new LocalClock(system, () => this.issuer.allowForLag(this.clock.maybeAsleepMs()));
    this.clock = new CoordinatorClock(this.localClock, issuer.limits.maxStalenessMs);
    this.lateness = new Lateness(settings.longestLeaseMs);
    this.lastSent = this.localClock.now();
    this.caughtUpTo = this.lastSent;
  }

  /** A short name for each backend that answered. It is the same for all its pods, and new after each loss of its data. */
  coordinatorName(): string | null {
    if (this.memberIds.length === 0) return null;
    const shortNameOf = (memberId: string) =>
      createHash('sha256').update(memberId).digest('hex').slice(0, NAME_CHARACTERS);
    return this.memberIds.map(shortNameOf).join('+');
  }

  /** Claims now, unless a claim is under way, and keeps the heartbeat going from there. */
  renew(): Promise<void> {
    // A caller may set this off, and every later heartbeat follows from it.
    this.inFlight ??= runDetached(() => this.claim());
    return this.inFlight;
  }

  /** Why there is no range for the present, as far as the lease knows. */
  explain(): SlotflakeError | undefined {
    const asleepMs = this.clock.maybeAsleepMs();
    if (!this.problem && asleepMs > this.issuer.limits.maxStalenessMs) return maybeAsleepError(asleepMs);
    return this.problem ?? (this.holdup && holdupError(this.holdup));
  }

  /**
   * If the last reading of the clock found a jump, the machine may have stood still, and only the coordinator can tell.
   * Gives one quick renewal that all callers share, or undefined when none is due.
   */
  catchUp(): Promise<void> | undefined {
    if (this.catchingUp) return this.catchingUp;
    if (this.isStopped || this.localClock.jumpMs(this.caughtUpTo) <= MARGIN_MS) return undefined;
    this.catchingUp = this.waitAtMost(CATCH_UP_LIMIT_MS, this.renewAfresh()).then(() => {
      this.catchingUp = undefined;
      this.caughtUpTo = this.localClock.now();
    });
    return this.catchingUp;
  }

  /** Returns the slots whose release the coordinator confirmed. The others expire by themselves. */
  async close(): Promise<readonly number[]> {
    const held = this.slots;
    // The release hands each range to the next holder, so issuing and claiming stop first, and for good.
    this.stop();

    const isReleased = await this.release();
    this.coordinator.close();
    return isReleased ? held : [];
  }

  private release(): Promise<boolean> {
    return this.waitAtMost(RELEASE_LIMIT_MS, this.coordinator.release(this.token, this.issuer.lastUsedMs));
  }

  private stop(): void {
    this.isStopped = true;
    this.slots = [];
    this.issuer.stop();
    this.cancelTimer();
  }

  /** A claim that is already under way would bring old news. */
  private async renewAfresh(): Promise<void> {
    await this.inFlight;
    await this.renew();
  }

  /** Whether the work succeeded in that time. */
  private waitAtMost(limitMs: number, work: Promise<unknown>): Promise<boolean> {
    const succeeded = work.then(
      () => true,
      () => false,
    );
    return withTimeout(succeeded, { limitMs, onTimeout: () => false, keepsAlive: true, system: this.system });
  }

  private async claim(): Promise<void> {
    if (this.isStopped) return;
    this.cancelTimer();
    this.observer.beforeClaim();
    const sent = this.localClock.sending();
    const request = this.request(sent);
    const reply = await this.coordinator.claim(request).catch(claimError);
    this.inFlight = undefined;
    if (this.isStopped) return;

    this.caughtUpTo = sent;
    const roundTripMs = this.localClock.monotonicMs() - sent.monotonicMs;
    const disputed = new Set(this.coordinator.takeDisputedSlots());
    if (disputed.size > 0) this.issuer.keepSlots((slot) => !disputed.has(slot));
    this.problem = reply instanceof SlotflakeError ? reply : this.apply(reply, request, sent);
    this.failureCount = this.problem ? this.failureCount + 1 : 0;

    if (this.problem?.code === 'LAYOUT_MISMATCH') {
      // IDs of two layouts can collide, so the ranges in hand are no longer safe. Nor may it ask again: after a loss, it
      // would take the pin back from the fleet that replaced it.
      this.stop();
    } else {
      const delayMs = this.problem ? this.retryDelayMs() : this.proceed(reply as Granted, request, roundTripMs);
      this.cancelTimer = this.system.setTimer(() => this.renew(), Math.max(1, delayMs));
    }
    this.observer.afterClaim(roundTripMs);
  }

  private request(sent: Moment): ClaimRequest {
    const { layout, holder, slotCount } = this.settings;
    const wallMs = this.clock.vouchedMs();
    const blindLeaseMs = this.lateness.leaseMsAfter(this.localClock.elapsedMs(this.lastSent));
    this.lastSent = sent;
    // Optional fields are there too. V8 is slow to add a field after a spread, and every call spreads this.
    return {
      token: this.token,
      holder,
      layout,
      wallMs,
      expectedNowMs: Math.min(wallMs, this.clock.latestLikelyMs()),
      lastUsedMs: this.issuer.lastUsedMs,
      reserveUntilMs: this.issuer.reserveUntilMs(),
      isRunning: this.isRunning,
      blindLeaseMs,
      slots: this.slots,
      slotsByAge: undefined,
      endsYouth: undefined,
      wantedCount: slotCount,
      leastCount: 0,
      spareFromSlot: undefined,
      known: [],
    };
  }

  /** Acts on a reply, and gives the reason if it did not bring every slot. */
  private apply(reply: ClaimReply, request: ClaimRequest, sent: Sending): SlotflakeError | undefined {
    const tookMs = this.localClock.elapsedMs(sent);
    // The estimate as of the sending, so that a slow reply is not taken for a rollback.
    const expectedMs = Math.round(this.clock.nowMs() - tookMs);
    this.rollbackMs = rollbackMsOf(expectedMs - reply.nowMs);
    const rollback = this.rollbackMs > 0 ? rollbackError(this.rollbackMs, true) : undefined;
    this.clock.hear(reply.nowMs, sent);

    if (reply.outcome === 'granted') {
      this.accept(reply, sent);
      const shortfall = this.shortfallOf(reply);
      return rollback ?? shortfall;
    }
    // After a flush they have started the namespace again, and they take every tick of their ranges, reserve or not.
    if (reply.outcome === 'oldPods') this.issuer.keepSlots(() => false);
    if (reply.outcome === 'skew') {
      // Both clocks went back together. An estimate that kept its pace would stay too far ahead of them for ever.
      const wallAgrees = Math.abs(sent.wallMs - reply.nowMs) <= SKEW_LIMIT_MS;
      if (expectedMs > reply.nowMs && wallAgrees) this.follow(reply, sent);
      if (rollback) return rollback;
    }
    return refusalError(reply, { layout: this.settings.layout, wallMs: request.wallMs, tookMs });
  }

  private follow({ nowMs }: ClaimReply, sent: Sending): void {
    this.clock.follow(nowMs, sent, this.isRunning);
    this.issuer.allowForLag(this.clock.maybeAsleepMs());
  }

  private accept(reply: Granted, sent: Sending): void {
    this.slots = slotsOf(reply.grants);
    this.holdup = holdupOf(reply);
    this.memberIds = this.coordinator.memberIds();
    this.follow(reply, sent);
    this.issuer.accept(reply.grants);

    const clockMs = this.clock.nowMs();
    this.issuer.prune(clockMs);
    // The reserve of a slot that was lost serves only until a slot that is held has had a tick of its own.
    const hadTickMs = clockMs - certainTickMs(this.settings.layout);
    const hasHadTick = reply.grants.some(
      ({ floorMs, afterMs, ceilingMs }) => Math.max(floorMs, afterMs) <= hadTickMs && clockMs <= ceilingMs,
    );
    if (hasHadTick) {
      const held = new Set(this.slots);
      this.issuer.keepSlots((slot) => held.has(slot));
    }
  }

  private shortfallOf(reply: Granted): SlotflakeError | undefined {
    const { slotCount, pool } = this.settings;
    const fenceAheadMs = rollbackMsOf(opensAtMs(reply.grants) - reply.nowMs);
    const aheadMs = Math.max(storedAheadMs(reply), fenceAheadMs);
    this.rollbackMs = Math.max(this.rollbackMs, aheadMs);
    if (fenceAheadMs > 0) return rollbackError(aheadMs, false);
    if (this.slots.length === slotCount) return undefined;
    return aheadMs > 0 ? rollbackError(aheadMs, mayComeFree(reply)) : noFreeSlot(slotCount, pool.size);
  }

  /** After a grant of every slot: ends the boot if it can, and gives the delay until the next claim. */
  private proceed(reply: Granted, request: ClaimRequest, roundTripMs: number): number {
    const heartbeatMs = heartbeatDelayMs(reply, this.clock.nowMs(), roundTripMs, this.system.random());
    if (this.isRunning || this.holdup) return heartbeatMs;
    const wasRenewal = request.slots.length === request.wantedCount;
    const isSlow = roundTripMs > (wasRenewal ? SLOW_RENEWAL_MS : SLOW_SEARCH_MS);
    if (isSlow && !this.clock.isMeasured) return 0;
    // A long tick may have begun before the range did.
    const untilTickMs = this.issuer.waitMs(this.clock.nowMs());
    if (untilTickMs > 0) return Math.min(heartbeatMs, untilTickMs);
    this.isRunning = true;
    return heartbeatMs;
  }

  private retryDelayMs(): number {
    return retryDelayMs(this.failureCount, this.system.random());
  }
}
