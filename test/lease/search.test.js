import { expect, test } from 'vitest';
import { claim } from '../../src/backends/ledger/claim.js';
import { emptyLedger } from '../../src/backends/ledger/ledger.js';
import { Member } from '../../src/lease/member.js';
import { SlotSearch } from '../../src/lease/search.js';
import { isStarterSlot } from '../../src/protocol/starter.js';
import { nodeSystem } from '../../src/shared/system.js';
import { searchRequest } from '../backends/requests.js';
import { Random } from '../simulator/random.js';

const DAY_MS = 86_400_000;
const POOL = { first: 0, size: 1024, stride: 1, lastSlot: 1023 };
const LARGE_POOL = { first: 0, size: 4096, stride: 1, lastSlot: 4095 };

/** Pods on one ledger, whose clock stands still. */
function namespaceOfAge(ageMs) {
  const [ledger, random, nowMs] = [emptyLedger('default'), new Random(1), Date.now()];
  claim({ ledger, records: [], nowMs }, searchRequest());
  ledger.createdMs = nowMs - ageMs;
  const system = { ...nodeSystem, random: () => random.fraction() };
  let bootCount = 0;

  return async function boot(pool = POOL, wantedCount = 1) {
    let callCount = 0;
    const backend = {
      usualSlotCount: 1024,
      async claim(request) {
        callCount++;
        return claim({ ledger, records: [], nowMs }, request);
      },
    };
    // The token shifts every draw, so it must be the same in each run.
    const request = searchRequest({ token: `token${bootCount++}`, wallMs: nowMs, wantedCount });
    const { grants } = await new Member(backend, pool, system).claim(request);
    return { slot: grants[0]?.slot, slots: grants.map((grant) => grant.slot), callCount };
  };
}

test.for([
  ['young', DAY_MS - 1, 257, true],
  ['old', DAY_MS, 766, false],
])('a %s namespace uses up its own kind of slot, then the other, and then the last slot', async (row) => {
  const [, ageMs, ownCount, isStarter] = row;
  const boot = namespaceOfAge(ageMs);
  const slots = [];
  while (slots.length < 1024) slots.push((await boot()).slot);
  expect(new Set(slots.slice(0, ownCount).map(isStarterSlot))).toEqual(new Set([isStarter]));
  expect(new Set(slots.slice(ownCount, -1).map(isStarterSlot))).toEqual(new Set([!isStarter]));
  expect(slots.at(-1)).toBe(1023);
  expect((await boot()).slot).toBeUndefined();
});

test.for([0, DAY_MS])(
  'at an age of %i ms, a boot takes one call, also on a fixed slot of either kind',
  async (ageMs) => {
    const boot = namespaceOfAge(ageMs);
    const fixed = (first) => ({ ...POOL, first, size: 1 });
    for (const pool of [fixed(0), fixed(1), fixed(1023), POOL, { ...POOL, first: 7, size: 32, stride: 32 }]) {
      expect(await boot(pool)).toEqual({ slot: expect.any(Number), slots: [expect.any(Number)], callCount: 1 });
    }
  },
);

test('rivals offer different slots, so few boots need a second call while a large pool fills up', async () => {
  const boot = namespaceOfAge(DAY_MS);
  const pool = { first: 0, size: 16_384, stride: 1, lastSlot: 16_383 };
  let longBootCount = 0;
  for (let pod = 0; pod < 6000; pod++) if ((await boot(pool)).callCount > 1) longBootCount++;
  expect(longBootCount).toBeLessThan(10);
});

test.for([1, 2, 16, 200])('pods with %i slots each keep to starter slots in a fifth of a large pool', async (count) => {
  const boot = namespaceOfAge(0);
  const slots = [];
  while (slots.length + count <= LARGE_POOL.size / 5) slots.push(...(await boot(LARGE_POOL, count)).slots);
  expect(slots.filter((slot) => !isStarterSlot(slot))).toEqual([]);
});

test('once a pod has had to leave the starter slots of a large pool, a boot takes one call again', async () => {
  const boot = namespaceOfAge(0);
  let starterCount = 0;
  while (isStarterSlot((await boot(LARGE_POOL)).slot)) starterCount++;
  expect(starterCount).toBeGreaterThan(1000);
  for (let pod = 0; pod < 100; pod++) expect((await boot(LARGE_POOL)).callCount).toBe(1);
});

test('a pool that runs out of starter slots while the layout has more leaves the namespace young', async () => {
  const boot = namespaceOfAge(0);
  while (isStarterSlot((await boot({ ...LARGE_POOL, size: 1100 })).slot));
  expect(isStarterSlot((await boot(LARGE_POOL)).slot)).toBe(true);
});

test('a small layout that runs out of starter slots leaves the namespace young', async () => {
  const boot = namespaceOfAge(0);
  while (isStarterSlot((await boot({ ...POOL, size: 32, lastSlot: 31 })).slot));
  expect(isStarterSlot((await boot()).slot)).toBe(true);
});

test('the clones of a memory snapshot draw the same numbers, and yet offer different slots', () => {
  const firstOfferOf = (token) => {
    const random = new Random(1);
    const [batch] = new SlotSearch(POOL, 1024, () => random.fraction(), token).batches(1, () => DAY_MS);
    return batch.slots[0];
  };
  const offers = Array.from({ length: 100 }, (_, index) => firstOfferOf(`token${index}`));
  expect(new Set(offers).size).toBeGreaterThan(80);
});
