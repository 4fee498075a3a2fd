import type { Layout } from '../layout/layout.js';
import type { LayoutOption } from '../layout/presets.js';
import { joinSlot } from '../layout/slot.js';
import { lastYearWarning } from '../protocol/epoch.js';
import { SlotflakeError } from '../shared/errors.js';
import { nodeSystem } from '../shared/system.js';
import { checkKeys, invalidOption } from '../shared/validate.js';
import { FixedSource } from './fixed.js';
import { Generator } from './generator.js';
import { checkSlotField, resolveGeneratingLayout } from './options.js';
import type { GeneratorStatus, IdGenerator } from './types.js';

export interface StaticGeneratorOptions {
  /** Required when the layout has datacenter bits. */
  datacenter?: number | undefined;
  /** Required when the layout has machine bits. */
  machine?: number | undefined;
  layout?: LayoutOption | undefined;
}

interface SlotUse {
  isLive: boolean;
  lastUsedMs: number;
}

/** By slot and layout. It outlives a generator, so that one made right after a close starts above its last ID. */
const slotUses = new Map<string, SlotUse>();

/** The classic Snowflake, with no coordinator. Giving each process its own slot is up to the caller. */
export function createStaticGenerator(options: StaticGeneratorOptions): IdGenerator {
  checkKeys('the options', options, ['datacenter', 'machine', 'layout']);
  const layout = resolveGeneratingLayout(options.layout);
  // A forgotten field must not put every process on slot 0.
  const read = (field: 'datacenter' | 'machine') =>
    checkSlotField(layout, field, options[field] ?? (layout.bits[field] === 0 ? 0 : undefined));
  const slot = joinSlot(layout, read('datacenter'), read('machine'));

  const key = `${slot} ${layout.signature}`;
  const use = slotUses.get(key) ?? { isLive: false, lastUsedMs: -1 };
  if (use.isLive) {
    throw invalidOption(`This process already has a static generator on slot ${slot}.`, 'Share it, or close it first.');
  }
  use.isLive = true;
  waitOutInheritedTick(layout);
  slotUses.set(key, use);
  return new Generator(new StaticSource(layout, slot, use), nodeSystem);
}

/** A long tick that began before this process did may have been used by the process that it replaces. */
function waitOutInheritedTick({ epoch, tickMs }: Layout): void {
  if (tickMs === 1) return;
  const intoTickMs = (Date.now() - epoch) % tickMs;
  if (intoTickMs >= process.uptime() * 1000) nodeSystem.block(tickMs - intoTickMs + 1);
}

class StaticSource extends FixedSource {
  private reportedUsedMs: number | undefined;

  constructor(
    layout: Layout,
    slot: number,
    private readonly use: SlotUse,
  ) {
    // Nothing records a borrowed tick for the next process on this slot, so there is no lead.
    super({ layout, slot, afterMs: use.lastUsedMs, burstLeadMs: 0, seed: nodeSystem.random() });
    const warning = lastYearWarning(layout, this.nowMs());
    if (warning) this.events.emit('warning', warning);
  }

  nowMs(): number {
    return Date.now();
  }

  override explain(clockMs: number): SlotflakeError | undefined {
    const lastUsedMs = this.lastUsedMs();
    const gapMs = lastUsedMs - clockMs;
    if (gapMs <= 0) return undefined;
    if (this.reportedUsedMs !== lastUsedMs) this.events.emit('clockRollback', { gapMs });
    this.reportedUsedMs = lastUsedMs;
    return new SlotflakeError('CLOCK_ROLLBACK', `The clock is ${gapMs} ms behind the last ID on this slot.`, {
      remedy: 'Issuing resumes when it catches up.',
    });
  }

  override status(): Omit<GeneratorStatus, 'issued'> {
    const status = super.status();
    return this.nowMs() < this.lastUsedMs() ? { ...status, state: 'stopped', reserveMs: 0 } : status;
  }

  override close(): Promise<void> {
    this.use.lastUsedMs = this.lastUsedMs();
    this.use.isLive = false;
    return super.close();
  }

  private lastUsedMs(): number {
    return Math.max(this.use.lastUsedMs, this.issuer.tick < 0 ? -1 : this.issuer.lastUsedMs);
  }
}
