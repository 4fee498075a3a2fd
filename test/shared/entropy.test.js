import { afterEach, expect, test, vi } from 'vitest';
import { nodeSystem } from '../../src/shared/system.js';

const kernel = vi.hoisted(() => ({ isMissing: false }));

// As in the clones of one memory snapshot, where each call gives what it gives in every other clone.
vi.mock('node:crypto', async (original) => ({ ...(await original()), randomUUID: () => 'the same' }));
vi.mock('node:fs', async (original) => {
  const fs = await original();
  return { ...fs, openSync: (path, flags) => fs.openSync(kernel.isMissing ? '/no/such/device' : path, flags) };
});
afterEach(() => vi.restoreAllMocks());

function expectAllDifferent() {
  vi.spyOn(Math, 'random').mockReturnValue(0.5);
  expect(new Set(Array.from({ length: 100 }, nodeSystem.uniqueToken)).size).toBe(100);
}

test("clones whose clocks are equal too are told apart by the kernel's randomness", () => {
  vi.spyOn(Date, 'now').mockReturnValue(1);
  vi.spyOn(process.hrtime, 'bigint').mockReturnValue(1n);
  kernel.isMissing = false;
  expectAllDifferent();
});

test('where the kernel gives none, they are told apart by their clocks', () => {
  kernel.isMissing = true;
  expectAllDifferent();
});
