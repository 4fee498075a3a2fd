import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { bootInTurn } from '../../src/generator/boot-queue.js';
import { startGenerator } from '../../src/generator/leased.js';
import { readSettings } from '../../src/generator/options.js';
import { createGenerator } from '../../src/index.js';
import { nodeSystem } from '../../src/shared/system.js';
import { freePort, HOST } from '../support/ports.js';
import { startProxy } from '../support/proxy.js';
import { waitFor } from '../support/wait.js';

const PATIENT = { claimTimeoutMs: 60_000 };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test('boots start 32 at a time, once half of those before have ended, and each gives its own result or error', async () => {
  let [runningCount, mostRunning] = [0, 0];
  async function boot(index) {
    mostRunning = Math.max(mostRunning, ++runningCount);
    await nextTurn();
    runningCount--;
    if (index % 2 === 1) throw index;
    return index;
  }
  const results = await Promise.allSettled(times(200, (index) => bootInTurn(() => boot(index), PATIENT)));
  expect(mostRunning).toBe(48);
  expect(results).toEqual(
    times(200, (index) => (index % 2 ? { status: 'rejected', reason: index } : { status: 'fulfilled', value: index })),
  );
});

test('boots that never end do not stop the others, and one that is aborted does not wait for its turn', async () => {
  let startedCount = 0;
  const hang = () => new Promise(() => startedCount++);
  times(96, () => bootInTurn(hang, PATIENT));
  const controller = new AbortController();
  const aborted = bootInTurn(async () => startedCount, { ...PATIENT, signal: controller.signal });
  controller.abort();
  expect(await aborted).toBeLessThanOrEqual(32);
  await waitFor('every boot to start', () => startedCount === 96);
});

test('a boot does not wait for its turn beyond half of its timeout', async () => {
  let startedCount = 0;
  const hang = () => new Promise(() => startedCount++);
  times(320, () => bootInTurn(hang, PATIENT));
  expect(await bootInTurn(async () => startedCount, { claimTimeoutMs: 20 })).toBeLessThan(320);
  await waitFor('every boot to start', () => startedCount === 320);
});

test('nor does it when a busy event loop makes each turn late', async () => {
  let startedCount = 0;
  const hang = () => new Promise(() => startedCount++);
  times(192, () => bootInTurn(hang, PATIENT));
  const busy = setInterval(() => nodeSystem.block(400), 1);
  const boot = bootInTurn(async () => startedCount, { claimTimeoutMs: 1500 });
  expect(await boot.finally(() => clearInterval(busy))).toBeLessThan(160);
  await waitFor('every boot to start', () => startedCount === 192);
});

test('the wait for a turn counts against the timeout', async () => {
  const silent = { claim: () => new Promise(() => {}), release: async () => {}, close() {} };
  const claimTimeoutMs = 3_600_000;
  const startMs = nodeSystem.monotonicMs() - claimTimeoutMs;
  const boot = startGenerator(readSettings({ claimTimeoutMs }), silent, nodeSystem, undefined, startMs);
  await expect(boot).rejects.toThrow('Gave up after 3600000 ms');
});

test('a boot that is aborted before its turn dials nothing', async ({ onTestFinished }) => {
  const proxy = await startProxy({ port: await freePort() });
  onTestFinished(() => proxy.stop());
  proxy.cut();
  const controller = new AbortController();
  const boot = createGenerator({ redis: `redis://${HOST}:${proxy.port}`, signal: controller.signal });
  controller.abort('no longer wanted');
  await expect(boot).rejects.toBe('no longer wanted');
  expect(proxy.acceptedCount).toBe(0);
});
