import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Holdings } from '../../src/issuer/holdings.js';
import { Issuer } from '../../src/issuer/issuer.js';
import { defineLayout } from '../../src/layout.js';
import { advanceMs, MAX_ADVANCE_MS } from '../../src/protocol/reserve.js';

const LIMITS = { burstLeadMs: 250, maxStalenessMs: 1000 };

function issuerOf(grants, { tickMs = 1, epoch = 0, sequence = 2 } = {}) {
  const issuer = new Issuer(defineLayout({ epoch, tickMs, bits: { time: 30, machine: 4, sequence } }), LIMITS, 0);
  issuer.accept(
    grants.map(([slot, floorMs, ceilingMs, half = 'whole']) => ({ slot, floorMs, ceilingMs, half, afterMs: -1 })),
  );
  /** The next ID's [time, slot, sequence], if there is one. */
  const issue = (clockMs) => {
    if (!issuer.seek(clockMs)) return undefined;
    const offset = issuer.half === 'high' ? (2 ** sequence) >> 1 : 0;
    return [issuer.lastUsedMs, issuer.slot, offset + issuer.handOut(1)];
  };
  const drain = (clockMs) => {
    const issued = [];
    for (let next = issue(clockMs); next; next = issue(clockMs)) issued.push(next);
    return issued;
  };
  return { issuer, issue, drain };
}

test('whatever the clock does, positions only rise, stay near the clock, and are on ticks that were granted', () => {
  const grant = fc.record({
    slot: fc.nat(3),
    floorMs: fc.nat(9000),
    ceilingMs: fc.nat(9000),
    half: fc.constantFrom('whole', 'low', 'high'),
    afterMs: fc.constantFrom(0, 0, 4000),
  });
  const burst = fc.record({ clockMs: fc.oneof(fc.nat(9000), fc.nat(70_000)), count: fc.nat(300) });
  const steps = fc.array(fc.oneof(grant, burst), { maxLength: 30, size: 'max' });
  const issued = { plain: 0, reserve: 0 };
  const property = fc.property(fc.constantFrom(1, 10, 1000), fc.nat(20), steps, (tickMs, epoch, script) => {
    const { issuer, issue } = issuerOf([], { tickMs, epoch });
    const granted = [];
    let last = -1;
    for (const step of script) {
      if ('slot' in step) {
        granted.push(step);
        issuer.accept([step]);
      }
      for (let left = step.count ?? 0; left > 0; left--) {
        const position = issue(step.clockMs);
        if (!position) break;
        const [ms, slot, sequence] = position;
        const grantedMs = ms - advanceMs((ms - epoch) / tickMs);
        const rank = (ms * 4 + slot) * 4 + sequence;
        const isGranted = granted.some(
          (each) =>
            each.slot === slot &&
            each.floorMs <= grantedMs &&
            grantedMs <= each.ceilingMs &&
            ms > each.afterMs &&
            each.half !== (sequence < 2 ? 'high' : 'low'),
        );
        const isNear = ms <= step.clockMs + 250 && ms + tickMs > step.clockMs - 1000;
        if (!isGranted || !isNear || rank <= last || sequence > 3) return false;
        last = rank;
        issued[grantedMs === ms ? 'plain' : 'reserve']++;
      }
    }
    return true;
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(issued.plain).toBeGreaterThan(10_000);
  expect(issued.reserve).toBeGreaterThan(1000);
});

test('every tick has exactly one owner among the holders of a slot, and each finds all of its own', () => {
  const holders = [
    [0, 2999],
    [3000, 40_000],
    [40_001, 41_000],
    [41_001, 2 ** 25],
  ].map(([floorMs, ceilingMs]) => [2 ** 24 + floorMs, 2 ** 24 + ceilingMs]);
  const issuers = [[0, 2 ** 24 - 1], ...holders].map((range) => issuerOf([[0, ...range]], { sequence: 0 }));
  const times = [];
  for (let clockMs = 2 ** 24; clockMs < 2 ** 24 + 60_000; clockMs += 250) {
    for (const { drain } of issuers) times.push(...drain(clockMs).map(([ms]) => ms));
  }
  const inWindow = times.filter((ms) => ms > 2 ** 24);
  expect(new Set(inWindow).size).toBe(60_000);
  expect(inWindow).toHaveLength(60_000);
});

test('a burst borrows up to 250 ms, and no further', () => {
  const { issuer, issue, drain } = issuerOf([[0, -MAX_ADVANCE_MS, 9000]]);
  expect(drain(100).at(-1)).toEqual([350, 0, 3]);
  expect(issuer.waitMs(100.25)).toBe(0.75);
  expect(issue(101)).toEqual([351, 0, 0]);
});

test('a time older than maxStalenessMs is refused', () => {
  const { issuer, issue } = issuerOf([[0, 2999, 2999]]);
  expect(issue(3999)).toEqual([2999, 0, 0]);
  expect(issuer.stalenessMs(3999)).toBe(999);
  expect(issue(4000)).toBeUndefined();
});

test('the gap between two ranges is never used', () => {
  const { issuer, issue, drain } = issuerOf([
    [0, 2995, 2999],
    [0, 5001, 9000],
  ]);
  expect(drain(3600).at(-1)).toEqual([2999, 0, 3]);
  expect([issuer.waitMs(3600), issuer.waitMs(3751)]).toEqual([Number.POSITIVE_INFINITY, 1000]);
  expect(issue(5001)).toEqual([5001, 0, 0]);
});

test('a long tick belongs to the range that holds its first millisecond', () => {
  const { issue } = issuerOf([[0, 1008, 3007]], { tickMs: 1000, epoch: 7, sequence: 0 });
  expect([1500, 2007, 3007, 4007].map((clockMs) => issue(clockMs)?.[0])).toEqual([undefined, 2007, 3007, undefined]);
});

test('several slots are walked in order within a tick, each inside its own ranges', () => {
  const { drain } = issuerOf(
    [
      [9, 0, 1],
      [2, 0, 2],
      [5, 1, 1],
    ],
    { sequence: 0 },
  );
  expect(drain(0).map(([ms, slot]) => `${ms}:${slot}`)).toEqual(['0:2', '0:9', '1:2', '1:5', '1:9', '2:2']);
});

test('a stop ends the tick that it is in', () => {
  const { issuer, issue } = issuerOf([[0, 0, 9000]], { sequence: 8 });
  issue(100);
  issuer.stop();
  expect(issue(100)).toBeUndefined();
  expect(issuer.issuedCount).toBe(1);
});

test.for([0, 1, 2])(
  'with %i sequence bits, the two halves of a range make up the whole, and are alike in size',
  (sequence) => {
    const idsOf = (half) => {
      const { drain } = issuerOf([[0, 2 ** 24, 2 ** 24 + 20_000, half]], { sequence });
      const ids = [];
      for (let clockMs = 2 ** 24; clockMs < 2 ** 24 + 60_000; clockMs += 250) ids.push(...drain(clockMs).map(String));
      return ids;
    };
    const [low, high] = [idsOf('low'), idsOf('high')];
    expect([...low, ...high].sort()).toEqual(idsOf('whole').sort());
    expect(low.length / high.length).toBeCloseTo(1, 2);
  },
);

test('in a half, the scattered start still spans a quarter of the whole sequence', () => {
  const layout = defineLayout({ epoch: 0, bits: { time: 30, machine: 4, sequence: 12 } });
  const issuer = new Issuer(layout, LIMITS, 0);
  issuer.accept([{ slot: 0, floorMs: 0, ceilingMs: 9000, half: 'high', afterMs: 0 }]);
  const starts = Array.from({ length: 4000 }, (_, index) => {
    issuer.seek(2 * index + 1);
    return issuer.handOut(1);
  });
  expect([Math.min(...starts), Math.max(...starts), issuer.sequenceEnd]).toEqual([0, 1023, 2048]);
});

test('in an outage, it searches the reserve once for each tick of the clock, and not for each ID', () => {
  const { issue } = issuerOf([[0, 1, 100_000]], { sequence: 12 });
  const search = vi.spyOn(Holdings.prototype, 'latestTick');
  onTestFinished(() => search.mockRestore());
  for (let count = 0; count < 100; count++) expect(issue(110_000 + count / 100)).toBeDefined();
  expect(search).toHaveBeenCalledOnce();
});
