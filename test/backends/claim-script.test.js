import { describe, expect, test } from 'vitest';
import { isEmpty } from '../../src/protocol/grant.js';
import { startRedis } from '../support/redis.js';
import { using } from '../support/using.js';
import { waitFor } from '../support/wait.js';
import { asKnown, claimRequest, openBackend, openCoordinator, patiently, poolOf, searchRequest } from './requests.js';

const KEY = 'slotflake:{default}';
const NO_INFO = ['--user', 'default', 'on', 'nopass', '~*', '+@all', '-info'];
const HOUR_MS = 3_600_000;

async function setUp(context, options) {
  const redis = await using(context, startRedis(options));
  const backend = openBackend({ redis: redis.url });
  context.onTestFinished(() => backend.close());
  const claim = (overrides) => patiently(() => backend.claim(claimRequest(overrides)));
  const grant = async (overrides) => (await claim(overrides)).grants[0];
  const ready = (overrides) =>
    waitFor('the fence to pass', async () => {
      const { grants, nowMs } = await claim(overrides);
      return grants[0].floorMs <= Math.min(nowMs, grants[0].ceilingMs) && grants[0];
    });
  return { redis, backend, claim, grant, ready };
}

/** One claim by a new generator, with its search. */
async function search({ url }, pool, wantedCount = 1) {
  const coordinator = openCoordinator({ redis: url }, pool);
  const request = searchRequest({ wantedCount });
  const { grants } = await patiently(() => coordinator.claim(request));
  return { slots: grants.map(({ slot }) => slot), release: () => coordinator.release(request.token, 0), coordinator };
}

describe.concurrent('claim.lua', () => {
  test('a slot that a request names twice counts once', async (context) => {
    const { claim } = await setUp(context);
    const twice = { slots: [3, 3], slotsByAge: { young: [3], old: [3] }, wantedCount: 2 };
    expect(await claim({ ...twice, leastCount: 2 })).toMatchObject({ grants: [], freeSlots: [3] });
    expect((await claim(twice)).grants).toMatchObject([{ slot: 3 }]);
  });

  for (const [server, args] of [
    ['Redis', []],
    ['a Redis that refuses INFO', NO_INFO],
  ]) {
    test(`after a flush, ${server} grants only above what it forgot`, async (context) => {
      const { redis, grant, ready } = await setUp(context, { args });
      const forgotten = await ready({ token: 'a' });
      await redis.client.flushall();
      expect((await grant({ token: 'b' })).floorMs).toBeGreaterThan(forgotten.ceilingMs + 1000);
    });

    test(`after a restart from a stale snapshot, ${server} fences the old holder too`, async (context) => {
      const { redis, grant, ready } = await setUp(context, { args });
      await ready({ token: 'a' });
      const snapshot = await redis.snapshot();
      const taken = await waitFor('the lease to pass on', async () => {
        const reply = await grant({ token: 'b' });
        return reply && Number((await redis.client.hget(KEY, 's:0')).split(' ')[1]);
      });
      await redis.restart({ snapshot });
      expect((await grant({ token: 'a', isRunning: true })).floorMs).toBeGreaterThan(taken);
    });
  }

  test('without INFO, a lease that looks live only by a clock that is behind fences itself', async (context) => {
    const { grant, ready } = await setUp(context, { args: NO_INFO });
    const { ceilingMs } = await ready({ token: 'a' });
    const renewed = await grant({ token: 'a', wallMs: Date.now() + 8000, expectedNowMs: Date.now() + 8000 });
    expect(renewed.floorMs).toBeGreaterThan(ceilingMs + 8000);
  });

  test('after a loss, even a running generator gets no range until the fence', async (context) => {
    const { claim } = await setUp(context);
    const startMs = Date.now();
    const { nowMs } = await waitFor('a range', async () => {
      const reply = await claim({ token: 'a', isRunning: true });
      return !isEmpty(reply.grants[0]) && reply;
    });
    expect(nowMs).toBeGreaterThan(startMs + 4000);
  });

  test('a RESTORE is seen by the first pod that was granted more, and the loss is on record', async (context) => {
    const { redis, backend, grant, ready } = await setUp(context);
    const first = await ready({ token: 'a' });
    const dump = await redis.client.dumpBuffer(KEY);
    const known = await waitFor('a higher ceiling', async () => {
      const later = await grant({ token: 'a' });
      return later.ceilingMs > first.ceilingMs && later;
    });
    await redis.client.restore(KEY, 0, dump, 'REPLACE');
    expect((await grant({ token: 'a', known: [asKnown(known)] })).floorMs).toBeGreaterThan(known.ceilingMs + 1000);
    expect((await backend.read()).lastLoss.cause).toBe('forgotten');
  });

  test('a clock set back lowers neither a ceiling nor the fence', async (context) => {
    const { redis, claim, grant, ready } = await setUp(context);
    // What a clock an hour ahead left behind. Moving the state, not the clock, works on every server.
    const aheadMs = Date.now() + HOUR_MS;
    await ready({ token: 'a' });
    await redis.client.hset(KEY, 's:0', `1 ${aheadMs} 0 1 a {}`);
    expect((await grant({ token: 'a' })).ceilingMs).toBe(aheadMs);
    expect(await claim({ token: 'b', slots: [0, 1] })).toMatchObject({
      grants: [{ slot: 1 }],
      busyForMs: [expect.closeTo(HOUR_MS, -6), expect.closeTo(HOUR_MS, -6)],
    });

    await redis.client.hset(KEY, 'fence', aheadMs, 'generation', 'another');
    expect((await grant({ token: 'b', slots: [1] })).floorMs).toBe(aheadMs + 1);
  });

  test('of the free slots, the one with the longest past is taken', async (context) => {
    const { redis, grant } = await setUp(context);
    await grant();
    await redis.client.hset(KEY, 's:1', '15 16 16 1 - {}', 's:2', '1 10 0 1 gone {}', 's:3', '5 90 90 1 - {}');
    for (const slot of [3, 2, 1]) expect(await grant({ slots: [1, 2, 3] })).toMatchObject({ slot });
  });

  test('a wrong caller may join a live fleet, but not after a loss or a long silence', async (context) => {
    const { redis, claim } = await setUp(context);
    const wrong = () => ({ wallMs: Date.now() + HOUR_MS, slots: [1] });
    await claim();
    expect(await claim(wrong())).toMatchObject({ outcome: 'granted' });
    expect(Number((await redis.client.hget(KEY, 's:1')).split(' ')[1])).toBeLessThanOrEqual(Date.now() + 3000);

    for (const change of [{ seen: Date.now() - HOUR_MS }, { seen: Date.now(), generation: 'another' }]) {
      await redis.client.hset(KEY, change);
      const before = await redis.client.hgetall(KEY);
      expect(await claim(wrong())).toMatchObject({ outcome: 'skew' });
      expect(await redis.client.hgetall(KEY)).toEqual(before);
    }
  });

  test('an unknown format and a replica are refused', async (context) => {
    const { redis, backend, claim } = await setUp(context);
    await redis.client.hset(KEY, 'format', '3');
    expect(await claim()).toMatchObject({ outcome: 'format', detail: '3' });
    await expect(backend.read()).rejects.toThrow(/format 3.*Upgrade/);

    const primary = await using(context, startRedis());
    await redis.client.replicaof(primary.host, primary.port);
    await expect(claim()).rejects.toThrow(/It is a replica/);
  });

  test('a lone pod is refused by a member of a quorum', async (context) => {
    const { redis, claim } = await setUp(context);
    const others = [await using(context, startRedis()), await using(context, startRedis())];
    const quorum = openCoordinator({ redis: [redis, ...others].map((server) => server.url) });
    context.onTestFinished(() => quorum.close());
    await waitFor(
      'a claim on every member',
      async () => (await quorum.claim(searchRequest())) && redis.client.exists(KEY),
    );
    expect(await claim()).toMatchObject({ outcome: 'quorum', detail: '3' });
  });

  test('full memory stops neither a claim nor a release', async (context) => {
    const { redis, backend, grant } = await setUp(context);
    await redis.client.config('SET', 'maxmemory', '1');
    await expect(redis.client.set('other', 'value')).rejects.toThrow(/OOM/);
    expect(await grant({ token: 'a' })).toMatchObject({ slot: 0 });
    await backend.release({ token: 'a', slots: [0], lastUsedMs: 0 });
    expect((await backend.read()).entries).toMatchObject([{ slot: 0, token: null }]);
  });

  test('a history that cannot be written stops no claim', async (context) => {
    const { redis, grant } = await setUp(context);
    await redis.client.set(`${KEY}:history`, 'not a list');
    expect(await grant()).toMatchObject({ slot: 0 });
  });

  test('the hash stays small and never expires', async (context) => {
    const { redis } = await setUp(context);
    for (let restart = 0; restart < 100; restart++) {
      const { slots, release, coordinator } = await search(redis, poolOf(2 ** 21));
      expect(slots[0]).toBeLessThan(1024);
      await release();
      coordinator.close();
    }
    expect(await redis.client.ttl(KEY)).toBe(-1);
  });

  test('a heartbeat is five commands, with no history', async (context) => {
    const { redis, grant, ready } = await setUp(context);
    const known = await ready({ token: 'a' });
    await redis.client.config('RESETSTAT');
    await grant({ token: 'a', known: [asKnown(known)] });
    const calls = [...(await redis.client.info('commandstats')).matchAll(/cmdstat_(\w+):calls=(\d+)/g)];
    expect(calls.map(([, name, count]) => `${name} ${count}`).sort()).toEqual(
      ['evalsha', 'hmget', 'hset', 'info', 'time'].map((name) => `${name} 1`),
    );
  });

  test('one claim can take 1,024 slots, and a crowded search widens no further than it must', async (context) => {
    const { redis, grant } = await setUp(context);
    await grant();
    const held = Array.from({ length: 1500 }, (_, slot) => [`s:${slot}`, `1 ${Date.now() + 15_000} 0 1 other {}`]);
    await redis.client.hset(KEY, held.flat());
    const { slots, coordinator } = await search(redis, poolOf(2 ** 22), 1024);
    coordinator.close();
    expect(new Set(slots).size).toBe(1024);
    // The first window is full, and the second has a few held slots among those offered, so it takes a third.
    expect(Math.max(...slots)).toBeLessThan(1024 * 8 * 8);
  });
});
