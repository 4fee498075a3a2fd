import type { Refused } from '../backends/backend.js';
import type { Holder } from '../backends/state.js';
import type { Issuer } from '../issuer/issuer.js';
import type { Layout } from '../layout/layout.js';
import { HEARTBEAT_MS, HORIZON_MS, MARGIN_MS, SKEW_LIMIT_MS } from '../protocol/constants.js';
import { fenceAbove, rollbackMsOf } from '../protocol/fence.js';
import { isEmpty, slotsOf } from '../protocol/grant.js';
import { messageOf, SlotflakeError, unavailable } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import { withTimeout } from '../shared/timeout.js';
import { CoordinatorClock } from './clock.js';
import type { Award, Coordinator, Order } from './coordinator.js';
import { LocalClock, type Moment, type Sending } from './local-clock.js';
import { heartbeatDelayMs, holdupOf, opensAtMs, retryDelayMs } from './pace.js';
import { type Holdup, holdupError, noFreeSlot, refusalError, rollbackError } from './problems.js';
import type { Pool } from './search.js';

export interface LeaseSettings {
  layout: Layout;
  holder: Holder;
  pool: Pool;
  slotCount: number;
}

export interface ClaimObserver {
  beforeClaim(): void;
  /** Called whatever came of it. */
  afterClaim(durationMs: number): void;
}

const CATCH_UP_LIMIT_MS = 500;
const RELEASE_LIMIT_MS = 1500;
/** A slow reply tells the time only vaguely, so a boot asks again. A search may take several calls, and a connection. */
const SLOW_SEARCH_MS = 500;
/** A renewal is one call, which is excused more, since Redis may be far away. */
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
  private inFlight: Promise<void> | undefined;
  private catchingUp: Promise<void> | undefined;
  private lastAttempt: Moment;
  private cancelTimer = () => {};
  /** The coordinator's time when the present holdup began. */
  private holdupSinceMs = 0;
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
    this.localClock = new LocalClock(system);
    this.clock = new CoordinatorClock(this.localClock);
    this.lastAttempt = this.localClock.now();
  }

  /** Claims now, unless a claim is under way, and keeps the heartbeat going from there. */
  renew(): Promise<void> {
    this.inFlight ??= this.claim();
    return this.inFlight;
  }

  /** Why there is no range for the present, as far as the lease knows. */
  explain(): SlotflakeError | undefined {
    return this.problem ?? (this.holdup && holdupError(this.holdup));
  }

  /**
   * When only the wall clock has jumped, the whole machine may have stood still, and only the coordinator can tell.
   * Gives one quick renewal that all callers share, or undefined when none is due.
   */
  catchUp(): Promise<void> | undefined {
    if (this.catchingUp) return this.catchingUp;
    if (this.isStopped || this.localClock.wallJumpMs(this.lastAttempt) <= MARGIN_MS) return undefined;
    this.catchingUp = this.waitAtMost(CATCH_UP_LIMIT_MS, this.renewAfresh()).then(() => {
      this.catchingUp = undefined;
      this.lastAttempt = this.localClock.now();
    });
    return this.catchingUp;
  }

  /** Returns the slots whose release the coordinator confirmed. The others expire by themselves. */
  async close(): Promise<readonly number[]> {
    const held = this.slots;
    // The release hands the rest of each range to the next holder, so issuing and claiming stop first, and for good.
    this.stop();

    const isReleased = held.length > 0 && (await this.release());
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
    const order = this.order();
    const reply = await this.coordinator.claim(order).catch(asSlotflakeError);
    this.inFlight = undefined;
    if (this.isStopped) return;

    this.lastAttempt = sent;
    const roundTripMs = this.localClock.steadyMs() - sent.steadyMs;
    const disputed = new Set(this.coordinator.takeDisputedSlots());
    if (disputed.size > 0) this.issuer.keepSlots((slot) => !disputed.has(slot));
    this.problem = reply instanceof SlotflakeError ? reply : this.apply(reply, order, sent);
    this.failureCount = this.problem ? this.failureCount + 1 : 0;

    if (this.problem?.code === 'LAYOUT_MISMATCH') {
      // IDs of two layouts can collide, so the ranges in hand are no longer safe. Nor may it ask again: after a loss, it
      // would take the pin back from the fleet that replaced it.
      this.stop();
    } else {
      const delayMs = this.problem ? this.retryDelayMs() : this.proceed(reply as Award, order, roundTripMs);
      this.cancelTimer = this.system.setTimer(() => this.renew(), Math.max(1, delayMs));
    }
    this.observer.afterClaim(roundTripMs);
  }

  private order(): Order {
    const { layout, holder, pool, slotCount } = this.settings;
    const wallMs = this.clock.vouchedMs();
    return {
      token: this.token,
      holder,
      layout,
      pool,
      slotCount,
      held: this.slots,
      wallMs,
      expectedNowMs: Math.min(wallMs, this.clock.latestLikelyMs()),
      lastUsedMs: this.issuer.lastUsedMs,
      reserveUntilMs: this.issuer.reserveUntilMs(),
      isRunning: this.isRunning,
    };
  }

  /** Acts on a reply, and gives the reason if it did not bring every slot. */
  private apply(reply: Award | Refused, order: Order, sent: Sending): SlotflakeError | undefined {
    const tookMs = this.localClock.elapsedMs(sent);
    // The estimate as of the sending, so that a slow reply is not taken for a rollback.
    const expectedMs = Math.round(this.clock.nowMs() - tookMs);
    this.rollbackMs = rollbackMsOf(expectedMs, reply.nowMs);
    const rollback = this.rollbackMs > 0 ? rollbackError(this.rollbackMs, true) : undefined;
    this.clock.hear(reply.nowMs, sent);

    if (reply.outcome === 'granted') {
      this.accept(reply, sent);
      const shortfall = this.shortfallOf(reply);
      return rollback ?? shortfall;
    }
    if (reply.outcome === 'skew') {
      // Both clocks went back together. An estimate that kept its pace would stay too far ahead of them for ever.
      const wallAgrees = Math.abs(sent.wallMs - reply.nowMs) <= SKEW_LIMIT_MS;
      if (expectedMs > reply.nowMs && wallAgrees) this.clock.follow(reply.nowMs, sent, this.isRunning);
      if (rollback) return rollback;
    }
    return refusalError(reply, { layout: this.settings.layout, wallMs: order.wallMs, tookMs });
  }

  private accept(award: Award, sent: Sending): void {
    this.slots = slotsOf(award.grants);
    const holdup = holdupOf(award);
    if (holdup !== this.holdup) this.holdupSinceMs = award.nowMs;
    this.holdup = holdup;
    this.clock.follow(award.nowMs, sent, this.isRunning);
    this.issuer.accept(award.grants, award.hasReserve ? 'reserve' : 'inside');

    const clockMs = this.clock.nowMs();
    this.issuer.prune(clockMs);
    // The reserve of a slot that was lost serves only until a slot that is held has had a tick of its own.
    const hadTickMs = clockMs - 2 * this.settings.layout.tickMs;
    if (award.grants.some(({ floorMs, ceilingMs }) => floorMs <= hadTickMs && clockMs <= ceilingMs)) {
      const held = new Set(this.slots);
      this.issuer.keepSlots((slot) => held.has(slot));
    }
  }

  private shortfallOf(award: Award): SlotflakeError | undefined {
    const { slotCount, pool } = this.settings;
    const fenceAheadMs = rollbackMsOf(opensAtMs(award.grants), award.nowMs);
    const aheadMs = Math.max(award.rollbackMs, fenceAheadMs);
    this.rollbackMs = Math.max(this.rollbackMs, aheadMs);
    if (fenceAheadMs > 0) return rollbackError(aheadMs, false);
    if (this.slots.length === slotCount) return undefined;
    return aheadMs > 0 ? rollbackError(aheadMs, award.mayComeFree) : noFreeSlot(slotCount, pool.size);
  }

  /** After an award of every slot: ends the boot if it can, and gives the delay until the next claim. */
  private proceed(award: Award, order: Order, roundTripMs: number): number {
    const heartbeatMs = heartbeatDelayMs(award, this.clock.nowMs(), roundTripMs, this.system.random());
    if (this.isRunning || !this.isEnoughToStart(award)) return heartbeatMs;
    const wasRenewal = order.held.length === order.slotCount;
    const isSlow = roundTripMs > (wasRenewal ? SLOW_RENEWAL_MS : SLOW_SEARCH_MS);
    if (isSlow && !this.clock.isMeasured) return 0;
    // A long tick may have begun before the range did.
    const untilTickMs = this.issuer.waitMs(this.clock.nowMs());
    if (untilTickMs > 0) return Math.min(heartbeatMs, untilTickMs);
    this.isRunning = true;
    return heartbeatMs;
  }

  private isEnoughToStart({ grants, nowMs, doubtUntilMs }: Award): boolean {
    if (this.holdup === undefined) return true;
    // A confirmation takes a second, but it always trails behind a pod that is too busy to call often.
    const isTrailing = this.holdup === 'confirming' && nowMs - this.holdupSinceMs > HORIZON_MS;
    if (this.holdup !== 'doubt' && !isTrailing) return false;
    // The past of a rested slot will do, if its reserve outlasts the doubt and the fence after it.
    const everySlotHasPast = slotsOf(grants.filter((grant) => !isEmpty(grant))).length === this.slots.length;
    return everySlotHasPast && this.issuer.reserveUntilMs() >= fenceAbove(nowMs, doubtUntilMs) + HEARTBEAT_MS;
  }

  private retryDelayMs(): number {
    return retryDelayMs(this.failureCount, this.system.random());
  }
}

function asSlotflakeError(error: unknown): SlotflakeError {
  if (error instanceof SlotflakeError) return error;
  return unavailable(`The claim failed: ${messageOf(error)}`, { cause: error });
}
