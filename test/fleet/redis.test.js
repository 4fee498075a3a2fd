import { describe, expect, test } from 'vitest';
import { createFakeClock } from '../support/fake-clock.js';
import { startRedis } from '../support/redis.js';
import { waitFor } from '../support/wait.js';
import { commonScenarios, expectSafeLoss, expectSafeRollback, fill, startFleet } from './scenarios.js';

async function start({ onTestFinished }, settings) {
  const redis = await startRedis(settings);
  onTestFinished(redis.stop);
  return { redis, options: { redis: redis.url }, flush: () => redis.client.flushall() };
}

describe.concurrent('a fleet on Redis', () => {
  commonScenarios(start);

  test('Redis restarts from a stale snapshot, and new pods take the slots: no duplicate', async (context) => {
    const { redis, options } = await start(context);
    const fleet = startFleet(context, options);
    await expectSafeLoss(fleet, async () => {
      await (await fleet.boot()).close();
      const snapshot = await redis.snapshot();
      return () => redis.restart({ snapshot });
    });
  });

  test("pods' clocks are an hour wrong, or jump: they join a live fleet, with no duplicate and no error", async (context) => {
    const fleet = startFleet(context, (await start(context)).options);
    await fleet.boot();
    const clocks = await Promise.all([-3600, 3600, 0].map(createFakeClock));
    const workers = await Promise.all(clocks.map((clock) => fleet.boot({ clock })));
    expect((await workers[0].status()).clockSkewMs / 3_600_000).toBeCloseTo(-1, 2);

    clocks[2].set(-60);
    await workers[2].recovers();
    await workers[1].kill();
    await fleet.boot({ clock: clocks[0] });
    expect(await fleet.stop()).toEqual([]);
    expect(workers.flatMap((worker) => worker.errors)).toEqual([]);
  });

  test("Redis's clock steps back 5 s and every pod is replaced: each successor starts above its predecessor", async (context) => {
    const { redis, options } = await start(context, { fakeClock: true });
    await expectSafeRollback(startFleet(context, options), () => redis.setClock(-5));
  });

  test("Redis's clock jumps a year ahead and back: pods run on, and no slot is lost to the future", async (context) => {
    const { redis, options } = await start(context, { fakeClock: true });
    const fleet = startFleet(context, options);
    const workers = await fill(fleet);
    redis.setClock(365 * 86_400);
    expect(await fleet.spawn({ claimTimeoutMs: 3000 }).booted).toMatchObject({ code: 'CLOCK_SKEW' });
    await waitFor('the pods to go stale', () => workers.every((worker) => worker.events.includes('stale')));
    await Promise.all(workers.map((worker) => worker.issues()));
    redis.setClock(0);
    await Promise.all(workers.map((worker) => worker.recovers()));
    await Promise.all(workers.map((worker) => worker.kill().then(() => fleet.boot())));
    expect(await fleet.stop()).toEqual([]);
  });
});
