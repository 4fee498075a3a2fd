import { MessagePort } from 'node:worker_threads';
import { expect, onTestFinished, test, vi } from 'vitest';
import { startDetached } from '../../src/shared/detached.js';

test('a boot starts on a Bun that delivers no port', { timeout: 10_000 }, async () => {
  onTestFinished(() => vi.restoreAllMocks());
  vi.spyOn(process, 'versions', 'get').mockReturnValue({ ...process.versions, bun: '1.2.15' });
  vi.spyOn(MessagePort.prototype, 'postMessage').mockImplementation(() => {});
  expect(await startDetached(async () => 'started')).toBe('started');
});
