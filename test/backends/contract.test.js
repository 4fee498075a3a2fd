import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { withBackends } from '../../src/admin/open.js';
import { readOverview } from '../../src/admin/overview.js';
import { defineLayout } from '../../src/layout/layout.js';
import { PRESETS } from '../../src/layout/presets.js';
import { HORIZON_MS } from '../../src/protocol/constants.js';
import { isEmpty, slotsOf } from '../../src/protocol/grant.js';
import { startCluster } from '../support/cluster.js';
import { startPgBouncer } from '../support/pgbouncer.js';
import { ordinaryUrl, startPostgres } from '../support/postgres.js';
import { temporaryDirectory } from '../support/process.js';
import { startRedis } from '../support/redis.js';
import { startSentinel } from '../support/sentinel.js';
import { openCoordinator, patiently, poolOf, searchRequest } from './requests.js';

const onServers = (...servers) => ({
  options: { redis: servers.length === 1 ? servers[0].url : servers.map((server) => server.url) },
  stop: () => Promise.all(servers.map((server) => server.stop())),
});
const COORDINATORS = {
  Redis: async () => onServers(await startRedis()),
  'Redis without INFO': async () => onServers(await startRedis({ args: ['--rename-command', 'INFO', 'HIDDEN'] })),
  Sentinel: async () => onServers(await startSentinel({ downAfterMs: 60_000 })),
  Cluster: async () => onServers(await startCluster({ nodeTimeoutMs: 60_000 })),
  quorum: async () => onServers(await startRedis(), await startRedis(), await startRedis()),
  PostgreSQL: async () => {
    const server = await startPostgres({ args: ['-c', 'max_connections=400'] });
    return { options: { postgres: await ordinaryUrl(server) }, stop: server.stop };
  },
  'PostgreSQL through pgbouncer': async () => {
    const server = await startPostgres();
    const pooler = await startPgBouncer(await ordinaryUrl(server), { max_client_conn: 400 });
    return { options: { postgres: pooler.url }, stop: () => Promise.all([pooler.stop(), server.stop()]) };
  },
  directory: async () => ({ options: { directory: temporaryDirectory() }, stop() {} }),
};
const { epoch, bits } = PRESETS.default;

/**
 * For checks that hold only while a lease lasts. The scenario calls `leaseBegins` just before that claim. If it fails
 * after the machine has stalled for as long as a lease, it proves nothing and is played again.
 */
async function withinALease(scenario) {
  for (let attempt = 1; ; attempt++) {
    let startMs = Number.POSITIVE_INFINITY;
    try {
      return await scenario(() => {
        startMs = Date.now();
      });
    } catch (error) {
      if (Date.now() - startMs < HORIZON_MS || attempt === 5) throw error;
    }
  }
}

describe.concurrent.each(Object.keys(COORDINATORS))('%s', (name) => {
  let servers;
  const opened = [];
  beforeAll(async () => {
    servers = await COORDINATORS[name]();
  });
  afterAll(async () => {
    for (const coordinator of opened) coordinator.close();
    await servers.stop();
  });

  const read = (namespace) => patiently(() => withBackends({ ...servers.options, namespace }, readOverview));

  /** A generator's side of the protocol, with no timers. */
  function caller(namespace, { pool, ...overrides } = {}) {
    const coordinator = openCoordinator({ ...servers.options, namespace }, pool);
    opened.push(coordinator);
    const token = randomUUID();
    const self = {
      token,
      held: [],
      claim: (more) =>
        patiently(() => coordinator.claim(searchRequest({ token, slots: self.held, ...overrides, ...more }))),
      /** Claims until `accept` likes the reply, and gives the reply with its first grant spread into it. */
      async until(accept) {
        for (let attempt = 0; attempt < 600; attempt++) {
          const reply = await self.claim();
          expect(reply.outcome).toBe('granted');
          self.held = slotsOf(reply.grants);
          const flat = { ...reply, ...reply.grants[0] };
          if (self.held.length > 0 && accept(flat)) return flat;
          await sleep(100);
        }
        throw new Error('No such grant came.');
      },
      win: () => self.until(() => true),
      ready: () => self.until(({ floorMs, ceilingMs, nowMs }) => floorMs <= nowMs && nowMs <= ceilingMs),
      release: (lastUsedMs = 0) => patiently(() => coordinator.release(token, lastUsedMs)),
      close: () => coordinator.close(),
    };
    return self;
  }

  test('a new namespace grants nothing for 4 s, and then up to 3 s ahead', async () => {
    const startMs = Date.now();
    const pod = caller(randomUUID());
    const first = await pod.until((grant) => !isEmpty(grant));
    expect(first.floorMs).toBeGreaterThan(startMs + 4000);
    expect(first.nowMs).toBeGreaterThan(startMs + 4000);
    await pod.until(({ grants, nowMs }) => {
      const ceilingMs = Math.max(...grants.map((grant) => grant.ceilingMs));
      // A range that has not begun ends just under its floor.
      if (!isEmpty(grants[0])) expect(ceilingMs).toBeLessThanOrEqual(nowMs + 3000);
      return ceilingMs === nowMs + 3000;
    });
  });

  test('50 claims at once with one host name and PID each get a slot that no other holds', async () => {
    const namespace = randomUUID();
    const pods = Array.from({ length: 50 }, () => caller(namespace, { pool: poolOf(64) }));
    const wins = await Promise.all(pods.map((pod) => pod.win()));
    for (const pod of pods) pod.close();
    // On a busy machine the race lasts longer than a lease, and a slot whose lease has ended may be won again.
    const areRivals = (one, other) =>
      one !== other && one.slot === other.slot && Math.abs(one.nowMs - other.nowMs) <= HORIZON_MS;
    expect(wins.filter((one) => wins.some((other) => areRivals(one, other)))).toEqual([]);
  });

  test('a silent holder keeps its slot until its ceiling, and then neither renews nor releases the next lease', () =>
    withinALease(async (leaseBegins) => {
      const namespace = randomUUID();
      const [paused, successor] = [caller(namespace), caller(namespace)];
      const last = await paused.ready();
      const taken = await successor.win();
      expect(taken.nowMs).toBeGreaterThan(last.ceilingMs);
      expect(taken.floorMs).toBeGreaterThan(last.ceilingMs);

      leaseBegins();
      await successor.win();
      expect((await paused.claim({ isRunning: true })).grants).toEqual([]);
      await paused.release();
      expect((await read(namespace)).leases).toMatchObject([{ slot: 0, token: successor.token }]);
    }));

  test('a release hands the range on for ticks after the last ID, also when it arrives twice', () =>
    withinALease(async (leaseBegins) => {
      const namespace = randomUUID();
      const [first, second] = [caller(namespace), caller(namespace)];
      const lastUsedMs = (await first.ready()).nowMs + 200;
      await first.release(lastUsedMs);
      expect((await read(namespace)).leases).toEqual([]);
      const handedOn = await second.win();
      expect(handedOn.afterMs).toBe(lastUsedMs);
      // With no INFO, each new holder fences itself.
      expect(handedOn.floorMs < lastUsedMs).toBe(!handedOn.isBlind);
      leaseBegins();
      await second.win();
      await first.release(lastUsedMs);
      expect((await read(namespace)).leases).toMatchObject([{ token: second.token }]);
    }));

  test("a release by a holder that made no ID keeps earlier holders' timestamps", async () => {
    const namespace = randomUUID();
    const [first, idle, third] = [caller(namespace), caller(namespace), caller(namespace)];
    const lastUsedMs = (await first.ready()).nowMs + 200;
    await first.release(lastUsedMs);
    await idle.win();
    await idle.release(0);
    expect((await third.win()).afterMs).toBe(lastUsedMs);
  });

  test('a release also frees what a claim that is under way wins', async () => {
    const namespace = randomUUID();
    const pod = caller(namespace, { pool: poolOf(64) });
    await caller(namespace, { pool: poolOf(1, 99) }).win();
    await withinALease(async (leaseBegins) => {
      leaseBegins();
      await Promise.allSettled([pod.claim(), pod.release()]);
      expect((await read(namespace)).leases.filter(({ token }) => token === pod.token)).toEqual([]);
    });
  });

  test('in a new namespace, pods take every starter slot before any other, and the last slot last', () =>
    withinALease(async (leaseBegins) => {
      const namespace = randomUUID();
      const pool = { ...poolOf(9), lastSlot: 8 };
      leaseBegins();
      const slots = [];
      while (slots.length < 9) slots.push((await caller(namespace, { pool }).win()).slot);
      expect([slots.slice(0, 3).sort(), slots.at(-1)]).toEqual([[0, 2, 5], 8]);
    }));

  test('slots come from the pool alone, several at once, and all or none at boot', () =>
    withinALease(async (leaseBegins) => {
      const namespace = randomUUID();
      const pool = poolOf(4, 3, 32);
      const three = caller(namespace, { pool, wantedCount: 3 });
      leaseBegins();
      await three.win();
      expect(three.held).toHaveLength(3);
      expect((await caller(namespace, { pool, wantedCount: 2 }).claim()).grants).toEqual([]);
      const one = caller(namespace, { pool });
      await one.win();
      expect([...three.held, ...one.held].sort((a, b) => a - b)).toEqual([3, 35, 67, 99]);
    }));

  test('the last free slot of a full pool is found by one claim', () =>
    withinALease(async (leaseBegins) => {
      const namespace = randomUUID();
      const pool = poolOf(1024);
      const crowd = caller(namespace, { pool, wantedCount: 1023 });
      leaseBegins();
      await crowd.win();
      const { grants } = await caller(namespace, { pool }).claim();
      expect(new Set([...crowd.held, ...slotsOf(grants)]).size).toBe(1024);
    }));

  test("another layout is refused, but a running generator overrules a newcomer's fresh pin", () =>
    withinALease(async (leaseBegins) => {
      const namespace = randomUUID();
      const other = defineLayout({ epoch: epoch + 1, bits });
      const newcomer = caller(namespace, { layout: other, pool: poolOf(2) });
      leaseBegins();
      await newcomer.win();
      expect(await caller(namespace).claim()).toMatchObject({ outcome: 'layout', detail: other.signature });
      await caller(namespace, { isRunning: true, pool: poolOf(2) }).win();
      for (const isRunning of [false, true]) {
        expect(await newcomer.claim({ isRunning })).toMatchObject({
          outcome: 'layout',
          detail: PRESETS.default.signature,
        });
      }
    }));

  test.for([
    ['whose clock disagrees', 'skew', () => ({ wallMs: Date.now() + 3_600_000 })],
    [
      'whose epoch is in the future',
      'epoch',
      () => ({ layout: defineLayout({ epoch: Date.now() + 3_600_000, bits }) }),
    ],
    ['whose layout has run out', 'epoch', () => ({ layout: defineLayout({ epoch, bits: { ...bits, time: 20 } }) })],
  ])('a first caller %s is refused, and nothing is pinned', async ([, outcome, overrides]) => {
    const namespace = randomUUID();
    expect(await caller(namespace).claim(overrides())).toMatchObject({ outcome });
    expect(await read(namespace)).toBeUndefined();
  });

  test('a holder is stored as it was given', () =>
    withinALease(async (leaseBegins) => {
      const holder = {
        host: 'a b',
        pid: 4_000_000,
        label: '"quoted" \n\u001b[31m 雪 \0 \ud800 \\\' $$ %s - {"expiresAt":1',
      };
      const facts = { holder, lastUsedMs: 1_798_671_143_137, reserveUntilMs: 1_798_671_999_999 };
      const namespace = `../${randomUUID()} *é'\\`;
      leaseBegins();
      await caller(namespace, facts).win();
      expect(await read(namespace)).toMatchObject({ layout: PRESETS.default.signature, leases: [facts] });
    }));
});
