import { describe, expect, test, vi } from 'vitest';
import { createStaticGenerator, decode } from '../../src/index.js';
import { PRESETS } from '../../src/layout/presets.js';
import { nodeSystem } from '../../src/shared/system.js';
import { failure } from './errors.js';
import { createWorld } from './virtual.js';

describe('the low bits', () => {
  test('16,000 IDs, each in its own millisecond, spread evenly under id % 16, and so does every nth one', () => {
    const clock = vi.spyOn(Date, 'now');
    // A fixed seed, so that the 15% bound is met or missed on every run alike.
    vi.spyOn(nodeSystem, 'random').mockReturnValue(0.3);
    const ids = createStaticGenerator({ datacenter: 1, machine: 1 });
    const issued = Array.from({ length: 16_000 }, (_, index) => {
      clock.mockReturnValue(Date.UTC(2030, 0, 1) + index);
      return ids.next();
    });
    vi.restoreAllMocks();

    for (const stride of [1, 2, 3, 4, 5]) {
      const sample = issued.filter((_, index) => index % stride === 0);
      const buckets = Array(16).fill(0);
      for (const id of sample) buckets[id % 16n]++;
      for (const count of buckets) expect(Math.abs(count / (sample.length / 16) - 1)).toBeLessThan(0.15);
    }
    // An ID that stays on the millisecond before a reserve tick follows one that may have started at 1,023.
    expect(Math.max(...issued.map((id) => decode(id).sequence))).toBeOneOf([1023, 1024]);
  });

  test('generators that each make one ID do not all start on the same number', () => {
    const sequences = new Set();
    for (let job = 0; job < 100; job++) {
      const ids = createStaticGenerator({ datacenter: 2 + (job >> 5), machine: job % 32 });
      sequences.add(decode(ids.next()).sequence);
    }
    expect(sequences.size).toBeGreaterThan(50);
  });

  test('long IDs never collide at full rate, and keep their time and slot', async () => {
    const ids = await createWorld().boot({ layout: 'long-id', datacenter: 3, machine: 4 });
    const issued = [...ids.fill(new BigInt64Array(100_000)), ...Array.from({ length: 100_000 }, () => ids.next())];
    expect(new Set(issued).size).toBe(200_000);
    const times = issued.map((id) => decode(id, 'long-id').timestamp);
    expect(times.every((time, index) => index === 0 || time >= times[index - 1])).toBe(true);
    expect(decode(issued.at(-1), 'long-id')).toMatchObject({ datacenter: 3, machine: 4 });
  });

  test('long IDs show no pattern within a tick or between ticks', async () => {
    const ids = await createWorld().boot({ layout: 'long-id' });
    const low = Array.from(ids.fill(new BigInt64Array(200 * 4096)), (id) => Number(id & 4095n));
    // In 819,200 fair draws each of 4,096 values comes 200 times, give or take 14. The bounds are 7 of those away.
    for (const distance of [1, 2, 4096]) {
      for (const combine of [(a, b) => (a - b) & 4095, (a, b) => a ^ b]) {
        const counts = Array(4096).fill(0);
        for (let index = distance; index < low.length; index++) counts[combine(low[index], low[index - distance])]++;
        expect(Math.min(...counts.slice(1))).toBeGreaterThan(100);
        expect(Math.max(...counts)).toBeLessThan(310);
      }
    }
  });
});

test.each([15, 100, 1000])('after a burst of %i IDs and 2 s of work, the next ID has the right time', async (count) => {
  const world = createWorld();
  const ids = await world.bootAfter(18_000_000);
  for (let made = 0; made < count; made++) {
    world.monotonicMs += 0.0001;
    ids.next();
  }
  world.monotonicMs += 2000;
  expect(world.nowMs() - decode(ids.next()).timestamp).toBeLessThanOrEqual(1);
});

describe('members', () => {
  test.each(Object.keys(PRESETS))('%s generates under a lease, through every member', async (layout) => {
    const world = createWorld();
    const ids = await world.boot({ layout });
    const { tickMs, totalBits, shuffled } = PRESETS[layout];
    const taken = await world.settle(ids.take(3000));
    expect(taken).toBeInstanceOf(totalBits === 64 ? BigUint64Array : BigInt64Array);
    const issued = [
      ...taken,
      ids.next(),
      BigInt(ids.nextString()),
      ...ids.fill(new BigUint64Array(9)),
      await ids.nextAsync(),
    ];
    expect(new Set(issued).size).toBe(3012);
    expect(ids.status().issued).toBe(3012);
    if (!shuffled) expect(issued).toEqual(issued.toSorted((a, b) => (a < b ? -1 : 1)));
    const { timestamp, datacenter, machine } = decode(issued[0], layout);
    expect(world.nowMs() - timestamp).toBeLessThan(tickMs);
    expect(ids.events[0][1]).toMatchObject({ datacenter, machine });
  });

  test('two generators that take turns give consecutive strings, in a burst and out of one', async () => {
    const world = createWorld();
    const generators = [await world.boot(), await world.boot()];
    const lastIds = generators.map((ids) => ids.next());
    // The pauses fall on both sides of what counts as a burst, and all within one tick.
    for (let round = 0; round < 100; round++) {
      world.monotonicMs += round % 10 === 0 ? 0.02 : 0.001;
      for (const [index, ids] of generators.entries()) expect(ids.nextString()).toBe(String(++lastIds[index]));
    }
  });

  test('IDs past 2^63 are unsigned, and a signed array refuses them', async () => {
    const ids = await createWorld(Date.UTC(2050, 0, 1)).boot({ layout: 'instagram' });
    expect(ids.next()).toBeGreaterThan(2n ** 63n);
    expect((await ids.take(1))[0]).toBeGreaterThan(2n ** 63n);
    expect(() => ids.fill(new BigInt64Array(1))).toThrow(failure('INVALID_OPTION', /BigUint64Array/));
  });

  test('nextNumber is exact for safe53 and refused for wider layouts', async () => {
    const ids = await createWorld().boot({ layout: 'safe53' });
    expect(BigInt(ids.nextNumber()) + 1n).toBe(ids.next());
    const wide = await createWorld().boot();
    expect(() => wide.nextNumber()).toThrow(failure('INVALID_OPTION', /safe53/));
  });

  test('fill keeps to a view, and bad arguments are refused', async () => {
    const ids = await createWorld().boot();
    const array = new BigInt64Array(4);
    ids.fill(array.subarray(1, 3));
    expect([...array].map(Boolean)).toEqual([false, true, true, false]);
    expect(await ids.take(0)).toHaveLength(0);
    expect(() => ids.fill([1, 2])).toThrow(failure('INVALID_OPTION'));
    for (const count of [-1, 1.5, '3', 2 ** 40])
      await expect(ids.take(count)).rejects.toThrow(failure('INVALID_OPTION'));
    await expect(ids.nextAsync({ timeout: 5 })).rejects.toThrow(failure('INVALID_OPTION'));
  });
});
