import type { System } from '../shared/system.js';

/** The clocks may seem to part by this much, because they are read one after the other. */
const NOISE_MS = 50;
/** Deno and macOS give uptime in whole seconds. */
const COARSE_UPTIME_MS = 1000;

/** One moment by this host's clocks. */
export interface Moment {
  monotonicMs: number;
  wallMs: number;
  /** As in `LocalClock`. */
  maybeAsleepMs: number;
}

/** When a call was sent. */
export interface Sending extends Moment {
  idleMs: number;
}

/** How far uptime is ahead of the monotonic clock. It has bounds, because a process may be paused between two readings. */
interface UptimeLead {
  leastMs: number;
  mostMs: number;
}

/**
 * The monotonic clock stands still while a host is suspended. The wall clock and uptime then both jump ahead of it, while
 * setting the wall clock leaves uptime alone. But some sandboxes derive uptime from the wall clock, so a jump of both only
 * shows that the host may have been asleep. The coordinator's next reply tells whether it was.
 */
export class LocalClock {
  /** All such jumps together. */
  maybeAsleepMs = 0;
  /** How far the wall clock was ahead of the monotonic clock when the two were last compared. */
  wallLeadMs: number;
  private uptimeLead: UptimeLead;
  /** Until one reading has a fraction of a second. */
  private isUptimeCoarse = true;

  constructor(
    private readonly system: System,
    private readonly onMaybeAsleep: () => void,
  ) {
    this.wallLeadMs = system.wallMs() - system.monotonicMs();
    this.uptimeLead = this.readUptimeLead();
  }

  /** Also looks for a jump. A caller that has just read the monotonic clock passes its reading. */
  monotonicMs(monotonicMs = this.system.monotonicMs()): number {
    // Uptime is too slow to read for each ID, and the wall clock is not.
    const wallLeadMs = this.system.wallMs() - monotonicMs;
    if (Math.abs(wallLeadMs - this.wallLeadMs) > NOISE_MS) this.explainJump(wallLeadMs);
    return monotonicMs;
  }

  now(): Moment {
    return { monotonicMs: this.monotonicMs(), wallMs: this.system.wallMs(), maybeAsleepMs: this.maybeAsleepMs };
  }

  sending(): Sending {
    // A fine uptime falls on a whole second now and then, so one reading is not enough.
    if (this.isUptimeCoarse) this.readUptimeLead();
    return { idleMs: this.system.idleMs(), ...this.now() };
  }

  /** How much of the time since then the process spent waiting, and not working. */
  idleMs(since: Sending): number {
    return this.system.idleMs() - since.idleMs;
  }

  /** By whichever clock saw more of it. */
  elapsedMs(since: Moment): number {
    return this.monotonicMs() - since.monotonicMs + this.jumpMs(since);
  }

  /**
   * Time that the monotonic clock did not see, as of its last reading: the wall clock was stepped forward, or the host
   * was suspended, or the whole virtual machine stood still.
   */
  jumpMs(since: Moment): number {
    const wallJumpMs = this.wallLeadMs - (since.wallMs - since.monotonicMs);
    return Math.max(wallJumpMs > NOISE_MS ? wallJumpMs : 0, this.maybeAsleepMs - since.maybeAsleepMs);
  }

  private explainJump(wallLeadMs: number): void {
    const wallJumpMs = wallLeadMs - this.wallLeadMs;
    const before = this.uptimeLead;
    const after = this.readUptimeLead();
    this.wallLeadMs = wallLeadMs;
    this.uptimeLead = after;

    const errorMs = this.isUptimeCoarse ? COARSE_UPTIME_MS : 0;
    const leastGainMs = after.leastMs - before.mostMs - errorMs;
    if (leastGainMs <= NOISE_MS) return;
    // The wall clock measures it better, unless that was also set.
    const mostGainMs = after.mostMs - before.leastMs + errorMs;
    const asleepMs = Math.min(Math.max(wallJumpMs, leastGainMs), mostGainMs);
    this.maybeAsleepMs += asleepMs;
    this.onMaybeAsleep();
  }

  private readUptimeLead(): UptimeLead {
    const beforeMs = this.system.monotonicMs();
    const uptimeMs = this.system.uptimeMs();
    this.isUptimeCoarse &&= uptimeMs % COARSE_UPTIME_MS === 0;
    return { leastMs: uptimeMs - this.system.monotonicMs(), mostMs: uptimeMs - beforeMs };
  }
}
