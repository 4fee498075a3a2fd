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
