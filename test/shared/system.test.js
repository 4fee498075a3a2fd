import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import os from 'node:os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { nodeSystem } from '../../src/shared/system.js';
import { HOST } from '../support/ports.js';

test("gVisor's uptime is not believed, since it follows the wall clock", () => {
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(os, 'uptime').mockReturnValue(1e9);
  expect(nodeSystem.uptimeMs()).toBe(1e12);
  vi.spyOn(os, 'version').mockReturnValue('#1 SMP Sun Jan 10 15:06:54 PST 2016');
  nodeSystem.block(10);
  expect(nodeSystem.uptimeMs()).toBeLessThan(1e9);
});

test.for([
  ['monotonic', performance],
  ['wall', Date],
])('a reading of uptime is used again until the %s clock moves on', ([, clock]) => {
  onTestFinished(() => vi.restoreAllMocks());
  for (const each of [performance, Date]) vi.spyOn(each, 'now').mockReturnValue(0);
  vi.spyOn(os, 'uptime').mockReturnValue(1);
  expect(nodeSystem.uptimeMs()).toBe(1000);
  os.uptime.mockReturnValue(2);
  expect(nodeSystem.uptimeMs()).toBe(1000);
  clock.now.mockReturnValue(10);
  expect(nodeSystem.uptimeMs()).toBe(2000);
});

test.for([
  ['as in Node', performance.nodeTiming, {}],
  ['missing', undefined, {}],
  ['a stub', { duration: 0 }, {}],
  ["Bun's, which throws", Object.create(PerformanceEntry.prototype), { bun: '1.2.22' }],
])('the monotonic clock runs where nodeTiming is %s', async ([, nodeTiming, versions]) => {
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(performance, 'nodeTiming', 'get').mockReturnValue(nodeTiming);
  vi.spyOn(process, 'versions', 'get').mockReturnValue({ ...process.versions, ...versions });
  vi.resetModules();
  const { monotonicMs } = (await import('../../src/shared/system.js')).nodeSystem;
  const readingsMs = [performance.now(), monotonicMs(), performance.now()];
  expect(readingsMs[1]).toBeGreaterThanOrEqual(readingsMs[0]);
  expect(readingsMs[1]).toBeLessThanOrEqual(readingsMs[2]);
});

test('a process is a busy server only while it listens, and has many connections', async () => {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  expect(nodeSystem.isBusyServer()).toBe(false);
  const sockets = Array.from({ length: 16 }, () => connect(server.address().port, HOST).on('error', () => {}));
  onTestFinished(() => sockets.map((socket) => socket.destroy()));
  await Promise.all(sockets.map((socket) => once(socket, 'connect')));
  expect(nodeSystem.isBusyServer()).toBe(true);
  server.close();
  await vi.waitFor(() => expect(nodeSystem.isBusyServer()).toBe(false));
});
