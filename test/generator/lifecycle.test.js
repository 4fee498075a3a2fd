import { expect, test } from 'vitest';
import { emptyLedger } from '../../src/backends/ledger/ledger.js';
import { decode } from '../../src/index.js';
import { createTestGenerator } from '../../src/testing.js';
import { failure } from './errors.js';
import { createWorld } from './virtual.js';

/** Another pod takes the slot, as it may once the lease has lapsed. */
function loseSlot(world, slot, forMs) {
  const entry = world.ledger.entries.find((each) => each.slot === slot);
  const ceilingMs = world.nowMs() + forMs;
  Object.assign(entry, { token: 'another', floorMs: entry.ceilingMs + 1, ceilingMs, expiresAtMs: ceilingMs });
}

test('events from the boot reach listeners that were added right after it', async () => {
  const ids = await createWorld().boot({ datacenter: 7, machine: 19 });
  await ids.close();
  const slot = { slot: 7 * 32 + 19, datacenter: 7, machine: 19 };
  expect(ids.events).toEqual([
    ['claimed', slot],
    ['released', slot],
  ]);
  expect(() => ids.on('error', () => {})).toThrow(failure('INVALID_OPTION', /Unknown event/));
});

test('a listener that is added just after close() still hears of the release', async () => {
  const ids = createTestGenerator();
  const closing = ids.close();
  const released = [];
  ids.on('released', (event) => released.push(event));
  await closing;
  expect(released).toHaveLength(1);
});

test('the first boot waits 4 s whatever claimTimeoutMs says, and the next one takes one claim', async () => {
  const world = createWorld();
  await world.boot({ claimTimeoutMs: 100 });
  expect(world.monotonicMs).toBeCloseTo(4002, -1);
  const { claimCount, monotonicMs } = world;
  await world.boot();
  expect(world).toMatchObject({ claimCount: claimCount + 1, monotonicMs });
});

test('an outage makes it stale, then stopped, and it recovers by itself', async () => {
  const world = createWorld();
  const ids = await world.boot();
  world.isDown = true;
  await world.pass(60_000);
  const { state, stalenessMs } = ids.status();
  const stale = ids.next();
  expect([state, stalenessMs]).toEqual(['stale', Math.max(0, world.nowMs() - decode(stale).timestamp - 1)]);

  await world.pass(15_000);
  expect(ids.status().state).toBe('stopped');
  expect(() => ids.next()).toThrow(failure('LEASE_EXHAUSTED', /maxStalenessMs of now\. Down\./));
  const waiting = Promise.all([ids.nextAsync(), ids.nextAsync(), ids.take(2)]);
  await world.pass(100);
  world.isDown = false;
  const [first, second, [third]] = await world.settle(waiting);
  expect(stale < first && first < second && second < third).toBe(true);
  expect(ids.names()).toEqual(['claimed', 'warning', 'stale', 'recovered']);
});

test('callers are served in order, however many wait, and a large take holds up none of them', async () => {
  const world = createWorld();
  const ids = await world.boot();
  const bulk = ids.take(3_000_000);
  const singles = await world.settle(Promise.all(Array.from({ length: 100 }, () => ids.nextAsync())));
  expect(singles).toEqual(singles.toSorted((a, b) => (a < b ? -1 : 1)));
  expect(singles.at(-1)).toBeLessThan((await world.settle(bulk)).at(-1));
});

test('a signal or a close ends a wait', async () => {
  const world = createWorld();
  const ids = await world.boot({ maxStalenessMs: 0 });
  world.isDown = true;
  await world.pass(5000);
  const controller = new AbortController();
  const closed = ids.nextAsync();
  const aborted = ids.take(5, { signal: controller.signal });
  controller.abort(new Error('Enough.'));
  await expect(world.settle(aborted)).rejects.toThrow('Enough.');
  ids.close();
  await expect(world.settle(closed)).rejects.toThrow(failure('CLOSED'));
});

test('a lease lost in an outage is replaced, and the IDs go on rising', async () => {
  const world = createWorld();
  const ids = await world.boot({ slotRange: [0, 1] });
  const [lostSlot] = ids.status().slots;
  const before = ids.next();
  loseSlot(world, lostSlot, 8000);
  await world.pass(5000);
  expect(ids.status().slots).toEqual([1 - lostSlot]);
  expect(ids.names()).toEqual(['claimed', 'lost', 'claimed']);
  expect(ids.next()).toBeGreaterThan(before);
});

test('losing one of several slots lowers capacity until it is replaced, with no error', async () => {
  const world = createWorld();
  const ids = await world.boot({ slotRange: [0, 2], slotCount: 3 });
  const slotsUsed = () => new Set(Array.from(ids.fill(new BigInt64Array(20_000)), (id) => decode(id).machine));
  loseSlot(world, 1, 8000);
  await world.pass(5000);
  expect(ids.status()).toMatchObject({ state: 'active', slots: [0, 2] });
  expect(slotsUsed()).toEqual(new Set([0, 2]));
  await world.pass(5000);
  expect(slotsUsed()).toEqual(new Set([0, 1, 2]));
});

test('a generator whose namespace now has another layout stops at once, and for good', async () => {
  const world = createWorld();
  const ids = await world.boot();
  ids.next();
  Object.assign(world.ledger, { layout: 'another', pinOpenUntilMs: 0 });
  await world.pass(1500);
  expect(() => ids.next()).toThrow(failure('LAYOUT_MISMATCH'));

  world.ledger = emptyLedger('default');
  await world.pass(60_000);
  await expect(world.settle(ids.nextAsync())).rejects.toThrow(failure('LAYOUT_MISMATCH'));
  expect(world.ledger.layout).toBeNull();
});

test('close stops even a burst at once, releases up to the last ID, and can be called twice', async () => {
  const world = createWorld();
  const ids = await world.boot();
  const last = Array.from({ length: 10_000 }, () => ids.next()).at(-1);
  const closing = ids.close();
  for (const issue of [() => ids.next(), () => ids.nextString(), () => ids.fill(new BigInt64Array(1))]) {
    expect(issue).toThrow(failure('CLOSED'));
  }
  await Promise.all([closing, ids.close(), ids[Symbol.asyncDispose]()]);
  expect(world.ledger.entries).toMatchObject([{ token: null, ceilingMs: decode(last).timestamp }]);
  expect(JSON.parse(JSON.stringify(ids.status()))).toEqual({
    state: 'closed',
    slots: [],
    stalenessMs: 0,
    reserveMs: 0,
    clockSkewMs: 0,
    coordinator: expect.stringMatching(/^[0-9a-f]{8}$/),
    issued: 10_000,
  });

  const { claimCount } = world;
  await world.pass(5000);
  expect(world.claimCount).toBe(claimCount);
});

test('close settles within 2 s when the coordinator is silent', async () => {
  const world = createWorld();
  const ids = await world.boot();
  const startMs = world.monotonicMs;
  world.isSilent = true;
  await world.settle(ids.close());
  expect(world.monotonicMs - startMs).toBeLessThan(2000);
  expect(ids.names()).toEqual(['claimed']);
});

test('a boot ends at claimTimeoutMs, or with its signal, and gives back what it won', async () => {
  const world = createWorld();
  const controller = new AbortController();
  const booting = world.boot({ slotCount: 4, signal: controller.signal });
  setImmediate(() => controller.abort(new Error('Enough.')));
  await expect(booting).rejects.toThrow('Enough.');
  expect(world.ledger.entries.map((entry) => entry.token)).toEqual([null, null, null, null]);

  const startMs = world.monotonicMs;
  world.isSilent = true;
  await expect(world.boot({ claimTimeoutMs: 700 })).rejects.toThrow(failure('COORDINATOR_UNAVAILABLE', /700 ms/));
  expect(world.monotonicMs - startMs).toBeLessThanOrEqual(700 + 500);
});

test('waiting on a full pool settles to the pace of a heartbeat', async () => {
  const world = createWorld();
  await world.boot({ slotRange: [0, 0] });
  const { claimCount } = world;
  await expect(world.boot({ slotRange: [0, 0] })).rejects.toThrow(failure('NO_FREE_SLOT'));
  expect(world.claimCount - claimCount).toBeLessThan(2 * 45);
});

test('the name of the coordinator is the same for its pods, and another on a new one or after a loss', async () => {
  const world = createWorld();
  const pods = [await world.boot(), await world.boot()];
  const names = () => [...new Set(pods.map((ids) => ids.status().coordinator))];
  const [first] = names();
  expect(names()).toEqual([first]);
  expect((await createWorld().boot()).status().coordinator).not.toBe(first);

  world.isDown = true;
  await world.pass(5000);
  expect(names()).toEqual([first]);
  Object.assign(world, { isDown: false, ledger: emptyLedger('default') });
  await world.pass(2000);
  expect(names()).toEqual([expect.not.stringMatching(first)]);
});

test('a generator gives up its reserve when pods of the first format have started the namespace again', async () => {
  const world = createWorld();
  const ids = await world.boot();
  const lease = { slot: 5, floorMs: 0, ceilingMs: world.nowMs() + 3000, token: 'old', holder: {} };
  Object.assign(world.ledger, { format: 1, seenMs: world.nowMs(), entries: [lease] });
  await world.pass(1500);
  expect(() => ids.next()).toThrow(failure('LEASE_EXHAUSTED', /first release.*Stop those pods/));
  await world.pass(10_000);
  expect(ids.status().state).toBe('active');
});
