import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { inspect, promisify } from 'node:util';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import {
  createGenerator,
  createStaticGenerator,
  decode,
  defineLayout,
  getGenerator,
  listWorkers,
} from '../../src/index.js';
import { createTestGenerator } from '../../src/testing.js';
import { startProxy } from '../support/proxy.js';
import { startRedis } from '../support/redis.js';
import { using } from '../support/using.js';
import { waitFor } from '../support/wait.js';
import { failure } from './errors.js';

let redis;
beforeAll(async () => {
  redis = await startRedis({ password: 'secret' });
  // The first boot of a namespace waits for its fence, so most tests share one, and keep apart by label.
  await (await createGenerator({ redis: redis.url })).close();
});
afterAll(() => redis.stop());

const fresh = (options) => ({ redis: redis.url, label: randomUUID(), ...options });
const leasesOf = async ({ label }) =>
  (await listWorkers({ redis: redis.url })).filter((lease) => lease.label === label);
const through = (proxy) => proxy.url.replace('//', '//:secret@');

function get({ onTestFinished }, options) {
  const ids = getGenerator(options);
  onTestFinished(ids.close);
  return ids;
}

describe.concurrent('getGenerator', () => {
  test('connects only when it is used, and has every member before that', async (context) => {
    const proxy = await using(context, startProxy(redis));
    const ids = get(context, fresh({ redis: through(proxy), datacenter: 3 }));
    const claimed = [];
    expect(ids.on('claimed', ({ datacenter }) => claimed.push(datacenter))).toBe(ids);
    expect(ids.status()).toMatchObject({ state: 'starting', slots: [], issued: 0 });
    expect(ids.layout.name).toBe('default');
    expect(['layout', ...Object.keys(ids)].sort()).toEqual(
      Object.keys(createStaticGenerator({ layout: 'mastodon' })).sort(),
    );
    expect(inspect(ids, { showHidden: true, depth: 9 })).not.toContain('secret');
    await leasesOf({});
    expect(proxy.connectionCount).toBe(0);

    const [one, many] = await Promise.all([ids.nextAsync(), ids.take(2)]);
    expect([one < many[0], many[1] < ids.next(), claimed]).toEqual([true, true, [3]]);
  });

  test.for(['next', 'nextString', 'nextAsync'])('a spy on %s outlasts the boot', async (member, context) => {
    const ids = get(context, fresh());
    const spy = vi.spyOn(ids, member);
    await ids.ready();
    expect(decode(await ids[member]()).timestamp).toBeGreaterThan(Date.now() - 60_000);
    expect(spy).toHaveBeenCalledOnce();
  });

  test('the members that cannot wait throw NOT_READY, and start the boot', async (context) => {
    const ids = get(context, fresh());
    for (const use of [ids.next, ids.nextString, ids.nextNumber, () => ids.fill(new BigInt64Array(1))]) {
      expect(use).toThrow(failure('NOT_READY', /Await its ready\(\) at start-up/));
    }
    await waitFor('the boot', () => ids.status().state !== 'starting');
    expect(ids.next()).toBeGreaterThan(0n);
  });

  test.for([
    [{ redis: undefined }, /REDIS_URL/],
    [{ redsi: 'x' }, /Unknown key/],
    [undefined, /must be an object/],
    [{ redis: {} }, /client/],
  ])('wrong options (%j) throw only when it is used', async ([options, message]) => {
    const ids = getGenerator(options);
    expect(ids.status().state).toBe('starting');
    expect(ids.next).toThrow(failure('INVALID_OPTION', message));
    await expect(ids.ready()).rejects.toThrow(failure('INVALID_OPTION', message));
    await expect(ids.take(1)).rejects.toThrow(failure('INVALID_OPTION', message));
  });

  test('equal options give one generator, and any that differ give another', (context) => {
    const label = randomUUID();
    const { host, port } = redis;
    const options = ({ db = 0, epoch = 0, ...own } = {}) => ({
      redis: new Redis({ host, port, db, password: 'secret', lazyConnect: true }),
      layout: defineLayout({ epoch, bits: { time: 42, machine: 9, sequence: 12 } }),
      slotRange: [0, 5],
      label,
      ...own,
    });
    const ids = get(context, options());
    expect(getGenerator(options())).toBe(ids);
    expect(getGenerator(options({ namespace: 'default', slotCount: undefined }))).toBe(ids);
    const others = [{ db: 1 }, { epoch: 1 }, { namespace: 'orders' }, { slotRange: [0, 6] }, { redis: redis.url }];
    expect(new Set([ids, ...others.map((own) => get(context, options(own)))]).size).toBe(6);
    expect(inspect(globalThis[Symbol.for('slotflake.generators.2')], { depth: 9 })).not.toContain('secret');
  });

  test('a failed boot is tried again by the next call', async (context) => {
    const proxy = await using(context, startProxy(redis));
    const ids = get(context, fresh({ redis: through(proxy), claimTimeoutMs: 3000 }));
    proxy.cut();
    await expect(ids.ready()).rejects.toThrow(failure('COORDINATOR_UNAVAILABLE'));
    proxy.heal();
    expect(ids.next).toThrow(failure('NOT_READY', /last boot failed.*Gave up/));
    await waitFor('a boot', () => ids.nextAsync());
  });

  test('a wrong password is tried once a second, however many call, and works once it is right', async (context) => {
    const proxy = await using(context, startProxy(redis));
    let password = 'wrong';
    const ids = get(context, fresh({ redis: proxy.url, credentials: () => ({ password }) }));
    const startMs = performance.now();
    for (const use of [ids.ready, ids.nextAsync, ids.ready]) {
      await expect(use()).rejects.toThrow(failure('COORDINATOR_UNAVAILABLE', /WRONGPASS/));
      expect(ids.next).toThrow(failure('NOT_READY', /WRONGPASS/));
    }
    expect(proxy.acceptedCount).toBe(3);
    expect(performance.now() - startMs).toBeGreaterThan(1900);
    password = 'secret';
    await ids.ready();
    expect(ids.next()).toBeGreaterThan(0n);
  });

  test('a listener hears of a boot that cannot reach its server, and a close ends the pause after it', async (context) => {
    const proxy = await using(context, startProxy(redis));
    const controller = new AbortController();
    const ids = get(context, fresh({ redis: through(proxy), signal: controller.signal }));
    proxy.cut();
    ids.on('warning', (warning) => controller.abort(warning));
    await expect(ids.ready()).rejects.toThrow(failure('COORDINATOR_UNAVAILABLE', /^The boot is waiting\. Redis at/));

    const refused = get(context, fresh({ redis: redis.url.replace('secret', 'wrong') }));
    await expect(refused.ready()).rejects.toThrow(/WRONGPASS/);
    await Promise.all([expect(refused.ready()).rejects.toThrow(failure('CLOSED')), refused.close()]);
  });

  test('after close it stays closed, and the next getGenerator gives a new one', async (context) => {
    const options = fresh();
    const [unused, booting, running] = [0, 1, 2].map((machine) => getGenerator({ ...options, machine }));
    await running.ready();
    const ready = booting.ready().catch((error) => error);
    await Promise.all([unused, booting, running].map((ids) => ids.close()));
    expect(await ready).toEqual(failure('CLOSED'));
    for (const ids of [unused, booting, running]) {
      expect(ids.status().state).toBe('closed');
      expect(ids.next).toThrow(failure('CLOSED'));
      await expect(ids.nextAsync()).rejects.toThrow(failure('CLOSED'));
    }
    expect((await leasesOf(options)).filter(({ machine }) => machine === 2)).toEqual([]);
    expect(decode(await get(context, { ...options, machine: 2 }).nextAsync()).machine).toBe(2);
  });

  test("a caller's signal ends its own wait and not the boot, whose wait for a fence is no warning", async (context) => {
    const ids = get(context, fresh({ namespace: randomUUID() }));
    const warnings = [];
    ids.on('warning', ({ message }) => warnings.push(message));
    const patient = ids.nextAsync();
    await expect(ids.take(1, { signal: AbortSignal.timeout(1) })).rejects.toThrow(/timeout/);
    expect(await patient).toBeGreaterThan(0n);
    expect(warnings).toEqual([]);
  });

  test('import, require and a reloaded copy share one generator, its layout and its errors', async () => {
    const options = fresh();
    const source = `
      import { createRequire } from 'node:module';
      const require = createRequire(process.cwd() + '/');
      const copies = [await import('slotflake'), require('./dist/index.cjs')];
      for (const path of Object.keys(require.cache)) delete require.cache[path];
      copies.push(require('./dist/index.cjs'));
      const generators = copies.map(({ getGenerator }) => getGenerator(${JSON.stringify(options)}));
      const [ids] = generators;
      const error = await ids.take(-1).catch((thrown) => thrown);
      console.log(JSON.stringify({
        copies: new Set(copies.map((copy) => copy.decode)).size,
        generators: new Set(generators).size,
        slots: new Set(copies.map(({ decode }) => decode(ids.next(), ids.layout).machine)).size,
        knowsError: copies.every(({ SlotflakeError }) => error instanceof SlotflakeError),
      }));`;
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', source]);
    expect(JSON.parse(stdout)).toEqual({ copies: 3, generators: 1, slots: 1, knowsError: true });
  });
});

test.for([
  ['createGenerator', () => createGenerator(fresh())],
  ['getGenerator', () => getGenerator(fresh())],
  ['createStaticGenerator', () => createStaticGenerator({ datacenter: 1, machine: 1 })],
  ['createTestGenerator', () => createTestGenerator()],
])('%s: every method can be passed on alone, and called with any `this`', async ([, create]) => {
  const ids = await create();
  const { ready, next, nextString, nextAsync, take, fill, status, on, off, close } = ids;
  await ready();
  const document = {};
  const all = [
    await nextAsync(),
    next.call(document, document),
    BigInt(nextString.call(document, document)),
    ...(await take(2)),
    ...fill(new BigInt64Array(1)),
  ];
  expect(new Set(all).size).toBe(6);
  expect([on('lost', close), off('lost', close)]).toEqual([ids, ids]);
  await close();
  expect(status()).toMatchObject({ state: 'closed', issued: 6 });
  await expect(ready()).rejects.toThrow(failure('CLOSED'));
});

test('a boot ends under fake timers', async ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const ids = await createGenerator(fresh({ namespace: randomUUID() }));
  expect(ids.next()).toBeGreaterThan(0n);
  await ids.close();
});
