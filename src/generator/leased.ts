import { Issuer } from '../issuer/issuer.js';
import type { Layout } from '../layout/layout.js';
import type { Coordinator } from '../lease/coordinator.js';
import { Lease } from '../lease/lease.js';
import { BURST_LEAD_MS } from '../protocol/constants.js';
import { type ErrorCode, SlotflakeError } from '../shared/errors.js';
import type { System } from '../shared/system.js';
import { Boot } from './boot.js';
import { Events } from './events.js';
import { Generator } from './generator.js';
import type { Settings } from './options.js';
import { Reporter, type Standing } from './reporter.js';
import type { TickSource } from './tick-source.js';
import type { GeneratorStatus, IdGenerator } from './types.js';

/** The issuer may use this share of `maxStalenessMs`. The rest is left for the error in its estimate of the time. */
const STALENESS_SHARE = 0.95;
/** These are no outage, so a caller who gets no ID is given them in place of `LEASE_EXHAUSTED`. */
const PASSED_ON_CODES: readonly ErrorCode[] = ['LAYOUT_MISMATCH', 'CLOCK_ROLLBACK', 'INTERNAL'];

/** Boots a generator on a coordinator, which is closed with it, or at once if the boot fails. Its timeout runs from `startMs`. */
export async function startGenerator(
  settings: Settings,
  coordinator: Coordinator,
  system: System,
  events = new Events(),
  startMs = system.monotonicMs(),
): Promise<IdGenerator> {
  const source = new LeasedSource(settings, coordinator, system, events);
  await source.start(startMs);
  return new Generator(source, system);
}

/** A lease as its user sees it: a boot that ends, a state, and events. */
class LeasedSource implements TickSource {
  readonly layout: Layout;
  readonly issuer: Issuer;
  readonly followsMonotonicClock = true;
  private readonly lease: Lease;
  private readonly reporter: Reporter;
  private boot: Boot | undefined;
  /** The highest ceiling that it had when its reserve first ran out. */
  private ranOutWithCeilingMs: number | undefined;

  constructor(
    private readonly settings: Settings,
    coordinator: Coordinator,
    private readonly system: System,
    readonly events: Events,
  ) {
    const limits = { burstLeadMs: BURST_LEAD_MS, maxStalenessMs: settings.maxStalenessMs * STALENESS_SHARE };
    this.layout = settings.layout;
    this.issuer = new Issuer(this.layout, limits, system.random());
    this.lease = new Lease(settings, coordinator, this.issuer, system, {
      beforeClaim: () => this.reportState(),
      afterClaim: (durationMs) => this.afterClaim(durationMs),
    });
    this.reporter = new Reporter(this.lease, this.layout, events, system);
  }

  async start(startMs: number): Promise<void> {
    const onFailing = (reason: SlotflakeError) => this.reporter.failingBoot(reason);
    this.boot = new Boot(this.lease, this.settings, this.system, startMs, onFailing);
    if (!this.settings.signal?.aborted) this.lease.renew();
    try {
      await this.boot.done;
    } catch (error) {
      await this.lease.close();
      throw error;
    }
    this.boot = undefined;
    this.reporter.slots();
    this.reporter.lastYear();
  }

  nowMs(monotonicMs?: number): number {
    return this.lease.clock.nowMs(monotonicMs);
  }

  explain(clockMs: number): SlotflakeError | undefined {
    if (!this.isOutOfTicks(clockMs)) return undefined;
    // If the host has been suspended, this ends the refusals within a round trip.
    void this.lease.catchUp();
    const cause = this.lease.explain();
    if (cause && PASSED_ON_CODES.includes(cause.code)) {
      return new SlotflakeError(cause.code, cause.problem, { remedy: cause.remedy, cause: cause.cause });
    }
    const why = cause?.problem ?? 'No heartbeat has run lately, as happens when the event loop is blocked.';
    const resumes = 'Issuing resumes with the next range; nextAsync() and take() wait for it.';
    return new SlotflakeError('LEASE_EXHAUSTED', `The reserve has no tick left within maxStalenessMs of now. ${why}`, {
      remedy: cause?.remedy ? `${cause.remedy} ${resumes}` : resumes,
      cause,
    });
  }

  status(): Omit<GeneratorStatus, 'issued'> {
    return { ...this.standing(this.nowMs()), coordinator: this.lease.coordinatorName() };
  }

  catchUp(): Promise<void> | undefined {
    return this.lease.catchUp();
  }

  async close(): Promise<void> {
    this.events.emitSlots('released', this.layout, await this.lease.close());
  }

  private standing(clockMs: number): Standing {
    const state = this.stateAt(clockMs);
    return {
      state,
      slots: [...this.lease.slots],
      stalenessMs: state === 'active' ? 0 : this.issuer.stalenessMs(clockMs),
      reserveMs: state === 'stopped' ? 0 : Math.max(0, Math.floor(this.issuer.reserveUntilMs() - clockMs)),
      clockSkewMs: this.lease.clock.skewMs,
    };
  }

  /** As a reserve thins out, its gaps come and go. The first makes the state `stopped`, until there is a new range. */
  private stateAt(clockMs: number): GeneratorStatus['state'] {
    if (this.isOutOfTicks(clockMs)) return 'stopped';
    if (this.issuer.isInRange(clockMs)) return 'active';
    return this.ranOutWithCeilingMs === this.issuer.latestCeilingMs ? 'stopped' : 'stale';
  }

  private isOutOfTicks(clockMs: number): boolean {
    if (clockMs >= this.layout.endsAt) return true;
    if (this.issuer.isInRange(clockMs) || this.issuer.hasTickNear(clockMs)) return false;
    this.ranOutWithCeilingMs = this.issuer.latestCeilingMs;
    return true;
  }

  private afterClaim(durationMs: number): void {
    if (this.boot) {
      this.reporter.rollback();
      this.boot.afterClaim();
      return;
    }
    this.reporter.heartbeat(durationMs);
    this.reporter.rollback();
    this.reporter.slots();
    this.reporter.lastYear();
    this.reportState();
  }

  private reportState(): void {
    if (this.boot) return;
    const clockMs = this.nowMs();
    if (this.stateAt(clockMs) === 'active') this.reporter.active();
    else this.reporter.notActive(this.standing(clockMs), clockMs - this.issuer.latestCeilingMs);
  }
}
