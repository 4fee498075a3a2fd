import type { Layout } from '../layout/layout.js';
import type { Lease } from '../lease/lease.js';
import { lastYearWarning } from '../protocol/epoch.js';
import { SlotflakeError } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import { duration } from '../shared/wording.js';
import type { Events } from './events.js';
import type { GeneratorStatus } from './types.js';

export type Standing = Omit<GeneratorStatus, 'issued' | 'coordinator'>;

/** Turns what happens to a lease into events, each change once. What nobody listens for becomes a process warning. */
export class Reporter {
  private toldSlots: readonly number[] = [];
  private toldProblem: string | undefined;
  private toldRollback = false;
  private toldLastYear = false;
  private staleSinceMs: number | undefined;
  private hasWarnedOfOutage = false;

  constructor(
    private readonly lease: Lease,
    private readonly layout: Layout,
    private readonly events: Events,
    private readonly system: System,
  ) {}

  failingBoot({ code, problem, remedy, cause }: SlotflakeError): void {
    const warning = new SlotflakeError(code, `The boot is waiting. ${problem}`, { remedy, cause });
    if (this.events.isHeard('warning')) this.events.emit('warning', warning);
    else this.system.warn(warning.message, code);
  }

  heartbeat(durationMs: number): void {
    const { problem } = this.lease;
    if (this.events.isHeard('heartbeat')) this.events.emit('heartbeat', { durationMs, error: problem });
    if (problem && problem.code !== this.toldProblem) this.events.emit('warning', problem);
    this.toldProblem = problem?.code;
  }

  rollback(): void {
    const gapMs = this.lease.rollbackMs;
    if (gapMs > 0 && !this.toldRollback) this.events.emit('clockRollback', { gapMs });
    this.toldRollback = gapMs > 0;
  }

  slots(): void {
    const { slots } = this.lease;
    if (slots.length === this.toldSlots.length && slots.every((slot, index) => slot === this.toldSlots[index])) return;
    const before = new Set(this.toldSlots);
    const after = new Set(slots);
    const lost = this.toldSlots.filter((slot) => !after.has(slot));
    const claimed = slots.filter((slot) => !before.has(slot));
    this.events.emitSlots('lost', this.layout, lost);
    this.events.emitSlots('claimed', this.layout, claimed);
    this.toldSlots = slots;
  }

  lastYear(): void {
    const warning = lastYearWarning(this.layout, this.lease.clock.nowMs());
    if (!warning || this.toldLastYear) return;
    this.toldLastYear = true;
    this.events.emit('warning', warning);
  }

  /** `pastCeilingMs` is how long ago the clock left the last range. */
  notActive(status: Standing, pastCeilingMs: number): void {
    const cause = this.lease.explain();
    if (this.staleSinceMs === undefined) this.events.emit('stale', { stalenessMs: status.stalenessMs, cause });
    this.staleSinceMs ??= this.system.monotonicMs() - Math.max(0, pastCeilingMs);
    if (cause && this.isOutage(status)) this.warnOfOutage(cause, status.reserveMs);
  }

  active(): void {
    if (this.staleSinceMs === undefined) return;
    const staleForMs = Math.round(this.system.monotonicMs() - this.staleSinceMs);
    this.events.emit('recovered', { staleForMs });
    // It has a code of its own, so that an alert on the outage's code does not fire again.
    if (this.hasWarnedOfOutage) {
      this.system.warn(`The lease is being renewed again, after ${duration(staleForMs)}.`, 'RECOVERED');
    }
    this.staleSinceMs = undefined;
    this.hasWarnedOfOutage = false;
  }

  /** A process that was only busy or asleep needs no more than its next renewal, and a fence ends by itself. */
  private isOutage({ state }: Standing): boolean {
    const { problem, holdup } = this.lease;
    return problem !== undefined || holdup === 'halves' || (holdup !== undefined && state === 'stopped');
  }

  private warnOfOutage(cause: SlotflakeError, reserveMs: number): void {
    if (this.hasWarnedOfOutage || this.events.isHeard('stale') || this.events.isHeard('warning')) return;
    this.hasWarnedOfOutage = true;
    const effect = reserveMs > 0 ? `IDs can go on for about ${duration(reserveMs)}` : 'No ID can be made for now';
    this.system.warn(`The lease is not being renewed. ${effect}. ${cause.message}`, cause.code);
  }
}
