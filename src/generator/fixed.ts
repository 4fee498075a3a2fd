import { Issuer } from '../issuer/issuer.js';
import type { Layout } from '../layout/layout.js';
import { MAX_ADVANCE_MS } from '../protocol/reserve.js';
import type { SlotflakeError } from '../shared/errors.js';
import { Events } from './events.js';
import type { TickSource } from './tick-source.js';
import type { GeneratorStatus } from './types.js';

export interface FixedSlot {
  layout: Layout;
  slot: number;
  /** Its ticks start later than this. */
  afterMs: number;
  burstLeadMs: number;
  /** As the issuer takes it. */
  seed: number;
}

/** A slot that is the generator's until the end of time, because its user says so. */
export abstract class FixedSource implements TickSource {
  readonly layout: Layout;
  readonly issuer: Issuer;
  readonly events = new Events();
  readonly followsMonotonicClock = false;
  private readonly slot: number;

  constructor({ layout, slot, afterMs, burstLeadMs, seed }: FixedSlot) {
    this.layout = layout;
    this.slot = slot;
    this.issuer = new Issuer(layout, { burstLeadMs, maxStalenessMs: 0 }, seed);
    // Every tick is granted by some millisecond of this range.
    const floorMs = layout.epoch - MAX_ADVANCE_MS;
    this.issuer.accept([{ slot, floorMs, ceilingMs: layout.endsAt, half: 'whole', afterMs }]);
    this.events.emitSlots('claimed', layout, [slot]);
  }

  abstract nowMs(): number;

  explain(_clockMs: number): SlotflakeError | undefined {
    return undefined;
  }

  status(): Omit<GeneratorStatus, 'issued'> {
    const clockMs = this.nowMs();
    const isActive = clockMs >= this.layout.epoch && clockMs < this.layout.endsAt;
    return {
      state: isActive ? 'active' : 'stopped',
      slots: [this.slot],
      stalenessMs: 0,
      reserveMs: isActive ? this.layout.endsAt - clockMs : 0,
      clockSkewMs: 0,
      coordinator: null,
    };
  }

  catchUp(): undefined {
    return undefined;
  }

  async close(): Promise<void> {
    this.issuer.stop();
    this.events.emitSlots('released', this.layout, [this.slot]);
  }
}
