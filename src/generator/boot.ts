import type { Lease } from '../lease/lease.js';
import { HORIZON_MS, REDIAL_MS, ROLLBACK_LIMIT_MS } from '../protocol/constants.js';
import { epochError } from '../protocol/epoch.js';
import { PermanentError, SlotflakeError, unavailable } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import type { Settings } from './options.js';

/** A boot tells of its failures once they have gone on for this long. A wait for a fence is no failure. */
const QUIET_FAILURE_MS = 2000;
/** A first claim may need a token and a connection. This allows for that, and is still within a test runner's 5 s. */
const QUIET_FIRST_CLAIM_MS = 4000;
/** A pod whose clock is wrong may join once a running pod has renewed, so its boot keeps trying for this long. */
const SKEW_PATIENCE_MS = HORIZON_MS;
/**
 * A fence that lies further ahead than the rollback limit is an error of its own. But when an address moves to a new server,
 * each running pod may raise the fence there again as it follows.
 */
const FENCE_PATIENCE_MS = REDIAL_MS + ROLLBACK_LIMIT_MS;

/**
 * The wait for a lease's first range. `claimTimeoutMs` limits the wait for the coordinator or for a free slot. With the
 * slots won, only a fence is left. That ends by itself, and has a limit of its own.
 */
export class Boot {
  readonly done: Promise<void>;
  private settle: (error?: unknown) => void = () => {};
  private wonAtMs: number | undefined;
  private failingSinceMs: number | undefined;
  private skewedSinceMs: number | undefined;
  private hasToldOfFailure = false;
  private cancelTimer = () => {};

  /** `onFailing` is called once, with the reason, if the boot goes on failing. */
  constructor(
    private readonly lease: Lease,
    private readonly settings: Settings,
    private readonly system: System,
    private readonly startMs: number,
    private readonly onFailing: (reason: SlotflakeError) => void,
  ) {
    const { signal } = settings;
    const abort = () => this.settle(signal?.reason);
    this.done = new Promise((resolve, reject) => {
      this.settle = (error) => {
        this.cancelTimer();
        signal?.removeEventListener('abort', abort);
        if (error === undefined) resolve();
        else reject(error);
      };
    });
    signal?.addEventListener('abort', abort);
    this.failingSinceMs = startMs;
    const timeLeftMs = startMs + settings.claimTimeoutMs - system.monotonicMs();
    if (timeLeftMs <= QUIET_FIRST_CLAIM_MS) this.setDeadline();
    else this.cancelTimer = system.setTimer(() => this.afterSilence(), QUIET_FIRST_CLAIM_MS);
    if (signal?.aborted) abort();
  }

  afterClaim(): void {
    const { problem, holdup, slots, clock, isRunning } = this.lease;
    const nowMs = this.system.monotonicMs();
    this.skewedSinceMs = problem?.code === 'CLOCK_SKEW' ? (this.skewedSinceMs ?? nowMs) : undefined;
    // Opposed halves last for as long as a member of the quorum is away.
    const isFailing = problem !== undefined || holdup === 'halves';
    this.failingSinceMs = isFailing ? (this.failingSinceMs ?? nowMs) : undefined;
    if (!isFailing) this.wonAtMs ??= nowMs;

    const isSkewed = nowMs - (this.skewedSinceMs ?? nowMs) > SKEW_PATIENCE_MS;
    const outOfEpoch = slots.length > 0 ? epochError(this.settings.layout, clock.nowMs()) : undefined;
    if (problem instanceof PermanentError || isSkewed) this.settle(problem);
    else if (outOfEpoch) this.settle(outOfEpoch);
    else if (isRunning) this.settle();
    else this.goOnWaiting(nowMs);
  }

  private afterSilence(): void {
    this.setDeadline();
    this.tellOfFailure();
  }

  private goOnWaiting(nowMs: number): void {
    this.setDeadline();
    if (nowMs - (this.failingSinceMs ?? nowMs) >= QUIET_FAILURE_MS) this.tellOfFailure();
  }

  private tellOfFailure(): void {
    if (this.hasToldOfFailure) return;
    this.hasToldOfFailure = true;
    this.onFailing(this.reason());
  }

  private setDeadline(): void {
    const { claimTimeoutMs } = this.settings;
    const never = Number.POSITIVE_INFINITY;
    const timeoutAtMs = (this.failingSinceMs ?? never) + claimTimeoutMs;
    const patienceEndMs = Math.max(this.startMs + claimTimeoutMs, (this.wonAtMs ?? never) + FENCE_PATIENCE_MS);
    const deadlineMs = Math.min(timeoutAtMs, patienceEndMs);
    const limit =
      timeoutAtMs <= patienceEndMs
        ? `${claimTimeoutMs} ms (claimTimeoutMs)`
        : `${Math.round(deadlineMs - this.startMs)} ms`;

    const giveUp = () => {
      const { code, problem, remedy, cause } = this.reason();
      this.settle(new SlotflakeError(code, `${problem} Gave up after ${limit}.`, { remedy, cause }));
    };
    this.cancelTimer();
    this.cancelTimer = this.system.setTimer(giveUp, Math.max(0, deadlineMs - this.system.monotonicMs()));
  }

  private reason(): SlotflakeError {
    const remedy = 'Check its address and the network. Under fake timers, use createTestGenerator.';
    return this.lease.explain() ?? unavailable('The coordinator has not answered.', { remedy });
  }
}
