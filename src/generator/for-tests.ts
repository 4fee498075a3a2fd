import type { LayoutOption } from '../layout/presets.js';
import { joinSlot, slotTotal } from '../layout/slot.js';
import { nodeSystem } from '../shared/system.js';
import { MAX_DATE_MS } from '../shared/time.js';
import { checkInteger, checkKeys, unixMsIfDate } from '../shared/validate.js';
import { FixedSource } from './fixed.js';
import { Generator } from './generator.js';
import { checkSlotField, resolveGeneratingLayout } from './options.js';
import type { IdGenerator } from './types.js';

export interface TestGeneratorOptions {
  layout?: LayoutOption | undefined;
  datacenter?: number | undefined;
  machine?: number | undefined;
  /** Stops the clock at this time. Without it, the clock is `Date.now()` until it is set. */
  now?: number | Date | undefined;
}

export interface TestGenerator extends IdGenerator {
  /** Stops the clock at this time. Set back, IDs keep their last time and go on increasing. */
  setTime(now: number | Date): void;
  /** Stops the clock this much later than it shows. */
  advance(durationMs: number): void;
}

let generatorsMade = 0;

/**
 * A generator for tests: in memory, ready at once, and the same IDs for the same slot and times.
 * Each takes the next slot, unless told which.
 */
export function createTestGenerator(options: TestGeneratorOptions = {}): TestGenerator {
  checkKeys('the options', options, ['layout', 'datacenter', 'machine', 'now']);
  const { datacenter, machine, now } = options;
  const layout = resolveGeneratingLayout(options.layout);
  const slot =
    datacenter === undefined && machine === undefined
      ? generatorsMade++ % slotTotal(layout)
      : joinSlot(
          layout,
          checkSlotField(layout, 'datacenter', datacenter ?? 0),
          checkSlotField(layout, 'machine', machine ?? 0),
        );

  // The lead has no limit, so a stopped clock never stops the IDs.
  const source = new TestSource({
    layout,
    slot,
    afterMs: -1,
    burstLeadMs: Number.POSITIVE_INFINITY,
    seed: 0,
  });
  // Monotonic time stands still, so that nothing waits for a timer, which the test may have faked.
  const generator = new Generator(source, { ...nodeSystem, monotonicMs: () => 0, nextTurn: async () => {} });
  const setTime = (time: number | Date) => {
    source.stoppedAtMs = checkInteger('The time', unixMsIfDate(time), 0, MAX_DATE_MS);
  };
  const advance = (durationMs: number) =>
    setTime(source.nowMs() + checkInteger('durationMs', durationMs, -MAX_DATE_MS, MAX_DATE_MS));
  if (now !== undefined) setTime(now);
  return Object.assign(generator, { setTime, advance });
}

class TestSource extends FixedSource {
  stoppedAtMs: number | undefined;

  nowMs(): number {
    return this.stoppedAtMs ?? Date.now();
  }
}
